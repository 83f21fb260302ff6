//! `--mode json`: the session's header and then every event, one JSON object on each line.

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::process::ExitCode;
use std::sync::{Arc, Mutex};

use pinion::types::Event;
use pinion_console::{output_failed, signals};

use crate::json_lines::Outgoing;
use crate::prompts::{Prompt, over_budget};
use crate::run::Run;

/// Runs the prompts, and prints every event.
pub async fn run(run: &Run, prompts: Vec<Prompt>) -> anyhow::Result<ExitCode> {
    if let Err(cause) = writeln!(io::stdout(), "{}", run.session().header().to_json()) {
        return Ok(output_failed(&cause).into());
    }
    let stop = signals::listen()?;
    let printer = Arc::new(Printer { lines: Outgoing(stop.clone()), settled: Mutex::default() });
    let subscribed = printer.clone();
    let ending = run.finish(prompts, Arc::new(move |events| subscribed.print(events)), &stop).await;
    printer.release();
    Ok(match ending? {
        ControlFlow::Continue(series) => {
            series.check_request()?;
            series.limit.map_or(ExitCode::SUCCESS, |limit| over_budget(&run.session(), limit))
        }
        ControlFlow::Break(code) => code,
    })
}

/// Holds `agent_settled` back, since a reader takes it for the end, and hooks can still fail after a run.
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
