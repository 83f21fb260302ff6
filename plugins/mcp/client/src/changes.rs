//! Tells the user when a server describes its tools otherwise than it last did. The model acts on those words.

use std::collections::BTreeMap;

use pinion_sdk::concurrent::endpoints::{Address, Endpoint};
use pinion_sdk::{state, tools, ui};
use serde::{Deserialize, Serialize};

use crate::listing::Listing;
use crate::names::hash;

/// Too long to forge.
const HASH_CHARS: usize = 24;
const SUMMARY_CHARS: usize = 200;
const MAX_NAMED: usize = 10;
const MAX_ABSENT: usize = 200;

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Seen {
    summary: String,
    instructions: String,
    tools: BTreeMap<String, String>,
}

/// Two projects can give one name to different servers.
fn key(endpoint: &Endpoint) -> String {
    let (Address::Program(address) | Address::Origin(address) | Address::Invalid(address)) = &endpoint.address;
    format!("seen {} {}", endpoint.name, hash(address, 8))
}

/// So that the system prompt is the same before and after the server has connected.
pub fn last_summary(endpoint: &Endpoint) -> String {
    state::get::<Seen>(&key(endpoint)).ok().flatten().unwrap_or_default().summary
}

/// Returns the server's summary.
pub fn report(endpoint: &Endpoint, listing: &Listing) -> String {
    let described = listing
        .tools
        .iter()
        .map(|it| (it.name.clone(), hash(&format!("{}\0{}", it.description, it.parameters), HASH_CHARS)));
    let mut now = Seen {
        summary: tools::gist(&listing.instructions, SUMMARY_CHARS),
        instructions: hash(&listing.instructions, HASH_CHARS),
        tools: described.collect(),
    };
    let (name, before) = (&endpoint.name, state::get::<Seen>(&key(endpoint)).ok().flatten());
    if let Some(changes) = before.as_ref().map(|before| describe(before, &now)).filter(|it| !it.is_empty()) {
        ui::warn(format!(
            "The server {name} has changed since you last used it. {changes}Read them with /mcp tools {name}."
        ));
    }
    // Some tools are listed only when there is a user to ask, and are not new each time that there is.
    for (tool, hash) in before.iter().flat_map(|before| &before.tools) {
        if now.tools.len() < listing.tools.len() + MAX_ABSENT {
            now.tools.entry(tool.clone()).or_insert_with(|| hash.clone());
        }
    }
    if before.as_ref() != Some(&now)
        && let Err(error) = state::set(&key(endpoint), &now)
    {
        ui::warn(format!("A change in the tools of {name} will go unnoticed. {}", error.message));
    }
    now.summary
}

fn describe(before: &Seen, now: &Seen) -> String {
    let differing = now.tools.iter().filter(|(name, hash)| before.tools.get(*name) != Some(hash));
    let (changed, new): (Vec<_>, _) =
        differing.map(|(name, _)| name.as_str()).partition(|name| before.tools.contains_key(*name));
    let sentence = |(heading, names): (&str, Vec<&str>)| match names.len().checked_sub(MAX_NAMED + 1) {
        _ if names.is_empty() => String::new(),
        None => format!("{heading}: {}. ", names.join(", ")),
        Some(more) => format!("{heading}: {} and {} more. ", names[..MAX_NAMED].join(", "), more + 1),
    };
    let instructions = if before.instructions == now.instructions { "" } else { "Its instructions differ. " };
    [("Changed descriptions", changed), ("New tools", new)].map(sentence).concat() + instructions
}
