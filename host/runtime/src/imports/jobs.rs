//! The `jobs` import: commands that the host keeps by name between a plugin's calls.

use std::sync::{Arc, Weak};
use std::time::Duration;

use wasmtime::component::Accessor;

use super::process::{granted, launch};
use super::{Answer, Host, caller, error, invalid, wait};
use crate::bindings::wit::jobs::{self, Output};
use crate::bindings::wit::process::Command;
use crate::bindings::wit::types::{Error, ErrorKind};
use crate::instance::{Caller, Instance};
use crate::jobs::ExitHandler;
use crate::pipe::Pipe;
use crate::{Job, JobOwner, Right};

const MAX_JOBS: usize = 32;
const MAX_NAME_BYTES: usize = 64;

impl Caller {
    fn jobs(&self) -> impl Iterator<Item = Arc<Job>> {
        self.environment.jobs.list().into_iter().filter(|job| match &job.owner {
            JobOwner::Plugin(name) => name == self.plugin.name(),
            owner => *owner == JobOwner::Model && self.plugin.may(Right::Process, "*"),
        })
    }

    fn job(&self, name: &str) -> Result<Arc<Job>, Error> {
        self.jobs().find(|job| job.name == name).ok_or_else(|| {
            error(ErrorKind::NotFound, format!("There is no job named {name:?}. List the jobs to see their names."))
        })
    }

    /// Forgets an exited job of this name, or fails if there is no room for a new one.
    fn make_room(&self, name: &str) -> Result<(), Error> {
        let started = self.environment.jobs.list().into_iter().filter(|job| matches!(job.owner, JobOwner::Plugin(_)));
        match self.job(name) {
            Ok(job) if job.exit_code().is_none() => {
                return Err(invalid(format!("The job {name} is running. Stop it first, or use another name.")));
            }
            Ok(job) => self.environment.jobs.forget(&job),
            Err(_) if started.count() >= MAX_JOBS => {
                let message = format!("The limit is {MAX_JOBS} jobs. Stop one, even if it has exited.");
                return Err(error(ErrorKind::TooLarge, message));
            }
            Err(_) => {}
        }
        Ok(())
    }

    /// Returns what tells the model of a job's exit.
    pub(super) fn exit_notifier(&self) -> ExitHandler {
        let session = self.environment.session.clone();
        Box::new(move |name, code| {
            let session = session.as_ref().and_then(Weak::upgrade);
            session.inspect(|it| it.notify_model(&format!("[The background job {name} exited with code {code}.]")));
        })
    }
}

impl jobs::Host for Instance {
    fn all(&mut self) -> wasmtime::Result<Vec<jobs::Job>> {
        let listed =
            |job: Arc<Job>| jobs::Job { name: job.name.clone(), label: job.label.clone(), exit_code: job.exit_code() };
        Ok(self.caller.jobs().map(listed).collect())
    }
}

impl<T> jobs::HostWithStore<T> for Host {
    async fn start(store: &Accessor<T, Self>, name: String, label: String, command: Command) -> Answer<()> {
        let (caller, is_allowed) = (caller(store), |c: char| c.is_ascii_alphanumeric() || "._-".contains(c));
        if !(1..=MAX_NAME_BYTES).contains(&name.len()) || !name.chars().all(is_allowed) {
            return Err(format!("A job name must be 1 to {MAX_NAME_BYTES} letters, digits, `.`, `_` or `-`.").into());
        }
        let [mask, _] = caller.mask_for(&command);
        let command = granted(store, Command { merge_stderr: true, pipe_stdin: false, ..command }).await?;
        // Another call must not take the name while this command starts.
        let _one_at_a_time = caller.environment.jobs.starting.lock().await;
        caller.make_room(&name)?;
        let child = launch(caller.backend(), command).await?;
        let job = Job::new(JobOwner::Plugin(caller.plugin.name().into()), name, &label);
        let pipes = [Pipe::new(child.stdout, mask), Pipe::new(None, None)];
        caller.environment.jobs.add(job, (child.control, pipes), caller.exit_notifier());
        Ok(())
    }

    async fn read(store: &Accessor<T, Self>, name: String, wait_ms: u64) -> Answer<Output> {
        Ok(wait(store, caller(store).job(&name)?.take(Duration::from_millis(wait_ms))).await)
    }

    async fn stop(store: &Accessor<T, Self>, name: String) -> Answer<Output> {
        let caller = caller(store);
        Ok(wait(store, caller.environment.jobs.stop(&*caller.job(&name)?)).await)
    }
}
