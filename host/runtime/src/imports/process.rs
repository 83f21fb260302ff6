//! The `process` import: commands, started by the session's backend.

use std::sync::{Arc, Weak};
use std::time::Duration;

use pinion_types::OutputMasker;
use tokio::io::AsyncWriteExt;
use tokio::sync::{Mutex, Notify, SetOnce, mpsc, watch};
use wasmtime::component::{Accessor, Resource};

use super::fs::{blocking, cannot};
use super::{Answer, Host, caller, escalation, hold, invalid, shared, wait};
use crate::backend::{self, Backend, Input, Process};
use crate::bindings::wit::process::{self, Command, Event, Opening};
use crate::instance::{Caller, Instance};
use crate::jobs::{ExitHandler, Running};
use crate::pipe::Pipe;
use crate::{Job, JobOwner, Jobs};

/// A process that outlives its command by this long is listed with the jobs.
const LINGER: Duration = Duration::from_millis(300);

/// A guest's end of a running command. The task in [`relay`] owns the command itself.
#[derive(Clone)]
pub(crate) struct ChildHandle {
    events: Arc<Mutex<mpsc::Receiver<Event>>>,
    stdin: Arc<Mutex<Option<Input>>>,
    signals: Arc<Signals>,
}

#[derive(Default)]
struct Signals {
    terminate: Notify,
    kill: Notify,
}

handle!(process::Child => ChildHandle);

impl process::Host for Instance {
    fn confinement(&mut self) -> wasmtime::Result<Option<String>> {
        Ok(self.caller.backend().confinement())
    }

    fn is_network_closed(&mut self) -> wasmtime::Result<bool> {
        Ok(self.caller.backend().is_network_closed())
    }
}

impl<T> process::HostWithStore<T> for Host {
    async fn spawn(store: &Accessor<T, Self>, command: Command) -> Answer<Resource<process::Child>> {
        let caller = caller(store);
        let (mask, label) = (caller.mask_for(&command), label_of(&command));
        let child = launch(caller.backend(), granted(store, command).await?).await?;
        hold(store, handle(child, mask, caller.foreground(&label)))
    }

    async fn widen_sandbox(store: &Accessor<T, Self>, opening: Opening) -> Answer<()> {
        escalation::open(store, opening).await
    }

    async fn spawn_unconfined(store: &Accessor<T, Self>, command: Command) -> Answer<Resource<process::Child>> {
        let (mask, label) = (caller(store).mask_for(&command), label_of(&command));
        let child = escalation::run_unconfined(store, command).await?;
        hold(store, handle(child, mask, caller(store).foreground(&label)))
    }
}

impl Caller {
    pub(super) fn mask_for(&self, command: &Command) -> [Option<Box<dyn OutputMasker>>; 2] {
        let folder = self.environment.workspace().join(command.cwd.as_deref().unwrap_or_default());
        self.secrets().output(&command.args, &folder)
    }

    fn foreground(&self, label: &str) -> Option<Foreground> {
        // A call with an empty id is the user's own.
        let owner = if self.call_id.as_ref()?.is_empty() { JobOwner::User } else { JobOwner::Model };
        let (job, jobs) = (Job::new(owner, String::new(), label), &self.environment.jobs);
        let (move_requests, on_exit) = (jobs.foreground.subscribe(), self.exit_notifier());
        Some(Foreground { job, jobs: Arc::downgrade(jobs), move_requests, moved: self.moved.clone(), on_exit })
    }
}

fn label_of(command: &Command) -> String {
    pinion_sandbox::command_line(&command.program, &command.args)
}

/// The command as a backend takes it, if the plugin may run it.
pub(super) async fn granted<T>(store: &Accessor<T, Host>, command: Command) -> Answer<backend::Command> {
    let (caller, Command { program, args, env, cwd, pipe_stdin, merge_stderr }) = (caller(store), command);
    caller.require_program(&program, !env.is_empty())?;
    caller.check_arguments(&args)?;
    let cwd = match cwd {
        None => caller.environment.workspace().into(),
        Some(cwd) => {
            let resolve = move |caller: &Caller, _: &_| {
                caller.backend().resolve(&caller.environment.anchored(&cwd)).map_err(cannot("enter", &cwd))
            };
            blocking(store, resolve).await?
        }
    };
    Ok(backend::Command { program, args, env, cwd: Some(cwd), pipe_stdin, merge_stderr })
}

pub(super) async fn launch(backend: &dyn Backend, command: backend::Command) -> Answer<Process> {
    let program = command.program.clone();
    Ok(backend.spawn(command).await.map_err(cannot("run", &program))?)
}

pub(super) fn handle(
    mut child: Process,
    [out, err]: [Option<Box<dyn OutputMasker>>; 2],
    call: Option<Foreground>,
) -> ChildHandle {
    let (sender, events) = mpsc::channel(4);
    let stdin = Arc::new(Mutex::new(child.stdin.take()));
    let handle = ChildHandle { events: Arc::new(Mutex::new(events)), stdin, signals: Arc::default() };
    let pipes = [Pipe::new(child.stdout, out), Pipe::new(child.stderr, err)];
    tokio::spawn(relay((child.control, pipes), sender, handle.signals.clone(), call));
    handle
}

