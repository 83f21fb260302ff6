//! `--export`.

use std::path::Path;

use anyhow::{Result, ensure};
use pinion::{Options, Sessions};

use crate::output;

pub fn run(options: &Options, session: &str, rest: &[String]) -> Result<()> {
    ensure!(rest.len() <= 1, "--export takes a session and, if you like, one path for the page.");
    let sessions = Sessions::new(options)?;
    let page = sessions.export(&sessions.find(session)?, rest.first().map(Path::new))?;
    Ok(output::print_line(&format!("Exported to {}", page.display()))?)
}
