//! The `process` import: commands, started by the session's backend.

use std::sync::Arc;
use std::time::Duration;

use pinion_secrets::Stream;
use tokio::io::AsyncWriteExt;
use tokio::sync::{Mutex, Notify, mpsc};
use wasmtime::component::{Accessor, Resource};

use super::fs::{blocking, cannot};
use super::pipe::Pipe;
use super::{Answer, Host, caller, error, escalation, hold, shared, wait};
use crate::backend::{self, Backend, Control, Input, Process};
use crate::bindings::wit::process::{self, Command, Event, Opening};
use crate::bindings::wit::types::{Error, ErrorKind};
use crate::instance::{Caller, Instance};

/// A guest's end of a running command. The task in [`relay`] owns the command itself.
#[derive(Clone)]
pub struct ChildHandle {
    events: Arc<Mutex<mpsc::Receiver<Event>>>,
    stdin: Arc<Mutex<Option<Input>>>,
    orders: Arc<Orders>,
}

#[derive(Default)]
struct Orders {
    terminate: Notify,
    kill: Notify,
}

impl process::Host for Instance {
    fn confinement(&mut self) -> wasmtime::Result<Option<String>> {
        Ok(self.caller.backend().confinement())
    }

    fn is_network_closed(&mut self) -> wasmtime::Result<bool> {
        Ok(self.caller.backend().is_network_closed())
    }
}

impl<T> process::HostWithStore<T> for Host {
    async fn spawn(store: &Accessor<T, Self>, command: Command) -> Answer<Resource<ChildHandle>> {
        let caller = caller(store);
        let mask = caller.mask_for(&command);
        let child = async { launch(caller.backend(), granted(store, command).await?).await };
        hold(store, child.await.map(|child| masked_handle(child, Some(mask))))
    }

    async fn widen_sandbox(store: &Accessor<T, Self>, opening: Opening) -> Answer<()> {
        Ok(escalation::open(store, opening).await)
    }

    async fn spawn_unconfined(store: &Accessor<T, Self>, command: Command) -> Answer<Resource<ChildHandle>> {
        let mask = caller(store).mask_for(&command);
        hold(store, escalation::run_unconfined(store, command).await.map(|child| masked_handle(child, Some(mask))))
    }
}

impl Caller {
    pub(super) fn mask_for(&self, command: &Command) -> Stream {
        let folder = self.environment.workspace().join(command.cwd.as_deref().unwrap_or_default());
        self.secrets().stream(&command.args, &folder)
    }
}

/// The command as a backend takes it, if the plugin may run it.
pub(super) async fn granted<T>(store: &Accessor<T, Host>, command: Command) -> Result<backend::Command, Error> {
    let (caller, Command { program, args, env, cwd, pipe_stdin, merge_stderr }) = (caller(store), command);
    caller.grants().process(&program, !env.is_empty())?;
    caller.check_arguments(&args)?;
    let cwd = match cwd {
        None => caller.environment.workspace().into(),
        Some(cwd) => blocking(store, move |caller, _| {
            caller.backend().resolve(&caller.environment.anchored(&cwd)).map_err(cannot("enter", &cwd))
        })
        .await
        .map_err(|panic| error(ErrorKind::Other, panic.to_string()))??,
    };
    Ok(backend::Command { program, args, env, cwd: Some(cwd), pipe_stdin, merge_stderr })
}

pub(super) async fn launch(backend: &dyn Backend, command: backend::Command) -> Result<Process, Error> {
    let program = command.program.clone();
    backend.spawn(command).await.map_err(cannot("run", &program))
}

pub(super) fn handle(child: Process) -> ChildHandle {
    masked_handle(child, None)
}

fn masked_handle(mut child: Process, mask: Option<Stream>) -> ChildHandle {
    let (sender, events) = mpsc::channel(4);
    let stdin = Arc::new(Mutex::new(child.stdin.take()));
    let handle = ChildHandle { events: Arc::new(Mutex::new(events)), stdin, orders: Arc::default() };
    let pipes = [Pipe::new(child.stdout, mask.clone()), Pipe::new(child.stderr, mask)];
    tokio::spawn(relay(child.control, pipes, sender, handle.orders.clone()));
    handle
}

/// Passes on a command's output and exit. It reads on after the guest has gone, because a closed
/// pipe would kill a server that the command left in the background.
async fn relay(mut child: Box<dyn Control>, pipes: [Pipe; 2], events: mpsc::Sender<Event>, orders: Arc<Orders>) {
    let [mut stdout, mut stderr] = pipes;
    let (mut waiting, mut exited, mut is_abandoned) = (None, false, false);
    while waiting.is_some() || !exited || stdout.is_open() || stderr.is_open() {
        tokio::select! {
            () = orders.terminate.notified() => child.terminate(),
            () = orders.kill.notified() => child.kill(),
            // The pipes stay open meanwhile, so that a program can print while it cleans up.
            () = events.closed(), if !exited && !is_abandoned => {
                is_abandoned = true;
                child.kill();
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
    }
}

impl process::HostChild for Instance {
    fn terminate(&mut self, handle: Resource<ChildHandle>) -> wasmtime::Result<()> {
        self.table.get(&handle)?.orders.terminate.notify_one();
        Ok(())
    }

    fn kill(&mut self, handle: Resource<ChildHandle>) -> wasmtime::Result<()> {
        self.table.get(&handle)?.orders.kill.notify_one();
        Ok(())
    }

    fn drop(&mut self, handle: Resource<ChildHandle>) -> wasmtime::Result<()> {
        self.release(handle)
    }
}

impl<T> process::HostChildWithStore<T> for Host {
    async fn next(
        store: &Accessor<T, Self>,
        handle: Resource<ChildHandle>,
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

    async fn write(store: &Accessor<T, Self>, handle: Resource<ChildHandle>, data: Vec<u8>) -> Answer<()> {
        let stdin = shared(store, &handle)?.stdin;
        Ok(match &mut *stdin.lock().await {
            Some(pipe) => pipe.write_all(&data).await.map_err(cannot("write to", "the command")),
            None => Err(error(ErrorKind::Invalid, "The command's input is closed. Start it with pipe-stdin.")),
        })
    }

    async fn close_stdin(store: &Accessor<T, Self>, handle: Resource<ChildHandle>) -> wasmtime::Result<()> {
        shared(store, &handle)?.stdin.lock().await.take();
        Ok(())
    }
}
