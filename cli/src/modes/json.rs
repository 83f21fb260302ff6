//! `--mode json`: the session's header and then every event, one JSON object on each line.

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;

use pinion::AgentSession;
use pinion::types::Event;

use super::{Ending, Prompt, output_failed, run_prompts};
use crate::signals;

/// A failed request is an event here, and the exit code is still 0, as programs written for pi expect.
pub async fn run(session: &AgentSession, prompts: Vec<Prompt>) -> anyhow::Result<ExitCode> {
    if let Err(cause) = writeln!(io::stdout(), "{}", session.header().to_json()) {
        return Ok(output_failed(&cause).into());
    }
    let stop = signals::listen()?;
    let on_failure = stop.clone();
    session.agent().subscribe(Arc::new(move |events| {
        if let Err(cause) = write_lines(events)
            && on_failure.borrow().is_none()
        {
            on_failure.send_replace(Some(output_failed(&cause)));
        }
    }));
    Ok(match run_prompts(session, prompts, &stop).await? {
        Ending::Settled(_) => ExitCode::SUCCESS,
        Ending::Stopped(code) => code,
    })
}

/// One write for a batch, since a reply can be tens of thousands of events.
fn write_lines(events: &[Event]) -> io::Result<()> {
    let mut lines = Vec::new();
    for event in events {
        serde_json::to_writer(&mut lines, event)?;
        lines.push(b'\n');
    }
    io::stdout().write_all(&lines)
}
