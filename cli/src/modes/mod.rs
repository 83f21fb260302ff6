//! The front ends. Each only drives an `AgentSession`.

pub mod json;
pub mod print;
pub mod rpc;
pub mod terminal;

use std::io;
use std::pin::pin;
use std::process::ExitCode;

use pinion::AgentSession;
use pinion::agent::Outcome;
use pinion::types::{Image, StopReason};

use crate::output;
use crate::signals::Stop;

/// How a series of prompts ended.
pub enum Ending {
    /// With this run, which is the last or the first that failed. There was none if plugins dealt with all of them.
    Settled(Option<Outcome>),
    /// From outside.
    Stopped(ExitCode),
}

/// What to do next.
pub enum Prompt {
    Typed(String, Vec<Image>),
    /// Finish a run that was cut short.
    Resume,
}

pub async fn run_prompts(session: &AgentSession, prompts: Vec<Prompt>, stop: &Stop) -> anyhow::Result<Ending> {
    let mut stopped = stop.subscribe();
    let mut running = pin!(run_all(session, prompts));
    let outcome = tokio::select! {
        biased;
        outcome = &mut running => outcome,
        _ = stopped.wait_for(Option::is_some) => {
            // A run has its history to put in order. A command or a hook is only dropped.
            session.agent().abort();
            if session.agent().is_busy() { running.await } else { Ok(None) }
        }
    };
    let closed = session.close().await;
    let outcome = outcome.and_then(|outcome| closed.map(|()| outcome))?;
    Ok(stop.borrow().map_or(Ending::Settled(outcome), |code| Ending::Stopped(code.into())))
}

async fn run_all(session: &AgentSession, prompts: Vec<Prompt>) -> pinion::Result<Option<Outcome>> {
    let mut last = None;
    let ends_it = |last: &Option<Outcome>| {
        last.as_ref().is_some_and(|run| run.aborted || run.reply().stop_reason == StopReason::Error)
    };
    for prompt in prompts {
        match prompt {
            Prompt::Resume => last = session.resume().await?,
            Prompt::Typed(text, images) => {
                if let Some(message) = session.interpret(&text, images).await? {
                    last = Some(session.prompt(message).await?);
                }
            }
        }
        if !ends_it(&last) {
            last = session.run_plugin_prompts().await?.or(last);
        }
        if ends_it(&last) {
            break;
        }
    }
    Ok(last)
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
