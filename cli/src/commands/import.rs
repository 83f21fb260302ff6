//! `pinion import`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use pinion::Imported;

use crate::flags::Place;
use crate::output::print_line;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The agent to copy from
    #[arg(value_parser = ["pi"], ignore_case = true)]
    agent: String,

    /// Its folder [default: $PI_CODING_AGENT_DIR, or ~/.pi/agent]
    #[arg(long, value_name = "DIR")]
    from: Option<PathBuf>,

    #[command(flatten)]
    place: Place,
}

pub fn run(args: &Args) -> Result<()> {
    let options = args.place.options()?;
    let from = args.from.clone().or_else(|| pinion::pi_directory(&options));
    let from = from.context("pi's folder was not found at ~/.pi/agent. Name it with --from")?;
    let imported = pinion::import_from_pi(&options, &from)?;
    print_line(&lines(&imported).join("\n"))?;
    ensure!(imported.failed.is_empty(), "The import is not complete. Mend what is named above, and run it again.");
    Ok(())
}

pub fn lines(Imported { brought, left, failed }: &Imported) -> Vec<String> {
    let summary = match brought.is_empty() {
        true => "Nothing new was copied from pi.".into(),
        false => format!("Copied from pi: {}.", brought.join(", ")),
    };
    [&[summary], &left[..], &failed[..]].concat()
}
