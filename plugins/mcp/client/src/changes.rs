//! Holds back what a server describes otherwise than the user has agreed to. The model acts on those words.

use std::collections::BTreeMap;

use pinion_sdk::concurrent::endpoints::{Address, Endpoint};
use pinion_sdk::{ErrorKind, state, tools, ui};
use serde::{Deserialize, Serialize};

use crate::listing::Listing;
use crate::names::hash;
use crate::tool::Tool;

/// Too long to forge.
const HASH_CHARS: usize = 24;
const SUMMARY_CHARS: usize = 200;
const MAX_NAMED: usize = 10;
const MAX_ABSENT: usize = 200;

/// What the server said at its first use, with the changes that the user has agreed to since.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Agreed {
    summary: String,
    instructions: String,
    tools: BTreeMap<String, String>,
}

/// What is left out of a listing until the user agrees.
pub struct Changes {
    pub changed: Vec<Tool>,
    pub new: Vec<Tool>,
    pub instructions: Option<String>,
    /// The listing with all of these.
    pub whole: Listing,
}

/// Two projects can give one name to different servers.
fn key(endpoint: &Endpoint) -> String {
    let (Address::Program(address) | Address::Origin(address) | Address::Invalid(address)) = &endpoint.address;
    format!("seen {} {}", endpoint.name, hash(address, 8))
}

/// `None` before the server's first use. A record that cannot be read agrees to nothing.
fn agreed(endpoint: &Endpoint) -> Option<Agreed> {
    state::get(&key(endpoint)).unwrap_or_else(|error| (error.kind != ErrorKind::NotFound).then(Agreed::default))
}

/// The second half covers the output's schema and the annotations. A stored one may have only the first.
fn fingerprint(tool: &Tool) -> String {
    hash(&format!("{}\0{}", tool.description, tool.parameters), HASH_CHARS) + &hash(&tool.extra, HASH_CHARS)
}

/// The saved summary keeps the system prompt the same before and after the server has connected.
pub fn last_summary(endpoint: &Endpoint) -> String {
    agreed(endpoint).unwrap_or_default().summary
}

/// Takes what the user has not agreed to out of `listing`.
pub fn hold_back(endpoint: &Endpoint, listing: &mut Listing) -> Option<Changes> {
    let agreed = agreed(endpoint)?;
    let differs = |tool: &Tool| agreed.tools.get(&tool.name).is_none_or(|known| !fingerprint(tool).starts_with(known));
    let has_other_instructions =
        !listing.instructions.is_empty() && hash(&listing.instructions, HASH_CHARS) != agreed.instructions;
    if !has_other_instructions && !listing.tools.iter().any(differs) {
        return None;
    }
    let whole = listing.clone();
    let held = listing.tools.extract_if(.., |tool| differs(tool));
    let (changed, new) = held.partition(|tool| agreed.tools.contains_key(&tool.name));
    let instructions = has_other_instructions.then(|| std::mem::take(&mut listing.instructions));
    Some(Changes { changed, new, instructions, whole })
}

/// Records all of `listing` as agreed to. Returns the server's summary.
pub fn accept(endpoint: &Endpoint, listing: &Listing) -> String {
    let mut now = Agreed {
        summary: tools::gist(&listing.instructions, SUMMARY_CHARS),
        instructions: hash(&listing.instructions, HASH_CHARS),
        tools: listing.tools.iter().map(|tool| (tool.name.clone(), fingerprint(tool))).collect(),
    };
    let before = agreed(endpoint);
    // Some tools are listed only when there is a user to ask, and are not new each time that there is.
    for (tool, hash) in before.iter().flat_map(|before| &before.tools) {
        if now.tools.len() < listing.tools.len() + MAX_ABSENT {
            now.tools.entry(tool.clone()).or_insert_with(|| hash.clone());
        }
    }
    if before.as_ref() != Some(&now)
        && let Err(error) = state::set(&key(endpoint), &now)
    {
        ui::warn(format!("Cannot record the tools of {} to detect later changes. {}", endpoint.name, error.message));
    }
    now.summary
}

impl Changes {
    /// Sentences that name them.
    pub fn outline(&self) -> String {
        let sentence = |(heading, tools): (&str, &Vec<Tool>)| {
            let names: Vec<_> = tools.iter().take(MAX_NAMED).map(|tool| tool.name.as_str()).collect();
            match tools.len() - names.len() {
                _ if names.is_empty() => String::new(),
                0 => format!("{heading}: {}. ", names.join(", ")),
                more => format!("{heading}: {} and {more} more. ", names.join(", ")),
            }
        };
        let instructions = if self.instructions.is_some() { "Its instructions changed." } else { "" };
        let all = [("Changed descriptions", &self.changed), ("New tools", &self.new)].map(sentence).concat();
        (all + instructions).trim_end().into()
    }

    pub fn tools(&self) -> impl Iterator<Item = &Tool> {
        self.changed.iter().chain(&self.new)
    }

    /// Returns all that the model would read of the changes.
    pub fn text(&self) -> String {
        let of_tool = |tool: &Tool| {
            let extra: serde_json::Value = serde_json::from_str(&tool.extra).unwrap_or_default();
            let more = [("Output", &extra["outputSchema"]), ("Annotations", &extra["annotations"])];
            let more = more.iter().filter(|(_, it)| !it.is_null()).map(|(heading, it)| format!("\n{heading}: {it}"));
            format!("{}: {}\nParameters: {}{}", tool.name, tool.description, tool.parameters, more.collect::<String>())
        };
        let instructions = self.instructions.iter().map(|text| format!("Its instructions: {text}"));
        self.tools().map(of_tool).chain(instructions).map(|it| it.replace('\n', "\n  ")).collect::<Vec<_>>().join("\n")
    }
}
