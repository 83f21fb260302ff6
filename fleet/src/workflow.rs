//! The workflow that takes a run's jobs to their ends.
//!
//! Workers replay this code against the histories of runs in progress. A change to the order of its activities and
//! timers needs `WorkflowContext::patched`.

use std::time::Duration;

use futures::future::{FutureExt, LocalBoxFuture, select_all};
use serde::{Deserialize, Serialize};
use temporalio_common::RetryPolicy;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{ActivityCancellationType, ActivityOptions, WorkflowContext, WorkflowResult, WorkflowTermination};

use crate::activity::{Attempt, Outcome, Runner};
use crate::progress::Progress;

/// A worker that is silent for this long counts as lost.
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(30);
/// Temporal demands a limit. A task's real one is pinion's to enforce.
const JOB_TIMEOUT: Duration = Duration::from_secs(30 * 24 * 3600);
/// Temporal ends a workflow at 51,200 events. The rest is room for the jobs that still run.
const HISTORY_EVENTS: u32 = 10_000;

/// How a run ended, unless it was cancelled.
#[derive(Serialize, Deserialize)]
pub enum Ending {
    /// Each job has a result or was given up, or the budget is spent.
    Finished,
    /// The workers do not have the run in their shared folder.
    NotShared,
}

enum Event {
    Ended(Attempt, Outcome),
    /// The pause after a failure is over, or the attempt was interrupted.
    Due(Attempt),
}

#[workflow]
#[derive(Default)]
pub struct Batch;

#[workflow_methods]
impl Batch {
    #[run(name = "pinion-batch")]
    pub async fn run(context: &mut WorkflowContext<Self>, progress: Progress) -> WorkflowResult<Ending> {
        drive(context, progress).await
    }
}

async fn drive(context: &WorkflowContext<Batch>, mut progress: Progress) -> WorkflowResult<Ending> {
    let cancellation = context.cancellation_token();
    let mut running = Vec::new();
    let mut shared = true;
    loop {
        while shared
            && !cancellation.is_cancelled()
            && context.history_length() < HISTORY_EVENTS
            && let Some(number) = progress.take(running.len())
        {
            let first = Attempt { run: progress.run.clone(), number, failures: 0, budget: progress.budget_left() };
            running.push(start(context, first));
        }
        if running.is_empty() {
            break;
        }
        // This polls in a fixed order, which a replay relies on.
        let (event, _, rest) = select_all(running).await;
        running = rest;
        match event {
            Event::Ended(_, Outcome::Done(usage)) => progress.record(usage, true),
            Event::Ended(_, Outcome::GivenUp(usage)) => progress.record(usage, false),
            Event::Ended(attempt, Outcome::Failed(usage)) => {
                progress.record(usage, false);
                running.push(pause(context, attempt));
            }
            Event::Ended(attempt, Outcome::NotShared) if attempt.is_last() => shared = false,
            Event::Ended(attempt, Outcome::NotShared) => running.push(pause(context, attempt)),
            Event::Due(attempt) if shared && !cancellation.is_cancelled() && progress.can_pay() => {
                running.push(start(context, Attempt { budget: progress.budget_left(), ..attempt }));
            }
            Event::Due(_) => {}
        }
    }
    if cancellation.is_cancelled() {
        return Err(WorkflowTermination::cancelled());
    }
    if shared && progress.has_more() {
        context.continue_as_new(progress, Default::default())?;
    }
    Ok(if shared { Ending::Finished } else { Ending::NotShared })
}

/// Temporal's own retries cover only lost workers. A job's failure is an outcome, so the two are counted apart.
fn start(context: &WorkflowContext<Batch>, attempt: Attempt) -> LocalBoxFuture<'_, Event> {
    let options = ActivityOptions::with_start_to_close_timeout(JOB_TIMEOUT)
        .heartbeat_timeout(HEARTBEAT_TIMEOUT)
        .retry_policy(RetryPolicy::builder().maximum_interval(Duration::from_secs(30)).build())
        .cancellation_type(ActivityCancellationType::WaitCancellationCompleted)
        .build();
    let ended = context.execute_activity(Runner::run_job, attempt.clone(), options).map(|result| match result {
        Ok(outcome) => Event::Ended(attempt, outcome),
        Err(_) => Event::Due(attempt),
    });
    ended.boxed_local()
}

/// The job keeps its place in the window meanwhile.
fn pause(context: &WorkflowContext<Batch>, failed: Attempt) -> LocalBoxFuture<'_, Event> {
    let timer = context.timer(Duration::from_secs(2 * 4u64.pow(failed.failures)));
    timer.map(move |_| Event::Due(Attempt { failures: failed.failures + 1, ..failed })).boxed_local()
}
