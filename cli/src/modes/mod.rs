//! The front ends. Each only drives an `AgentSession`.

pub mod json;
pub mod print;

use std::io;
use std::pin::pin;
use std::process::ExitCode;

use pinion::AgentSession;
use pinion::agent::Outcome;
use pinion::types::{StopReason, UserMessage};

use crate::output;
use crate::signals::Stop;

/// How a series of prompts ended.
pub enum Ending {
    /// With this run, which is the last or the first that failed.
    Settled(Outcome),
    /// From outside.
    Stopped(ExitCode),
}

/// What to send. `None` finishes a run that was cut short.
pub type Prompt = Option<UserMessage>;

pub async fn run_prompts(session: &AgentSession, prompts: Vec<Prompt>, stop: &Stop) -> anyhow::Result<Ending> {
    let (mut stopped, mut last) = (stop.subscribe(), None);
    for prompt in prompts {
        let mut running = pin!(async {
            match prompt {
                Some(message) => session.prompt(message).await.map(Some),
                None => session.resume().await,
            }
        });
        let outcome = tokio::select! {
            biased;
            outcome = &mut running => outcome,
            _ = stopped.wait_for(Option::is_some) => {
                session.agent().abort();
                running.await
            }
        }?;
        if let Some(code) = *stop.borrow() {
            return Ok(Ending::Stopped(code.into()));
        }
        last = outcome;
        if last.as_ref().is_some_and(|outcome| outcome.reply().stop_reason == StopReason::Error) {
            break;
        }
    }
    last.map(Ending::Settled).ok_or_else(|| anyhow::anyhow!("There is no prompt."))
}

/// The exit code for output that could not be written. A reader that has seen enough, such as `head`, is no error.
pub fn output_failed(cause: &io::Error) -> u8 {
    const SIGPIPE_EXIT: u8 = 141;
    if cause.kind() == io::ErrorKind::BrokenPipe {
        return SIGPIPE_EXIT;
    }
    output::report(&format!("The output cannot be written: {cause}."));
    1
}
