//! The `process` import: commands, started by the session's backend.

use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::{Mutex, Notify, mpsc};
use wasmtime::component::{Accessor, Resource};

use super::fs::{blocking, cannot};
use super::{Answer, Host, caller, error, escalation, hold, shared, wait};
use crate::backend::{self, Backend, Input, Output, Process};
use crate::bindings::wit::process::{self, Command, Event, Opening};
use crate::bindings::wit::types::{Error, ErrorKind};
use crate::instance::Instance;

/// A full pipe's worth.
const CHUNK_BYTES: usize = 64 << 10;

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
        hold(store, async { launch(caller.backend(), granted(store, command).await?).await.map(handle) }.await)
    }

    async fn widen_sandbox(store: &Accessor<T, Self>, opening: Opening) -> Answer<()> {
        Ok(escalation::open(store, opening).await)
    }

    async fn spawn_unconfined(store: &Accessor<T, Self>, command: Command) -> Answer<Resource<ChildHandle>> {
        hold(store, escalation::run_unconfined(store, command).await.map(handle))
    }
}

/// The command as a backend takes it, if the plugin may run it.
pub(super) async fn granted<T>(store: &Accessor<T, Host>, command: Command) -> Result<backend::Command, Error> {
    let (caller, Command { program, args, env, cwd, pipe_stdin, merge_stderr }) = (caller(store), command);
    caller.grants().process(&program, !env.is_empty())?;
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

pub(super) fn handle(mut child: Process) -> ChildHandle {
    let (sender, events) = mpsc::channel(4);
    let stdin = Arc::new(Mutex::new(child.stdin.take()));
    let handle = ChildHandle { events: Arc::new(Mutex::new(events)), stdin, orders: Arc::default() };
    tokio::spawn(relay(child, sender, handle.orders.clone()));
    handle
}

/// Passes on a command's output and exit. It reads on after the guest has gone, because a closed
/// pipe would kill a server that the command left in the background.
async fn relay(child: Process, events: mpsc::Sender<Event>, orders: Arc<Orders>) {
    let Process { mut stdout, mut stderr, control: mut child, .. } = child;
    let (mut waiting, mut exited) = (None, false);
    while waiting.is_some() || !exited || stdout.is_some() || stderr.is_some() {
        tokio::select! {
            () = orders.terminate.notified() => child.terminate(),
            () = orders.kill.notified() => child.kill(),
            () = events.closed(), if !exited => return,
            room = events.reserve(), if waiting.is_some() => {
                room.into_iter().zip(waiting.take()).for_each(|(room, event)| room.send(event));
            }
            data = read(&mut stdout), if waiting.is_none() => waiting = data.map(Event::Stdout),
            data = read(&mut stderr), if waiting.is_none() => waiting = data.map(Event::Stderr),
            code = child.wait(), if waiting.is_none() && !exited => (waiting, exited) = (Some(Event::Exited(code)), true),
        }
    }
}

/// Closes the pipe at its end, and waits for ever on a closed one.
pub(super) async fn read(pipe: &mut Option<Output>) -> Option<Vec<u8>> {
    let Some(open) = pipe else { return std::future::pending().await };
    let mut data = Vec::with_capacity(CHUNK_BYTES);
    if let Ok(0) | Err(_) = open.read_buf(&mut data).await {
        *pipe = None;
        return None;
    }
    Some(data)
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
