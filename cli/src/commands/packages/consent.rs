//! Gets the user's decision on a package.

use std::io::{self, IsTerminal, Write};

use anyhow::{Result, anyhow, ensure};
use pinion::packages::wording::review;
use pinion::packages::{Offer, inert_line};
use pinion::runtime::{Capabilities, Capability};

#[derive(Debug, clap::Args)]
pub struct ConsentFlags {
    /// Skip confirmation. Permissions you denied before stay denied
    #[arg(short, long)]
    yes: bool,

    /// Grant only these of the requested capabilities: all, none, or a list such as read,http:https://example.com
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub grant: Option<Vec<String>>,
}

impl ConsentFlags {
    /// Leaves in `offer` what the user grants. It is an error if they do not agree.
    pub fn obtain(&self, offer: &mut Offer) -> Result<()> {
        let mut needs_consent = offer.needs_consent;
        if let Some(words) = &self.grant {
            for plugin in &mut offer.plugins {
                let named = plugin.manifest.asked().named(words).map_err(|cause| anyhow!("In --grant, {cause}."))?;
                needs_consent |= !named.beyond(&plugin.granted).0.is_empty();
                plugin.granted = named;
            }
            if !offer.scripts.is_empty() {
                let rights = &mut offer.script_rights;
                // An extension's rights are only a guess, so the user can also name one that it has not asked for.
                let whole = words.iter().filter_map(|word| word.parse().ok());
                let whole = whole.filter(|it| Capabilities::for_any_script().covers(it) && !is_whole_kind(it));
                let named = rights.asked().named(words).map_err(|cause| anyhow!("In --grant, {cause}."))?;
                let named: Capabilities = named.0.into_iter().chain(whole).collect();
                needs_consent |= !named.beyond(&rights.granted).0.is_empty();
                rights.grant(named);
            }
        }
        if !needs_consent {
            return Ok(());
        }
        writeln!(io::stderr(), "{}\n", review(offer).join("\n"))?;
        if self.yes {
            return Ok(());
        }
        let (name, left) = (offer.name.clone(), offer.outcome_if_refused());
        ensure!(
            io::stdin().is_terminal() && io::stderr().is_terminal(),
            "{name} {left}: cannot ask for confirmation without a terminal. Pass --yes to approve, and --grant LIST to \
             limit its permissions."
        );
        ensure!(decide(offer)?, "{name} {left}.");
        Ok(())
    }
}

/// Whether a word such as `http` stands for all that is asked of its kind.
fn is_whole_kind(named: &Capability) -> bool {
    named.value.is_empty() && !Capabilities::for_any_script().0.contains(named)
}

fn decide(offer: &mut Offer) -> io::Result<bool> {
    let has_choices = offer.asks_for_rights();
    let choices = if has_choices { "[y]es, [N]o, [c]hoose one by one:" } else { "[y/N]" };
    let answers = &["no", "yes", "choose"][..2 + usize::from(has_choices)];
    match ask(&format!("Install {}? {choices}", offer.name), answers)? {
        Some("yes") => Ok(true),
        Some("choose") => choose_all(offer),
        _ => Ok(false),
    }
}

/// Returns `false` if the user broke off.
fn choose_all(offer: &mut Offer) -> io::Result<bool> {
    for plugin in &mut offer.plugins {
        // The granted capabilities may be narrower than what is asked.
        let choices = plugin.manifest.asked().0.union(&plugin.granted.0).cloned().collect();
        let Some(granted) = choose(&plugin.manifest.name, choices)? else { return Ok(false) };
        plugin.granted = granted;
    }
    let granted = choose(&offer.name, offer.script_rights.asked())?;
    Ok(granted.map(|granted| offer.script_rights.grant(granted)).is_some())
}

/// Asks about each capability. Returns `None` if the user broke off.
fn choose(name: &str, choices: Capabilities) -> io::Result<Option<Capabilities>> {
    let mut granted = Capabilities::default();
    for capability in choices.0 {
        match ask(&format!("  Allow {name} to {}? [y/N]", inert_line(&capability.in_words())), &["no", "yes"])? {
            Some("yes") => _ = granted.0.insert(capability),
            Some(_) => {}
            None => return Ok(None),
        }
    }
    Ok(Some(granted))
}

/// Asks a question. The start of an answer is enough, so Enter alone gives the first. Returns `None` at the end of
/// input.
fn ask(question: &str, answers: &[&'static str]) -> io::Result<Option<&'static str>> {
    loop {
        write!(io::stderr(), "{question} ")?;
        let mut line = String::new();
        if io::stdin().read_line(&mut line)? == 0 {
            return writeln!(io::stderr()).map(|()| None);
        }
        if let Some(answer) = answers.iter().find(|answer| answer.starts_with(&line.trim().to_lowercase())) {
            return Ok(Some(answer));
        }
    }
}
