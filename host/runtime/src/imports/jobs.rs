//! The `jobs` import: commands that the host keeps by name between a plugin's calls.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pinion_secrets::Stream;
use tokio::sync::{Notify, watch};
use tokio_util::task::AbortOnDropHandle;
use wasmtime::component::Accessor;

use super::pipe::Pipe;
use super::process::{granted, launch};
use super::{Answer, Host, caller, error, invalid, wait};
use crate::backend::Process;
use crate::bindings::wit::jobs::{self, Output};
use crate::bindings::wit::process::Command;
use crate::bindings::wit::types::{Error, ErrorKind};
use crate::instance::{Caller, Instance};

const MAX_JOBS: usize = 32;
const MAX_UNREAD_BYTES: usize = 1 << 20;
const MAX_NAME_BYTES: usize = 64;
const MAX_LABEL_BYTES: usize = 500;
/// For a command's last output to arrive after its exit, and for a waiting `read` to show that exit.
const GRACE: Duration = Duration::from_millis(50);

/// A session's jobs, by plugin and name. Dropping it ends them.
#[derive(Default)]
pub struct Jobs(Mutex<BTreeMap<(String, String), Job>>);

impl Jobs {
    /// How many have not exited.
    pub fn running(&self) -> usize {
        self.0.lock().unwrap().values().filter(|job| job.state.exit_code.borrow().is_none()).count()
    }
}

struct Job {
    label: String,
    state: Arc<State>,
    _task: AbortOnDropHandle<()>,
}

#[derive(Default)]
struct State {
    unread: Mutex<Unread>,
    exit_code: watch::Sender<Option<i32>>,
    kill: Notify,
}

#[derive(Default)]
struct Unread {
    data: VecDeque<u8>,
    dropped: u64,
    exit_is_known: bool,
}

impl State {
    fn keep(&self, data: Vec<u8>) {
        let mut unread = self.unread.lock().unwrap();
        unread.data.extend(data);
        let excess = unread.data.len().saturating_sub(MAX_UNREAD_BYTES);
        unread.data.drain(..excess);
        unread.dropped += excess as u64;
    }

    async fn take(&self, patience: Duration) -> Output {
        _ = tokio::time::timeout(patience, self.exit_code.subscribe().wait_for(Option::is_some)).await;
        let (exit_code, mut unread) = (*self.exit_code.borrow(), self.unread.lock().unwrap());
        unread.exit_is_known |= exit_code.is_some();
        Output {
            data: std::mem::take(&mut unread.data).into(),
            dropped: std::mem::take(&mut unread.dropped),
            exit_code,
        }
    }
}

/// It goes on after the exit, so that what the command left behind can still print and be stopped.
async fn follow(child: Process, mask: Stream, state: Arc<State>, on_exit: impl Fn(i32)) {
    let (mut output, mut child) = (Pipe::new(child.stdout, Some(mask)), child.control);
    let (mut exited, mut is_announced) = (None, false);
    loop {
        let due = exited.map(|(_, time)| time).unwrap_or_else(tokio::time::Instant::now);
        tokio::select! {
            () = state.kill.notified() => child.kill(),
            data = output.read() => data.into_iter().for_each(|data| state.keep(data)),
            code = child.wait(), if exited.is_none() => {
                exited = Some((code, tokio::time::Instant::now() + GRACE));
                output.note_exit();
            }
            () = tokio::time::sleep_until(due), if exited.is_some() && !is_announced => {
                let (code, _) = exited.expect("the guard checked it");
                state.exit_code.send_replace(Some(code));
                tokio::time::sleep(GRACE).await;
                is_announced = true;
                if !state.unread.lock().unwrap().exit_is_known {
                    on_exit(code);
                }
            }
        }
    }
}

impl Caller {
    fn job_key(&self, name: &str) -> (String, String) {
        (self.plugin.manifest().name.clone(), name.into())
    }

