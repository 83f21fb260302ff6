//! `pinion plugin denials`.

use anyhow::Result;

use crate::commands::local_time_ms;
use crate::flags::Place;
use crate::output;

const MAX_LINE_CHARS: usize = 2000;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Only this plugin's
    name: Option<String>,

    #[command(flatten)]
    place: Place,
}

pub fn run(args: Args) -> Result<()> {
    let mut denials = pinion::denials(&args.place.options()?)?;
    denials.retain(|denial| args.name.as_ref().is_none_or(|name| *name == denial.plugin));
    if denials.is_empty() {
        output::report(&format!("Nothing has been denied to {}.", args.name.as_deref().unwrap_or("any plugin")));
    }
    for denial in denials {
        let time = local_time_ms(denial.timestamp);
        let line = format!("{time} {} in {}: {}", denial.plugin, denial.workspace, denial.message);
        output::print_line(&output::one_line(&line, MAX_LINE_CHARS))?;
    }
    Ok(())
}