/// A command of a tool call, which can become a job.
pub(super) struct Foreground {
    job: Job,
    jobs: Weak<Jobs>,
    move_requests: watch::Receiver<()>,
    moved: Arc<SetOnce<String>>,
    on_exit: ExitHandler,
}

/// Passes on a command's output and exit. It reads on after the guest has gone, because a closed
/// pipe would kill a server that the command left in the background.
async fn relay(command: Running, events: mpsc::Sender<Event>, signals: Arc<Signals>, mut call: Option<Foreground>) {
    let (mut child, [mut stdout, mut stderr]) = command;
    let (mut waiting, mut exited, mut is_abandoned, mut is_moved) = (None, false, false, false);
    while !is_moved && (waiting.is_some() || !exited || stdout.is_open() || stderr.is_open()) {
        let (had_event, is_tracked) = (waiting.is_some(), call.is_some());
        tokio::select! {
            () = signals.terminate.notified() => child.terminate(),
            () = signals.kill.notified() => child.kill(),
            // The pipes stay open meanwhile, so that a program can print while it cleans up.
            () = events.closed(), if !exited && !is_abandoned => {
                is_abandoned = true;
                child.kill();
            }
            () = events.closed(), if exited && is_tracked => break,
            Some(()) = async { call.as_mut()?.move_requests.changed().await.ok() }, if !exited && !is_abandoned => {
                is_moved = true;
            }
            room = events.reserve(), if waiting.is_some() => {
                room.into_iter().zip(waiting.take()).for_each(|(room, event)| room.send(event));
            }
            data = stdout.read(), if waiting.is_none() => waiting = data.map(Event::Stdout),
            data = stderr.read(), if waiting.is_none() => waiting = data.map(Event::Stderr),
            code = child.wait(), if waiting.is_none() && !exited => {
                if is_abandoned {
                    return;
                }
                (waiting, exited) = (Some(Event::Exited(code)), true);
                stdout.note_exit();
                stderr.note_exit();
            }
        }
        if let (Some(call), Some(Event::Stdout(data) | Event::Stderr(data)), false) = (&call, &waiting, had_event) {
            call.job.keep(data);
        }
    }
    let Some(Foreground { mut job, jobs, moved, on_exit, move_requests }) = call else { return };
    // The guest of a moved command must not be told that the command has finished.
    let _events = is_moved.then_some(events);
    drop(move_requests);
    if !is_moved {
        job.owner = JobOwner::Leftover;
        let Err(_) = tokio::time::timeout(LINGER, child.finished()).await else { return };
    }
    let on_exit = if job.owner == JobOwner::Model { on_exit } else { Box::new(|_: &str, _| {}) };
    let job = jobs.upgrade().map(|jobs| jobs.add(job, (child, [stdout, stderr]), on_exit));
    job.filter(|_| is_moved).inspect(|job| _ = moved.set(job.name.clone()));
}

impl process::HostChild for Instance {
    fn terminate(&mut self, handle: Resource<process::Child>) -> wasmtime::Result<()> {
        self.value(&handle)?.signals.terminate.notify_one();
        Ok(())
    }

    fn kill(&mut self, handle: Resource<process::Child>) -> wasmtime::Result<()> {
        self.value(&handle)?.signals.kill.notify_one();
        Ok(())
    }

    destructor!(process::Child);
}

impl<T> process::HostChildWithStore<T> for Host {
    async fn next(
        store: &Accessor<T, Self>,
        handle: Resource<process::Child>,
        timeout_ms: Option<u64>,
    ) -> wasmtime::Result<Event> {
        let events = shared(store, &handle)?.events;
        let next = async { events.lock().await.recv().await.unwrap_or(Event::Finished) };
        let limit = timeout_ms.map_or(Duration::MAX, Duration::from_millis);
        let event = wait(store, tokio::time::timeout(limit, next)).await.unwrap_or(Event::Idle);
        if let (Event::Stdout(data) | Event::Stderr(data), Some(tap)) = (&event, &caller(store).environment.output_tap)
        {
            tap(data);
        }
        Ok(event)
    }

    async fn write(store: &Accessor<T, Self>, handle: Resource<process::Child>, data: Vec<u8>) -> Answer<()> {
        let stdin = shared(store, &handle)?.stdin;
        let mut stdin = stdin.lock().await;
        let pipe = stdin.as_mut().ok_or_else(|| invalid("The command's input is closed. Start it with pipe-stdin."))?;
        Ok(pipe.write_all(&data).await.map_err(cannot("write to", "the command"))?)
    }

    async fn close_stdin(store: &Accessor<T, Self>, handle: Resource<process::Child>) -> wasmtime::Result<()> {
        shared(store, &handle)?.stdin.lock().await.take();
        Ok(())
    }
}
