//! Runs commands and the user's shells, each on a channel.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures::FutureExt;
use pinion_machine::{LocalShell, Shell, ShellLine};
use pinion_runtime::backend::{Backend, Command, Control, Output, Process};
use tokio::sync::mpsc;

use super::session::Session;
use super::uplink::{Outcome, reply};
use crate::channel::{Channel, Event, Sender, Signal, Stream, read_chunk};
use crate::protocol::{Fault, Start};

/// This is more than a pipe holds. What a command has left in the background could print for ever.
const MAX_CHUNKS_AT_EXIT: usize = 32;
const SHELL_POLL_INTERVAL: Duration = Duration::from_millis(100);

/// One of a command's output streams.
struct Pipe {
    output: Option<Output>,
    stream: Stream,
}

impl Pipe {
    async fn read(&mut self) -> Option<(Stream, Vec<u8>)> {
        let chunk = read_chunk(self.output.as_mut()?).await;
        self.output.take_if(|_| chunk.is_empty());
        Some((self.stream, chunk))
    }
}

impl Session {
    pub(super) async fn start(self: Arc<Self>, start: Start, is_attended: bool, channel: Channel) -> Outcome {
        self.user.is_present.store(is_attended, Ordering::Relaxed);
        let is_suspect = match &start {
            Start::Confined(Command { args, cwd, .. }) | Start::Unconfined(Command { args, cwd, .. }) => self
                .secrets
                .prepare_for_command(args.join(" ").as_bytes(), cwd.as_ref().unwrap_or(&self.config.workspace)),
            Start::Program(_) => false,
        };
        let Process { stdin, stdout, stderr, control } = match (start, &self.sealed) {
            (Start::Confined(_), Some(_)) if self.policy.mode().is_read_only() => {
                return Err(Fault::Failed("this container cannot keep a command from writing".into()));
            }
            (Start::Confined(command), Some(sealed)) => sealed.spawn(command).await?,
            (Start::Confined(command), None) => self.backend.spawn(command).await?,
            (Start::Unconfined(command), _) => self.unconfined.spawn(command).await?,
            (Start::Program(program), _) => {
                self.programs.start(program, &self.config, self.variables.clone()).await.map_err(Fault::Failed)?
            }
        };
        let (Channel { sender, mut receiver, signals }, (progress, events)) = (channel, mpsc::unbounded_channel());
        let pipes = [Pipe { output: stdout, stream: Stream::Main }, Pipe { output: stderr, stream: Stream::Errors }];
        tokio::spawn(async move {
            let feeding = async {
                if let Some(stdin) = stdin {
                    receiver.copy_to(stdin).await;
                }
                while receiver.next().await.is_some() {}
                std::future::pending().await
            };
            let running = async {
                tokio::join!(supervise(control, signals, progress), self.forward(pipes, events, &sender, is_suspect));
            };
            tokio::select! {
                () = feeding => {}
                () = running => {}
            }
        });
        reply(&())
    }

    /// Sends the output, and each of `events` after the output that came before it.
    async fn forward(
        &self,
        [mut out, mut err]: [Pipe; 2],
        mut events: mpsc::UnboundedReceiver<Event>,
        sender: &Sender,
        is_suspect: bool,
    ) {
        let send = async |(stream, chunk): (Stream, Vec<u8>)| {
            self.secrets.prepare_for(&chunk, is_suspect);
            self.share_secrets();
            // A closed pipe would kill a server that the command has left running, so it is read on regardless.
            sender.send(stream, chunk).await;
        };
        loop {
            tokio::select! {
                Some(read) = out.read() => send(read).await,
                Some(read) = err.read() => send(read).await,
                Some(event) = events.recv() => {
                    for pipe in [&mut out, &mut err] {
                        for _ in 0..MAX_CHUNKS_AT_EXIT {
                            let Some(read) = tokio::task::unconstrained(pipe.read()).now_or_never().flatten() else { break };
                            send(read).await;
                        }
                    }
                    self.tell_news();
                    sender.tell(event);
                }
                else => return,
            }
        }
    }
}

async fn supervise(
    mut control: Box<dyn Control>,
    mut signals: mpsc::Receiver<Signal>,
    events: mpsc::UnboundedSender<Event>,
) {
    let mut has_exited = false;
    loop {
        let next = async {
            if has_exited {
                return control.finished().map(|()| Event::Finished).await;
            }
            Event::Exited(control.wait().await)
        };
        tokio::select! {
            event = next => {
                _ = events.send(event);
                if std::mem::replace(&mut has_exited, true) {
                    return;
                }
            }
            signal = signals.recv() => match signal {
                Some(Signal::Terminate) => control.terminate(),
                Some(Signal::Kill) => control.kill(),
                _ => return,
            },
        }
    }
}

/// Starts one of the user's shells. The future serves it until it is finished or its channel closes.
pub(super) fn start_shell(line: ShellLine, channel: Channel) -> io::Result<impl Future<Output = ()>> {
    let (mut shell, Channel { sender, mut receiver, mut signals }) = (LocalShell::start(line)?, channel);
    Ok(async move {
        let (mut known, mut ticks) = (shell.state(), tokio::time::interval(SHELL_POLL_INTERVAL));
        sender.tell(Event::Shell(known));
        while !known.is_finished {
            tokio::select! {
                output = shell.next() => if !output.is_empty() {
                    sender.send(Stream::Main, output).await;
                },
                Some(Event::Data(_, keys)) = receiver.next() => shell.type_in(&keys).await,
                signal = signals.recv() => match signal {
                    Some(Signal::Resize(size)) => shell.resize(size),
                    Some(Signal::Redraw) => shell.redraw(),
                    _ => break,
                },
                _ = ticks.tick() => {}
            }
            if std::mem::replace(&mut known, shell.state()) != known {
                sender.tell(Event::Shell(known));
            }
        }
        shell.stop().await;
    })
}
