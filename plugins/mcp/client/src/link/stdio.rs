//! A server that is a program, with a message on each line of its input and output.

use std::future::pending;
use std::rc::Rc;

use pinion_sdk::concurrent::process::{Child, Event};
use pinion_sdk::concurrent::{endpoints, timeout};
use serde_json::Value;
use tokio::sync::{Mutex, mpsc};

use super::Link;
use super::inbound::{MAX_MESSAGE_BYTES, too_large};
use crate::fault::Fault;

/// The wait at each step of stopping. The official SDKs wait this long, so servers count on it to save their state.
const GRACE_MS: u64 = 2000;
/// The wait for a program's last output after its exit.
const DRAIN_MS: u64 = 500;

pub struct Pipes {
    child: Child,
    /// One writer takes the lines, so that a request which is given up leaves no half of one.
    lines: mpsc::Sender<Vec<u8>>,
    unsent: Mutex<mpsc::Receiver<Vec<u8>>>,
}

impl Pipes {
    pub async fn start(server: &str) -> Result<Self, Fault> {
        let (lines, unsent) = mpsc::channel(16);
        Ok(Self { child: endpoints::spawn(server.into()).await?, lines, unsent: unsent.into() })
    }

    pub async fn send(&self, message: &Value) -> Result<(), Fault> {
        _ = self.lines.send(format!("{message}\n").into()).await;
        Ok(())
    }

    /// Returns why it cannot go on.
    pub async fn pump(&self, link: &Rc<Link>) -> Fault {
        let writing = async {
            let mut unsent = self.unsent.lock().await;
            while let Some(line) = unsent.recv().await
                && self.child.write(line).await.is_ok()
            {}
            // Its exit says more than a broken pipe.
            pending().await
        };
        tokio::select! {
            biased;
            Ok(fault) | Err(fault) = self.read(link) => fault,
            never = writing => never,
        }
    }

    async fn read(&self, link: &Rc<Link>) -> Result<Fault, Fault> {
        let (mut line, mut exit_code) = (Vec::new(), None);
        loop {
            match self.child.next(exit_code.map(|_| DRAIN_MS)).await {
                Event::Stdout(bytes) => {
                    for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
                        line.extend(piece);
                        if line.len() > MAX_MESSAGE_BYTES {
                            return Err(too_large());
                        }
                        if piece.ends_with(b"\n") {
                            link.receive(&String::from_utf8_lossy(&std::mem::take(&mut line)));
                        }
                    }
                    link.inbound.admit(bytes.len()).await?;
                }
                Event::Stderr(bytes) => {
                    link.inbound.add_to_log(&bytes);
                    link.inbound.admit(0).await?;
                }
                Event::Exited(code) => exit_code = Some(code),
                Event::Finished | Event::Idle => break,
            }
        }
        link.receive(&String::from_utf8_lossy(&line));
        let log = Some(link.log()).filter(|log| !log.is_empty()).map(|log| format!(" Its last output:\n{log}"));
        Ok(Fault::Broken(format!("exited with code {}.{}", exit_code.unwrap_or_default(), log.unwrap_or_default())))
    }

    pub async fn stop(&self) {
        // A launcher such as npx can exit before the server that it started, which holds the pipes until it is done.
        let exit = async || while !matches!(self.child.next(None).await, Event::Finished) {};
        let at_end_of_input = async {
            self.child.close_stdin().await;
            exit().await;
        };
        if timeout(GRACE_MS, at_end_of_input).await.is_none() {
            self.child.terminate();
            timeout(GRACE_MS, exit()).await;
        }
        self.child.kill();
    }
}
