//! A command on the other machine, as a backend returns one.

use std::sync::Arc;

use pinion_agent::async_trait;
use pinion_runtime::backend::{Control, Input, Output, Process};
use tokio::io::{AsyncWriteExt, DuplexStream, duplex};
use tokio::sync::watch;

use super::connection::{Connection, RUNTIME};
use crate::channel::{CHUNK_BYTES, Channel, Event, Receiver, Sender, Signal};

/// This is what ssh exits with when its connection fails.
pub(super) const LOST: i32 = 255;

/// The streams that a command has.
#[derive(Clone, Copy)]
pub(super) struct Pipes {
    pub has_stdin: bool,
    pub has_stderr: bool,
}

/// Makes a process of the channel on which a command has started. `on_exit` is called before anything learns of its exit.
pub(super) fn follow(
    connection: Arc<Connection>,
    Channel { sender, receiver, .. }: Channel,
    Pipes { has_stdin, has_stderr }: Pipes,
    on_exit: impl Fn() + Send + 'static,
) -> Process {
    let ((out, stdout), (err, stderr)) = (duplex(CHUNK_BYTES), duplex(CHUNK_BYTES));
    let stdin = has_stdin.then(|| {
        let ((stdin, input), sender) = (duplex(CHUNK_BYTES), sender.clone());
        RUNTIME.spawn(async move { sender.copy_from(input).await });
        Box::new(stdin) as Input
    });
    let (exited, exit_code) = watch::channel(None);
    RUNTIME.spawn(receive(connection, receiver, [Some(out), has_stderr.then_some(err)], exited, on_exit));
    let (stdout, stderr) = (Some(Box::new(stdout) as Output), has_stderr.then(|| Box::new(stderr) as Output));
    Process { stdin, stdout, stderr, control: Box::new(RemoteControl { sender, exit_code }) }
}

/// Dropping `exited` says that no process of the command is left.
async fn receive(
    connection: Arc<Connection>,
    mut receiver: Receiver,
    mut pipes: [Option<DuplexStream>; 2],
    exited: watch::Sender<Option<i32>>,
    on_exit: impl Fn(),
) {
    let mut exited = Some(exited);
    while let Some(event) = receiver.next().await {
        match event {
            Event::Data(stream, data) if let Some(pipe) = &mut pipes[stream as usize] => {
                _ = pipe.write_all(&data).await
            }
            Event::End(stream) => pipes[stream as usize] = None,
            Event::Exited(code) => {
                on_exit();
                exited.iter().for_each(|exited| _ = exited.send_replace(Some(code)));
            }
            Event::Finished => exited = None,
            _ => {}
        }
    }
    let is_cut_short = connection.is_gone() && exited.as_ref().is_some_and(|exited| exited.borrow().is_none());
    if let Some(pipe) = pipes.iter_mut().flatten().last().filter(|_| is_cut_short) {
        let note = format!("\n[It is unknown how far this command got, because {}.]\n", connection.unreachable());
        _ = pipe.write_all(note.as_bytes()).await;
    }
}

struct RemoteControl {
    sender: Arc<Sender>,
    exit_code: watch::Receiver<Option<i32>>,
}

#[async_trait]
impl Control for RemoteControl {
    async fn wait(&mut self) -> i32 {
        self.exit_code.wait_for(Option::is_some).await.ok().and_then(|code| *code).unwrap_or(LOST)
    }

    async fn finished(&mut self) {
        while self.exit_code.changed().await.is_ok() {}
    }

    fn kill(&mut self) {
        self.sender.tell(Event::Signal(Signal::Kill));
    }

    fn terminate(&mut self) {
        self.sender.tell(Event::Signal(Signal::Terminate));
    }
}

impl Drop for RemoteControl {
    fn drop(&mut self) {
        self.sender.tell(Event::Signal(Signal::Release));
    }
}
