//! `pinion-fleet worker`.

use std::env;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use temporalio_common::worker::WorkerDeploymentOptions;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, Worker, WorkerOptions};
use tokio::signal::unix::{SignalKind, signal};

use crate::activity::{HEARTBEAT_INTERVAL, Runner};
use crate::args::WorkerArgs;
use crate::connection::{connect, root_cause};
use crate::note;
use crate::process::STOP_TIMEOUT;
use crate::workflow::Batch;

/// How long a stopping worker tries to tell Temporal that its jobs are free.
const GOODBYE_TIMEOUT: Duration = Duration::from_secs(5);

pub async fn serve(args: WorkerArgs) -> Result<()> {
    let WorkerArgs { server, shared, jobs, pinion } = args;
    let real = shared.canonicalize().ok().filter(|real| real.is_dir());
    let shared =
        real.with_context(|| format!("there is no folder {}. Mount it, or change --shared", shared.display()))?;
    let runner = Runner { shared: shared.clone(), pinion: find_pinion(pinion)? };

    let runtime = Runtime::from_current_tokio(Default::default())?;
    let mut worker = Worker::new(&runtime, connect(&server).await?, options(&server.queue, jobs.get(), runner)?)?;
    let shut_down = worker.shutdown_handle();
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let stopped = async {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        shut_down();
        tokio::time::sleep(STOP_TIMEOUT + GOODBYE_TIMEOUT).await;
    };
    note(format_args!("taking jobs in {} from the queue {}, {jobs} at once", shared.display(), server.queue));
    tokio::select! {
        result = worker.run() => result.map_err(|error| {
            anyhow!("the worker cannot go on: {}. Check --namespace and the credentials", root_cause(&error))
        }),
        () = stopped => Ok(()),
    }
}

fn options(queue: &str, jobs: usize, runner: Runner) -> Result<WorkerOptions> {
    let slots = TunerHolder::builder()
        .activity_task_slot_supplier(FixedSizeSlotSupplier::new(jobs))
        .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(8))
        .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(1))
        .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1))
        .build();
    Ok(WorkerOptions::new(queue)
        .register_workflow::<Batch>()?
        .register_activities(runner)
        .tuner(slots)
        // The default is a hash of the whole program, which delays the start.
        .deployment_options(WorkerDeploymentOptions::from_build_id(env!("CARGO_PKG_VERSION").into()))
        .max_heartbeat_throttle_interval(HEARTBEAT_INTERVAL)
        // Otherwise the worker that has the workflow gets jobs before the idle ones.
        .max_eager_activity_reservations_per_workflow_task(0)
        // A job may take hours, so a stopping worker hands it to another at once.
        .graceful_shutdown_period(Duration::ZERO)
        .build())
}

/// The path is absolute, since each job has a working folder of its own.
fn find_pinion(given: Option<PathBuf>) -> Result<PathBuf> {
    let runs = |path: &Path| path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0);
    let found = match given {
        Some(path) if runs(&path) => path,
        Some(path) => return Err(anyhow!("{} is no program. Give --pinion the path of pinion", path.display())),
        None => {
            let beside = env::current_exe().ok().map(|own| own.with_file_name("pinion"));
            let path = env::var_os("PATH").unwrap_or_default();
            let mut places = beside.into_iter().chain(env::split_paths(&path).map(|folder| folder.join("pinion")));
            places.find(|place| runs(place)).context("cannot find pinion. Put it on the PATH, or give --pinion")?
        }
    };
    Ok(std::path::absolute(found)?)
}
