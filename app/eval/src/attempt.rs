//! One session that is given one prompt, with nobody to steer it.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use pinion::agent::FailureKind;
use pinion::types::{Limit, Message, Usage};
use pinion::{AgentSession, Options, SessionChoice};
use pinion_headless::{Prompt, run_all, until_stopped};
use pinion_rpc::Typed;

use crate::throttle::{Share, Throttle};

/// How the session has ended.
pub struct Attempt {
    /// It is closed.
    pub session: AgentSession,
    pub duration_ms: u64,
    pub usage: Usage,
    /// What stopped it early: `turns`, `cost`, `tries`, `repeats`, `time` or `context`.
    pub limit: Option<&'static str>,
    /// A sentence on that limit.
    pub explanation: String,
    /// What the provider said, if it is the provider that has failed.
    pub outage: Option<String>,
}

impl Attempt {
    /// Saves the session as `file`, in place of any earlier one.
    pub async fn run(
        mut options: Options,
        prompt: &str,
        file: &Path,
        timeout: Duration,
        throttle: &Arc<Throttle>,
    ) -> Result<Self> {
        _ = std::fs::remove_file(file);
        file.parent().map(std::fs::create_dir_all).transpose()?;
        let share = Share::new(throttle.clone());
        options.session = SessionChoice::Open(file.to_string_lossy().into());
        options.settings.insert("rewind".into(), serde_json::json!({"enabled": false}));
        options.hooks.push(share.clone());
        let (session, began, observer) = (AgentSession::open(options)?, Instant::now(), share.clone());
        session.agent().subscribe(Arc::new(move |events| observer.observe(events)));
        // Whoever wrote the prompt does not get to open the user's files.
        let prompts = vec![Prompt::Typed(Typed::not_by_user(prompt.to_owned()))];
        let series = until_stopped(&session, run_all(&session, prompts), tokio::time::sleep(timeout)).await;
        let duration_ms = began.elapsed().as_millis() as u64;
        session.close().await?;
        let usage = session.with_tree(|tree, _| tree.spent())?;
        share.settle(usage.cost.total);
        let series = series.transpose()?.unwrap_or_default();

        let is_out_of_time = began.elapsed() >= timeout && series.last.as_ref().is_none_or(|last| last.aborted);
        // A context that overflows is no fault of the provider's.
        let (overflow, failure) = match series.last.and_then(|last| last.failure) {
            Some(failure) if failure.kind == FailureKind::Overflow => (Some(failure.message), None),
            failure => (None, failure),
        };
        let name_of = |limit| match limit {
            Limit::Turns => "turns",
            Limit::Cost => "cost",
            Limit::Check => "tries",
            Limit::Stuck => "repeats",
        };
        let limit = series.limit.map(|limit| (name_of(limit), session.explain(limit)));
        let late =
            is_out_of_time.then(|| ("time", format!("The run stopped at its limit of {} s.", timeout.as_secs())));
        let (limit, explanation) = limit.or(late).or(overflow.map(|message| ("context", message))).unzip();
        let has_spoken =
            session.messages().iter().any(|it| matches!(&**it, Message::Assistant(reply) if !reply.content.is_empty()));
        let silence = (is_out_of_time && !has_spoken).then(|| "The model did not respond before the timeout.".into());
        let outage = failure.map(|failure| failure.message).or(silence);
        Ok(Self { session, duration_ms, usage, limit, explanation: explanation.unwrap_or_default(), outage })
    }
}
