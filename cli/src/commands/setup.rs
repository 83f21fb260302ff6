//! `pinion import` and `pinion trust`, which change the user's setup.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use pinion::Options;
use pinion_console::print_line;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Agent {
    Pi,
    Codex,
    Claude,
}

#[derive(Debug, clap::Args)]
pub struct ImportArgs {
    /// The agent to import from
    #[arg(ignore_case = true)]
    agent: Agent,

    /// Folder to import from [default: the agent's own, such as ~/.pi/agent]
    #[arg(long, value_name = "DIR")]
    from: Option<PathBuf>,
}

pub fn import(options: Options, args: ImportArgs) -> Result<()> {
    let context = options.context()?;
    let imported = match args.agent {
        Agent::Pi => {
            let from = args.from.or_else(|| context.pi_directory());
            let from = from.context("pi's folder was not found at ~/.pi/agent. Specify it with --from DIR")?;
            pinion::import_from_pi(&context, &from)?
        }
        Agent::Codex => pinion::import_from_codex(&context, args.from.as_deref())?,
        Agent::Claude => pinion::import_from_claude(&context, args.from.as_deref())?,
    };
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
