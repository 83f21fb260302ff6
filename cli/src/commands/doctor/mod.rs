//! `pinion doctor`.

mod attempts;
mod trials;

use anyhow::{Result, ensure};
use pinion::Finding;

use crate::flags::Place;
use crate::output::print_line;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// How the trials reach what a shell cannot: pinion runs itself in the sandbox.
    #[arg(long, hide = true, num_args = 2)]
    attempt: Option<Vec<String>>,

    #[command(flatten)]
    place: Place,
}

pub async fn run(args: Args) -> Result<()> {
    if let Some([kind, target]) = args.attempt.as_deref() {
        return attempts::make(kind, target);
    }
    let options = args.place.options()?;
    let sandbox = trials::run().await.unwrap_or_else(|error| vec![Err(format!("{error:#}"))]);
    let mut problems = show("What this machine's sandbox enforces, each tried for real", &sandbox)?;
    let set_up = pinion::checkup(&options).await.unwrap_or_else(|error| vec![Err(error.to_string())]);
    problems += show("\nSettings, keys, models and plugins (no provider is asked)", &set_up)?;
    ensure!(problems == 0, "{problems} check(s) did not pass.");
    Ok(())
}

/// Returns the number of problems.
fn show(title: &str, findings: &[Finding]) -> Result<usize> {
    print_line(title)?;
    for finding in findings {
        print_line(
            &finding.as_ref().map_or_else(|problem| format!("  NO  {problem}"), |found| format!("  ok  {found}")),
        )?;
    }
    Ok(findings.iter().filter(|finding| finding.is_err()).count())
}
