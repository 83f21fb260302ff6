//! Runs a series of prompts with nobody to steer.

use std::pin::pin;
use std::process::ExitCode;

use pinion::agent::Outcome;
use pinion::types::{Content, Limit, text_of};
use pinion::{AgentSession, Error, Result, SessionChoice};
use pinion_console::report;
use pinion_rpc::Typed;

/// The exit code of a run that stopped at `--max-turns` or `--max-cost`.
const OVER_BUDGET: u8 = 3;
/// The exit code of a run whose result still fails `--until` or `--output-schema`.
const CHECK_FAILED: u8 = 4;
/// The exit code of a run that was stopped because the model repeated itself.
const STUCK: u8 = 5;

/// What to do next.
pub enum Prompt {
    /// Send a message.
    Typed(Typed),
    /// Finish a run that was cut short.
    Resume,
}

impl Prompt {
    /// Makes a prompt that the user wrote all of.
    pub fn text(message: &str) -> Self {
        Self::Typed(Typed { message: message.into(), ..Typed::default() })
    }

    /// Joins piped input, attached files and typed text, in that order.
    pub fn with_attached(session: &AgentSession, piped: &str, typed: &str, attached: Vec<Content>) -> Result<Self> {
        // After other text, a skill or a template would no longer be found.
        let (files, own_words) = (text_of(&attached), Some(typed.into()));
        let typed = if piped.trim().is_empty() && files.is_empty() { typed.into() } else { session.expand(typed)? };
        let parts = [piped, &files, &typed].map(|part| part.trim_end_matches('\n'));
        let parts: Vec<_> = parts.into_iter().filter(|part| !part.trim().is_empty()).collect();
        let image = |piece| if let Content::Image(image) = piece { Some(image) } else { None };
        let images = Some(attached.into_iter().filter_map(image).collect());
        Ok(Self::Typed(Typed { message: parts.join("\n\n"), images, own_words, ..Typed::default() }))
    }
}

/// What came of a series of prompts.
#[derive(Default)]
pub struct Series {
    /// The last run, or the first that was cut short. There was none if plugins dealt with all prompts.
    pub last: Option<Outcome>,
    /// The limit that stopped the series early.
    pub limit: Option<Limit>,
}

impl Series {
    /// Fails with the reason if the last request did.
    pub(crate) fn check_request(&self) -> anyhow::Result<()> {
        let reason = self.last.as_ref().and_then(|last| last.reply().error_message.clone());
        reason.map_or(Ok(()), |reason| Err(anyhow::Error::msg(reason)))
    }
}

/// Aborts `work` when `stop` returns. A run has its history to put in order. A command or a hook is only dropped.
pub async fn until_stopped<T>(session: &AgentSession, work: impl Future<Output = T>, stop: impl Future) -> Option<T> {
    let mut work = pin!(work);
    tokio::select! {
        biased;
        _ = stop => {
            session.agent().abort();
            if session.agent().is_busy() { Some(work.await) } else { None }
        }
        done = &mut work => Some(done),
    }
}

/// Runs the prompts in order, until one is cut short.
pub async fn run_all(session: &AgentSession, prompts: Vec<Prompt>) -> Result<Series> {
    let mut last = None;
    let ends_it = |last: &Option<Outcome>| last.as_ref().is_some_and(Outcome::is_cut_short);
    let running = async {
        for prompt in prompts {
            match prompt {
                Prompt::Resume => last = session.resume().await?,
                Prompt::Typed(Typed { message, own_words, images, .. }) => {
                    let mut interpreting =
                        pin!(session.interpret_with_quotes(&message, own_words.as_deref(), images.unwrap_or_default()));
                    // A plugin's command can send a prompt, and wait for its run.
                    let interpreted = loop {
                        tokio::select! {
                            biased;
                            interpreted = &mut interpreting => break interpreted?,
                            () = session.plugin_prompted(), if message.starts_with('/') && !ends_it(&last) => {
                                last = session.run_plugin_prompts().await?.or(last.take());
                            }
                        }
                    };
                    if let Some(message) = interpreted {
                        last = Some(session.prompt(message).await?);
                    }
                }
            }
            if !ends_it(&last) {
                last = session.run_plugin_prompts().await?.or(last.take());
            }
            if ends_it(&last) {
                break;
            }
        }
        Ok(())
    };
    let limit = match running.await {
        Err(Error::OverBudget { limit, .. }) => Some(limit),
        ended => ended.map(|()| last.as_ref().and_then(|last| last.limit))?,
    };
    Ok(Series { last, limit })
}

/// Tells the user which limit was reached, and returns the exit code.
pub fn over_budget(session: &AgentSession, limit: Limit) -> ExitCode {
    let options = session.options();
    let flags = Vec::from_iter(options.plugin_flags.keys().map(|name| format!("--{name}"))).join(" and ");
    let with = if flags.is_empty() { flags } else { format!(" with the same {flags}") };
    let resume = format!(" To continue, run `pinion -c -p`{with}.");
    let remedy = match (&options.session, session.agent().can_resume()) {
        (SessionChoice::Unsaved, _) => "",
        _ if limit == Limit::Check => "",
        (_, true) => &resume,
        (_, false) => " The remaining prompts were not sent.",
    };
    report(&format!("{}{remedy}", session.explain(limit)));
    ExitCode::from(match limit {
        Limit::Turns | Limit::Cost => OVER_BUDGET,
        Limit::Check => CHECK_FAILED,
        Limit::Stuck => STUCK,
    })
}
