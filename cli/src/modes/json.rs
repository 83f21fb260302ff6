//! `--mode json`: the session's header and then every event, one JSON object on each line.

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::{Arc, Mutex};

use pinion::AgentSession;
use pinion::types::Event;

use super::lines::Outgoing;
use super::prompts::over_budget;
use super::{Ending, Prompt, output_failed, run_prompts};
use crate::signals;

pub async fn run(session: &AgentSession, prompts: Vec<Prompt>) -> anyhow::Result<ExitCode> {
    if let Err(cause) = writeln!(io::stdout(), "{}", session.header().to_json()) {
        return Ok(output_failed(&cause).into());
    }
    let stop = signals::listen()?;
    let printer = Arc::new(Printer { lines: Outgoing(stop.clone()), settled: Mutex::default() });
    let subscribed = printer.clone();
    session.agent().subscribe(Arc::new(move |events| subscribed.print(events)));
    let ending = run_prompts(session, prompts, &stop).await;
    printer.release();
    Ok(match ending? {
        Ending::Settled(series) => {
            series.check_request()?;
            series.limit.map_or(ExitCode::SUCCESS, |limit| over_budget(session, limit))
        }
        Ending::Stopped(code) => code,
    })
}

/// Hooks hear of a run after it, and so can fail after it. A reader takes `agent_settled` for the end, so that waits.
struct Printer {
    lines: Outgoing,
    settled: Mutex<Option<Event>>,
}

impl Printer {
    fn print(&self, events: &[Event]) {
        if !matches!(events, [Event::ExtensionError { .. }]) {
            self.release();
        }
        match events {
            [earlier @ .., last @ Event::AgentSettled { .. }] => {
                self.lines.write(earlier);
                *self.settled.lock().unwrap() = Some(last.clone());
            }
            _ => self.lines.write(events),
        }
    }

    fn release(&self) {
        if let Some(settled) = self.settled.lock().unwrap().take() {
            self.lines.write(&[settled]);
        }
    }
}
