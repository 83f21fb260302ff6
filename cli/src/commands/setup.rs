//! `pinion import` and `pinion trust`, which change the user's setup.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use pinion::Options;
use pinion_console::print_line;

#[derive(Debug, clap::Args)]
pub struct ImportArgs {
    /// The agent to import from
    #[arg(value_parser = ["pi"], ignore_case = true)]
    agent: String,

    /// Folder to import from [default: $PI_CODING_AGENT_DIR, or ~/.pi/agent]
    #[arg(long, value_name = "DIR")]
    from: Option<PathBuf>,
}

pub fn import(options: Options, args: ImportArgs) -> Result<()> {
    let context = options.context()?;
    let from = args.from.or_else(|| context.pi_directory());
    let from = from.context("pi's folder was not found at ~/.pi/agent. Specify it with --from DIR")?;
    let imported = pinion::import_from_pi(&context, &from)?;
    print_line(&pinion_console::messages::imported(&imported).join("\n"))?;
    ensure!(imported.failed.is_empty(), "The import is incomplete. Fix the errors above and run it again.");
    Ok(())
}

#[derive(Debug, clap::Args)]
pub struct TrustArgs {
    /// Mark the project as untrusted, and stop warning about it
    #[arg(long)]
    deny: bool,

    /// Remove the saved trust decision
    #[arg(long, conflicts_with = "deny")]
    forget: bool,
}

pub fn trust(options: Options, args: TrustArgs) -> Result<()> {
    let decision = (!args.forget).then_some(!args.deny);
    let folder = pinion::save_trust(&options.context()?, decision)?;
    Ok(print_line(&pinion_console::messages::trust_saved(&folder, decision))?)
}
