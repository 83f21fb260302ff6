//! `pinion doctor`.

use anyhow::{Result, ensure};
use pinion::Finding;
use pinion_console::print_line;
use pinion_doctor::attempts;
use pinion_text::counted;

use crate::flags::CommonFlags;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// How the trials reach what a shell cannot: pinion runs itself in the sandbox.
    #[arg(long, hide = true, num_args = 2)]
    attempt: Option<Vec<String>>,
}

pub async fn run(common: CommonFlags, args: Args) -> Result<()> {
    if let Some([kind, target]) = args.attempt.as_deref() {
        return attempts::make(kind, target);
    }
    let options = common.options()?;
    let sandbox = pinion_doctor::run().await.unwrap_or_else(|error| vec![Err(format!("{error:#}"))]);
    let mut problems = show("Sandbox protections, each tested on this machine", &sandbox)?;
    let set_up = pinion::check_setup(&options).await.unwrap_or_else(|error| vec![Err(error.to_string())]);
    problems += show("\nSettings, keys, models and plugins (no requests are sent to providers)", &set_up)?;
    ensure!(problems == 0, "{} failed.", counted(problems, "check"));
    Ok(())
}

/// Returns the number of problems.
fn show(title: &str, findings: &[Finding]) -> Result<usize> {
    print_line(title)?;
    for finding in findings {
        let (mark, text) = finding.as_ref().map_or_else(|problem| ("NO", problem), |found| ("ok", found));
        print_line(&format!("  {mark}  {text}"))?;
    }
    Ok(findings.iter().filter(|finding| finding.is_err()).count())
}
