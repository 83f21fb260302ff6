//! `--mode json`: the session's header and then every event, one JSON object on each line.

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;

use pinion::AgentSession;
use serde::Serialize;

use super::{Ending, Prompt, output_failed, run_prompts};
use crate::signals::{self, Stop};

/// A failed request is an event here, and the exit code is still 0, as programs written for pi expect.
pub async fn run(session: &AgentSession, prompts: Vec<Prompt>) -> anyhow::Result<ExitCode> {
    if let Err(cause) = writeln!(io::stdout(), "{}", session.header().to_json()) {
        return Ok(output_failed(&cause).into());
    }
    let stop = signals::listen()?;
    let lines = Lines(stop.clone());
    session.agent().subscribe(Arc::new(move |events| lines.write(events)));
    Ok(match run_prompts(session, prompts, &stop).await? {
        Ending::Settled(_) => ExitCode::SUCCESS,
        Ending::Stopped(code) => code,
    })
}

/// Writes JSON lines to stdout, and stops the run if that fails.
#[derive(Clone)]
pub struct Lines(pub Stop);

impl Lines {
    /// One write for a batch, since a reply can be tens of thousands of events.
    pub fn write(&self, records: &[impl Serialize]) {
        let mut lines = Vec::new();
        for record in records {
            serde_json::to_writer(&mut lines, record).expect("a record can be written as JSON");
            lines.push(b'\n');
        }
        if let Err(cause) = io::stdout().write_all(&lines)
            && self.0.borrow().is_none()
        {
            self.0.send_replace(Some(output_failed(&cause)));
        }
    }
}
