//! One variant's one try at one case.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use pinion::agent::FailureKind;
use pinion::types::{Limit, Message};
use pinion::{AgentSession, Options, SessionChoice};
use pinion_headless::{Prompt, run_all, until_stopped};
use pinion_rpc::Typed;

use crate::check;
use crate::results::{Key, Outcome, Verdict};
use crate::scratch::Scratch;
use crate::suite::Case;
use crate::variants::Variant;

/// How long a trial may take.
#[derive(Clone, Copy)]
pub struct Timeouts {
    /// The time for the agent.
    pub run: Duration,
    /// The time for the check.
    pub check: Duration,
}

/// One variant's try at one case.
pub struct Trial {
    pub(crate) case: Arc<Case>,
    pub(crate) variant: Arc<Variant>,
    pub(crate) repeat: u32,
    pub(crate) timeouts: Timeouts,
}

impl Trial {
    pub(crate) fn key(&self) -> Key {
        let made_of =
            format!("{} {} {:?}", self.case.hash, self.variant.hash, (self.timeouts.run, self.timeouts.check));
        let fingerprint = blake3::hash(made_of.as_bytes()).to_hex()[..16].into();
        Key { case: self.case.name.clone(), variant: self.variant.name.clone(), repeat: self.repeat, fingerprint }
    }

    /// Runs the trial, and saves its session below `results`.
    pub(crate) async fn run(self, scratch: &Scratch, slot: usize, hidden: Vec<PathBuf>, results: &Path) -> Outcome {
        let mut outcome = Outcome { key: self.key(), model: self.variant.model.clone(), ..Outcome::default() };
        let mut options = self.variant.options.clone();
        options.hidden.extend(hidden.into_iter().chain(scratch.others(slot)));
        let whole = async {
            options.workspace = check::set_up(&self.case, scratch, slot)?;
            if let Some(outage) = self.run_agent(options.clone(), results, &mut outcome).await? {
                return Ok((Verdict::Outage, outage));
            }
            check::run(&self.case, &options, self.timeouts.check).await
        };
        let (verdict, detail) = whole.await.unwrap_or_else(|error| (Verdict::Error, format!("{error:#}")));
        Outcome { verdict, detail, ..outcome }
    }

    /// Returns what the provider said, if it is the provider that has failed.
    async fn run_agent(&self, mut options: Options, results: &Path, outcome: &mut Outcome) -> Result<Option<String>> {
        let (file, page) = (outcome.key.session_file("jsonl"), outcome.key.session_file("html"));
        // A session that is there already is from a try that had no verdict.
        _ = std::fs::remove_file(results.join(&file));
        std::fs::create_dir_all(results.join("sessions"))?;
        options.session = SessionChoice::Open(results.join(&file).to_string_lossy().into());
        options.session_dir = Some(results.join("subagents"));
        options.name = Some(format!("{}, {}, try {}", self.case.name, self.variant.name, self.repeat));
        options.settings.insert("rewind".into(), serde_json::json!({"enabled": false}));
        let (session, began) = (AgentSession::open(options)?, Instant::now());
        // Whoever wrote the suite does not get to open the user's files.
        let typed = Typed::not_by_user(self.case.prompt.clone());
        let prompts = vec![Prompt::Typed(typed)];
        let series = until_stopped(&session, run_all(&session, prompts), tokio::time::sleep(self.timeouts.run)).await;
        outcome.duration_ms = began.elapsed().as_millis() as u64;
        session.close().await?;
        let series = series.transpose()?.unwrap_or_default();

        outcome.usage = session.with_tree(|tree, _| tree.spent())?;
        if session.with_tree(|tree, _| tree.is_saved()) {
            session.export(Some(&results.join(&page)))?;
            (outcome.session, outcome.page) = (Some(file), Some(page));
        }
        let is_out_of_time =
            began.elapsed() >= self.timeouts.run && series.last.as_ref().is_none_or(|last| last.aborted);
        let limit = series.limit.map(|limit| match limit {
            Limit::Turns => "turns",
            Limit::Cost => "cost",
            Limit::Check => "tries",
            Limit::Stuck => "repeats",
        });
        outcome.limit = limit.or(is_out_of_time.then_some("time")).map(Into::into);
        // A context that overflows is the variant's own fault.
        let failure = series.last.and_then(|last| last.failure).filter(|failure| failure.kind != FailureKind::Overflow);
        let has_spoken =
            session.messages().iter().any(|it| matches!(&**it, Message::Assistant(reply) if !reply.content.is_empty()));
        let silence = (is_out_of_time && !has_spoken).then(|| "The model did not respond before the timeout.".into());
        Ok(failure.map(|failure| failure.message).or(silence))
    }
}
