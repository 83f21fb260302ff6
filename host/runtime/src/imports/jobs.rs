//! The `jobs` import: commands that the host keeps by name between a plugin's calls.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio_util::task::AbortOnDropHandle;
use wasmtime::component::Accessor;

use super::process::{granted, launch};
use super::{Answer, Host, caller, error, invalid, wait};
use crate::bindings::wit::jobs::{self, Output};
use crate::bindings::wit::process::Command;
use crate::bindings::wit::types::{Error, ErrorKind};
use crate::instance::{Caller, Instance};
use crate::jobs::{Job, State, follow};
use crate::pipe::Pipe;

const MAX_JOBS: usize = 32;
const MAX_NAME_BYTES: usize = 64;
const MAX_LABEL_BYTES: usize = 500;

impl Caller {
    fn job_key(&self, name: &str) -> (String, String) {
        (self.plugin.name().to_owned(), name.into())
    }

    fn job(&self, name: &str) -> Result<Arc<State>, Error> {
        let state = self.environment.jobs.0.lock().unwrap().get(&self.job_key(name)).map(|job| job.state.clone());
        state.ok_or_else(|| {
            error(ErrorKind::NotFound, format!("There is no job named {name:?}. List the jobs to see their names."))
        })
    }

    fn check_capacity(&self, jobs: &BTreeMap<(String, String), Job>, name: &str) -> Result<(), Error> {
        match jobs.get(&self.job_key(name)) {
            Some(job) if job.state.exit_code.borrow().is_none() => {
                Err(invalid(format!("The job {name} is running. Stop it first, or use another name.")))
            }
            None if jobs.len() >= MAX_JOBS => {
                let message = format!("The limit is {MAX_JOBS} jobs. Stop one, even if it has exited.");
                Err(error(ErrorKind::TooLarge, message))
            }
            _ => Ok(()),
        }
    }
}

impl jobs::Host for Instance {
    fn all(&mut self) -> wasmtime::Result<Vec<jobs::Job>> {
        let jobs = self.caller.environment.jobs.0.lock().unwrap();
        let own = jobs.iter().filter(|((plugin, _), _)| plugin == self.caller.plugin.name());
        let listed = own.map(|((_, name), Job { label, state, .. })| jobs::Job {
            name: name.clone(),
            label: label.clone(),
            exit_code: *state.exit_code.borrow(),
        });
        Ok(listed.collect())
    }
}

impl<T> jobs::HostWithStore<T> for Host {
    async fn start(store: &Accessor<T, Self>, name: String, mut label: String, command: Command) -> Answer<()> {
        let (caller, is_allowed) = (caller(store), |c: char| c.is_ascii_alphanumeric() || "._-".contains(c));
        if !(1..=MAX_NAME_BYTES).contains(&name.len()) || !name.chars().all(is_allowed) {
            return Err(format!("A job name must be 1 to {MAX_NAME_BYTES} letters, digits, `.`, `_` or `-`.").into());
        }
        let ([mask, _], environment) = (caller.mask_for(&command), &caller.environment);
        let command = granted(store, Command { merge_stderr: true, pipe_stdin: false, ..command }).await?;
        caller.check_capacity(&environment.jobs.0.lock().unwrap(), &name)?;
        let child = launch(caller.backend(), command).await?;

        // Another call may have taken the name meanwhile.
        let mut jobs = environment.jobs.0.lock().unwrap();
        caller.check_capacity(&jobs, &name)?;
        let (state, session, key) = (Arc::<State>::default(), environment.session.clone(), caller.job_key(&name));
        let on_exit = move |code| {
            if let Some(session) = session.as_ref().and_then(Weak::upgrade) {
                session.notify_model(&format!("[The background job {name} exited with code {code}.]"));
            }
        };
        label.truncate(label.floor_char_boundary(MAX_LABEL_BYTES));
        let task = tokio::spawn(follow(child.control, Pipe::new(child.stdout, mask), state.clone(), on_exit));
        jobs.insert(key, Job { label, state, _task: AbortOnDropHandle::new(task) });
        Ok(())
    }

    async fn read(store: &Accessor<T, Self>, name: String, wait_ms: u64) -> Answer<Output> {
        Ok(wait(store, caller(store).job(&name)?.take(Duration::from_millis(wait_ms))).await)
    }

    async fn stop(store: &Accessor<T, Self>, name: String) -> Answer<Output> {
        let caller = caller(store);
        let output = wait(store, caller.job(&name)?.stop()).await;
        caller.environment.jobs.0.lock().unwrap().remove(&caller.job_key(&name));
        Ok(output)
    }
}
