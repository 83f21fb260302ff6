//! `pinion trust`.

use anyhow::Result;

use crate::flags::Place;
use crate::output;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Never let them count, and stop saying so
    #[arg(long)]
    deny: bool,

    /// Forget the decision
    #[arg(long, conflicts_with = "deny")]
    forget: bool,

    #[command(flatten)]
    place: Place,
}

pub fn run(args: Args) -> Result<()> {
    let decision = (!args.forget).then_some(!args.deny);
    Ok(output::print_line(&save(&args.place.options()?, decision)?)?)
}

/// Returns a sentence on what holds now.
pub fn save(options: &pinion::Options, decision: Option<bool>) -> Result<String> {
    let folder = pinion::save_trust(options, decision)?;
    let state =
        decision.map_or("has no decision of its own", |trusted| if trusted { "is trusted" } else { "is not trusted" });
    Ok(format!("{} {state}.", folder.display()))
}
