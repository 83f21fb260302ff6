//! `pinion-fleet submit` and `cancel`, which both ask for something and then wait for the run's end.

use std::convert::Infallible;
use std::os::unix::process::parent_id;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use temporalio_client::errors::{WorkflowGetResultError, WorkflowInteractionError};
use temporalio_client::tonic::{Code, IntoRequest, Status};
use temporalio_client::{Client, NamespacedClient, WorkflowIdConflictPolicy, WorkflowStartOptions};
use temporalio_common::protos::temporal::api::enums::v1::TaskQueueType;
use temporalio_common::protos::temporal::api::taskqueue::v1::TaskQueue;
use temporalio_common::protos::temporal::api::workflowservice::v1::DescribeTaskQueueRequest;
use tokio::time::sleep;

use crate::args::{CancelArgs, Server, SubmitArgs};
use crate::connection::{connect, root_cause};
use crate::note;
use crate::progress::{MOST_JOBS, Progress};
use crate::workflow::{Batch, Ending};

/// A worker that takes a run over has to replay its history within this time.
const REPLAY_TIMEOUT: Duration = Duration::from_secs(30);
const CHECK_ACCESS: &str = "Check --namespace and the credentials";

pub async fn submit(args: SubmitArgs) -> Result<()> {
    let SubmitArgs { server, run, count, jobs, budget } = args;
    let real = run.canonicalize().ok().filter(|real| real.is_dir());
    let real = real.with_context(|| format!("there is no folder {}. Give the one with the jobs", run.display()))?;
    let run = real.to_str().with_context(|| format!("{} is not UTF-8. Choose another folder", real.display()))?;
    if jobs.get() > MOST_JOBS {
        note(format_args!("a run has at most {MOST_JOBS} jobs at once"));
    }
    let client = connect(&server).await?;
    let options = WorkflowStartOptions::new(&server.queue, workflow_id(run))
        .id_conflict_policy(WorkflowIdConflictPolicy::UseExisting)
        .task_timeout(REPLAY_TIMEOUT)
        .build();
    let progress = Progress::new(run.into(), count, jobs.get(), budget);
    if let Err(error) = client.start_workflow(Batch::run, progress, options).await {
        bail!("Temporal did not start the run: {}. {CHECK_ACCESS}", root_cause(&error));
    }
    match wait(&client, &server, run).await? {
        Some(Ending::Finished) => Ok(()),
        Some(Ending::NotShared) => {
            bail!("the workers do not have {run} in their --shared folder. Put the results below that folder")
        }
        None => bail!("the run was cancelled. The same command goes on with it"),
    }
}

pub async fn cancel(args: CancelArgs) -> Result<()> {
    let CancelArgs { server, run } = args;
    // A run goes on even if its folder was removed.
    let run = run.canonicalize().or_else(|_| std::path::absolute(run))?;
    let run = run.to_string_lossy();
    let client = connect(&server).await?;
    match client.get_workflow_handle::<Batch>(workflow_id(&run)).cancel(Default::default()).await {
        Ok(()) => wait(&client, &server, &run).await.map(drop),
        Err(WorkflowInteractionError::NotFound(_)) => {
            bail!("Temporal knows no run in {run}. Check the folder, the address and the namespace")
        }
        Err(error) => bail!("Temporal did not cancel the run: {}. {CHECK_ACCESS}", root_cause(&error)),
    }
}

/// A pinion that is killed cannot end this process, which would then wait for a run that nobody follows.
pub async fn while_parent_lives(work: impl Future<Output = Result<()>>) -> Result<()> {
    let parent = parent_id();
    let orphaned = async {
        while parent_id() == parent {
            sleep(Duration::from_secs(1)).await;
        }
    };
    tokio::select! {
        result = work => result,
        () = orphaned => bail!("the process that started this one has ended. The same command comes back to the run"),
    }
}

fn workflow_id(run: &str) -> String {
    format!("pinion:{run}")
}

/// Returns nothing if the run was cancelled.
async fn wait(client: &Client, server: &Server, run: &str) -> Result<Option<Ending>> {
    tokio::select! {
        ending = ending(client, server, run) => ending,
        never = warn_without_workers(client, server) => match never {},
    }
}

async fn ending(client: &Client, server: &Server, run: &str) -> Result<Option<Ending>> {
    let workflow = client.get_workflow_handle::<Batch>(workflow_id(run));
    let mut warned = false;
    loop {
        match workflow.get_result(Default::default()).await {
            Ok(ending) => return Ok(Some(ending)),
            Err(WorkflowGetResultError::Cancelled { .. } | WorkflowGetResultError::Terminated { .. }) => {
                return Ok(None);
            }
            Err(WorkflowGetResultError::Rpc(status)) if is_passing(&status) => {
                if status.code() == Code::Unavailable && !std::mem::replace(&mut warned, true) {
                    note(format_args!("Temporal at {} does not answer. Waiting for it", server.address));
                }
                sleep(Duration::from_secs(1)).await;
            }
            Err(error) => {
                return Err(anyhow!("lost the run: {}. The same command goes on with it", root_cause(&error)));
            }
        }
    }
}

/// A connection that breaks shows as many different codes, so the lasting ones are listed.
fn is_passing(status: &Status) -> bool {
    use Code::{FailedPrecondition, InvalidArgument, NotFound, PermissionDenied, Unauthenticated, Unimplemented};
    ![FailedPrecondition, InvalidArgument, NotFound, PermissionDenied, Unauthenticated, Unimplemented]
        .contains(&status.code())
}

async fn warn_without_workers(client: &Client, server: &Server) -> Infallible {
    // A busy worker stops polling for jobs, but never for workflows.
    let request = DescribeTaskQueueRequest {
        namespace: client.namespace(),
        task_queue: Some(TaskQueue { name: server.queue.clone(), ..Default::default() }),
        task_queue_type: TaskQueueType::Workflow.into(),
        ..Default::default()
    };
    // Workers need a moment to find a server that has just started, so one empty answer says little.
    let mut empty_answers = 0;
    while empty_answers < 3 {
        let answer = client.connection().workflow_service().describe_task_queue(request.clone().into_request()).await;
        let empty = answer.is_ok_and(|answer| answer.get_ref().pollers.is_empty());
        empty_answers = if empty { empty_answers + 1 } else { 0 };
        sleep(Duration::from_secs(if empty { 2 } else { 30 })).await;
    }
    let Server { address, queue, .. } = server;
    note(format_args!(
        "no worker polls the queue {queue}. The run waits for one: pinion-fleet worker --temporal {address} --shared FOLDER"
    ));
    std::future::pending().await
}
