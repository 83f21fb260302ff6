//! One variant's one try at one case.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use pinion::Options;

use crate::attempt::Attempt;
use crate::check;
use crate::results::{Key, Outcome, Verdict};
use crate::scratch::Scratch;
use crate::suite::Case;
use crate::throttle::Throttle;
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
    pub(crate) async fn run(
        self,
        scratch: &Scratch,
        slot: usize,
        hidden: Vec<PathBuf>,
        results: &Path,
        throttle: &Arc<Throttle>,
    ) -> Outcome {
        let mut outcome = Outcome { key: self.key(), model: self.variant.model.clone(), ..Outcome::default() };
        let mut options = self.variant.options.clone();
        options.hidden.extend(hidden.into_iter().chain(scratch.others(slot)));
        let whole = async {
            options.workspace = check::set_up(&self.case, scratch, slot)?;
            if let Some(outage) = self.run_agent(options.clone(), results, throttle, &mut outcome).await? {
                return Ok((Verdict::Outage, outage));
            }
            check::run(&self.case, &options, self.timeouts.check).await
        };
        let (verdict, detail) = whole.await.unwrap_or_else(|error| (Verdict::Error, format!("{error:#}")));
        Outcome { verdict, detail, ..outcome }
    }

    /// Returns what the provider said, if it is the provider that has failed.
    async fn run_agent(
        &self,
        mut options: Options,
        results: &Path,
        throttle: &Arc<Throttle>,
        outcome: &mut Outcome,
    ) -> Result<Option<String>> {
        let (file, page) = (outcome.key.session_file("jsonl"), outcome.key.session_file("html"));
        options.session_dir = Some(results.join("subagents"));
        options.name = Some(format!("{}, {}, try {}", self.case.name, self.variant.name, self.repeat));
        let ended = Attempt::run(options, &self.case.prompt, &results.join(&file), self.timeouts.run, throttle).await?;
        (outcome.duration_ms, outcome.usage, outcome.limit) =
            (ended.duration_ms, ended.usage, ended.limit.map(Into::into));
        if ended.session.with_tree(|tree, _| tree.is_saved()) {
            ended.session.export(Some(&results.join(&page)))?;
            (outcome.session, outcome.page) = (Some(file), Some(page));
        }
        Ok(ended.outage)
    }
}