    fn job(&self, name: &str) -> Result<Arc<State>, Error> {
        let state = self.environment.jobs.0.lock().unwrap().get(&self.job_key(name)).map(|job| job.state.clone());
        state.ok_or_else(|| {
            error(ErrorKind::NotFound, format!("There is no job named {name:?}. List the jobs to see their names."))
        })
    }

    fn check_room(&self, jobs: &BTreeMap<(String, String), Job>, name: &str) -> Result<(), Error> {
        match jobs.get(&self.job_key(name)) {
            Some(job) if job.state.exit_code.borrow().is_none() => {
                Err(invalid(format!("The job {name} is running. Stop it first, or take another name.")))
            }
            None if jobs.len() >= MAX_JOBS => Err(error(
                ErrorKind::TooLarge,
                format!("There can be {MAX_JOBS} jobs. Stop one, even if it has exited."),
            )),
            _ => Ok(()),
        }
    }
}

async fn start<T>(store: &Accessor<T, Host>, name: String, mut label: String, command: Command) -> Result<(), Error> {
    let caller = caller(store);
    if !(1..=MAX_NAME_BYTES).contains(&name.len())
        || !name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    {
        return Err(invalid(format!("A job's name is 1 to {MAX_NAME_BYTES} letters, digits, `.`, `_` or `-`.")));
    }
    let mask = caller.mask_for(&command);
    let (environment, command) =
        (&caller.environment, granted(store, Command { merge_stderr: true, pipe_stdin: false, ..command }).await?);
    caller.check_room(&environment.jobs.0.lock().unwrap(), &name)?;
    let child = launch(caller.backend(), command).await?;
    // Another call may have taken the name meanwhile.
    let mut jobs = environment.jobs.0.lock().unwrap();
    caller.check_room(&jobs, &name)?;

    let (state, session, key) = (Arc::<State>::default(), environment.session.clone(), caller.job_key(&name));
    let on_exit = move |code| {
        let session = session.as_ref().and_then(std::sync::Weak::upgrade);
        session
            .iter()
            .for_each(|session| session.tell(&format!("[The background job {name} exited with code {code}.]")));
    };
    label.truncate(label.floor_char_boundary(MAX_LABEL_BYTES));
    let task = AbortOnDropHandle::new(tokio::spawn(follow(child, mask, state.clone(), on_exit)));
    jobs.insert(key, Job { label, state, _task: task });
    Ok(())
}

impl jobs::Host for Instance {
    fn all(&mut self) -> wasmtime::Result<Vec<jobs::Job>> {
        let jobs = self.caller.environment.jobs.0.lock().unwrap();
        let own = jobs.iter().filter(|((plugin, _), _)| *plugin == self.caller.plugin.manifest().name);
        Ok(own
            .map(|((_, name), job)| jobs::Job {
                name: name.clone(),
                label: job.label.clone(),
                exit_code: *job.state.exit_code.borrow(),
            })
            .collect())
    }
}

impl<T> jobs::HostWithStore<T> for Host {
    async fn start(store: &Accessor<T, Self>, name: String, label: String, command: Command) -> Answer<()> {
        Ok(start(store, name, label, command).await)
    }

    async fn read(store: &Accessor<T, Self>, name: String, wait_ms: u64) -> Answer<Output> {
        Ok(async { Ok(wait(store, caller(store).job(&name)?.take(Duration::from_millis(wait_ms))).await) }.await)
    }

    async fn stop(store: &Accessor<T, Self>, name: String) -> Answer<Output> {
        let caller = caller(store);
        let stopping = async {
            let state = caller.job(&name)?;
            state.unread.lock().unwrap().exit_is_known = true;
            state.kill.notify_one();
            // One that had exited may have left something to kill.
            tokio::time::sleep(GRACE * 2).await;
            let output = state.take(Duration::MAX).await;
            caller.environment.jobs.0.lock().unwrap().remove(&caller.job_key(&name));
            Ok(output)
        };
        Ok(wait(store, stopping).await)
    }
}
