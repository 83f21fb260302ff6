//! The activity that makes one attempt at a job. Its input and its outcome are all that Temporal learns of the job.

use std::convert::Infallible;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};

use crate::job::Job;
use crate::progress::Usage;
use crate::{note, process};

pub const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(3);
const MOST_FAILURES: u32 = 3;
/// A job that takes its worker down must not do so for ever.
const MOST_LOSSES: u32 = 20;

#[derive(Clone, Serialize, Deserialize)]
pub struct Attempt {
    pub run: String,
    pub number: u32,
    /// How often the job has failed before.
    pub failures: u32,
    pub budget: Option<f64>,
}

impl Attempt {
    pub fn is_last(&self) -> bool {
        self.failures + 1 >= MOST_FAILURES
    }
}

#[derive(Serialize, Deserialize)]
pub enum Outcome {
    Done(Usage),
    Failed(Usage),
    /// The reason is in the job's error file.
    GivenUp(Usage),
    /// The worker does not have the run in its shared folder, so it cannot leave a reason there.
    NotShared,
}

pub struct Runner {
    /// The real path of the shared folder.
    pub shared: PathBuf,
    pub pinion: PathBuf,
}

#[activities]
impl Runner {
    #[activity(name = "pinion-job")]
    pub async fn run_job(
        self: Arc<Self>,
        context: ActivityContext,
        attempt: Attempt,
    ) -> Result<Outcome, ActivityError> {
        tokio::select! {
            outcome = self.attempt(&context, &attempt) => outcome.ok_or_else(ActivityError::cancelled),
            never = heartbeat(&context) => match never {},
        }
    }
}

impl Runner {
    /// Returns nothing if the job was stopped.
    async fn attempt(&self, context: &ActivityContext, attempt: &Attempt) -> Option<Outcome> {
        let Attempt { run, number, .. } = attempt;
        let job = match Job::find(&self.shared, run.as_ref(), *number).await {
            Ok(job) => job,
            Err(error) => {
                note(format_args!("refused job {number} of {run}: {error:#}"));
                return Some(Outcome::NotShared);
            }
        };
        let _lock = tokio::select! {
            biased;
            () = context.cancelled() => return None,
            lock = job.lock() => lock,
        };
        job.clear_error().await;
        if context.info().attempt > MOST_LOSSES {
            let reason =
                format!("The job lost its worker {MOST_LOSSES} times. Check that the workers have enough memory.");
            job.give_up(reason.as_bytes()).await;
            return Some(Outcome::GivenUp(Usage::default()));
        }
        let ended = match job.command(&self.pinion, attempt.budget).await {
            Ok(command) => process::run(command, context.cancelled()).await,
            Err(error) => Err(error),
        };
        let (usage, reason) = match ended {
            Ok(None) => return None,
            Ok(Some(exit)) if exit.status.success() => return Some(Outcome::Done(exit.usage())),
            Ok(Some(exit)) => {
                note(format_args!("job {number} of {run} failed ({})", exit.status));
                (exit.usage(), exit.reason())
            }
            Err(error) => {
                note(format_args!("job {number} of {run} did not start: {error:#}"));
                (Usage::default(), format!("{error:#}").into_bytes())
            }
        };
        if !attempt.is_last() {
            return Some(Outcome::Failed(usage));
        }
        job.give_up(&reason).await;
        Some(Outcome::GivenUp(usage))
    }
}

/// The answer to a heartbeat is also how a worker hears of a cancellation.
async fn heartbeat(context: &ActivityContext) -> Infallible {
    loop {
        // Only encoding the details can fail, and there are none.
        let _ = context.record_heartbeat(()).await;
        tokio::time::sleep(HEARTBEAT_INTERVAL).await;
    }
}
