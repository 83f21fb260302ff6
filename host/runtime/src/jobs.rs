//! Commands that outlive the call that started them, with the output that has not been read yet.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{Notify, watch};
use tokio_util::task::AbortOnDropHandle;

use crate::backend::Control;
use crate::bindings::wit::jobs::Output;
use crate::pipe::Pipe;

const MAX_UNREAD_BYTES: usize = 1 << 20;
/// This gives a command's last output time to arrive after its exit, and a waiting `read` time to show that exit.
const EXIT_DELAY: Duration = Duration::from_millis(50);

/// A session's jobs, by plugin and name. Dropping it ends them.
#[derive(Default)]
pub struct Jobs(pub(crate) Mutex<BTreeMap<(String, String), Job>>);

impl Jobs {
    /// How many have not exited.
    pub fn running(&self) -> usize {
        self.0.lock().unwrap().values().filter(|job| job.state.exit_code.borrow().is_none()).count()
    }
}

pub(crate) struct Job {
    pub label: String,
    pub state: Arc<State>,
    pub _task: AbortOnDropHandle<()>,
}

#[derive(Default)]
pub(crate) struct State {
    unread: Mutex<Buffer>,
    pub exit_code: watch::Sender<Option<i32>>,
    kill: Notify,
}

#[derive(Default)]
struct Buffer {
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

    /// Kills the command, with all that it left behind, and returns its last output.
    pub async fn stop(&self) -> Output {
        self.unread.lock().unwrap().exit_is_known = true;
        self.kill.notify_one();
        tokio::time::sleep(EXIT_DELAY * 2).await;
        self.take(Duration::MAX).await
    }

    pub async fn take(&self, timeout: Duration) -> Output {
        _ = tokio::time::timeout(timeout, self.exit_code.subscribe().wait_for(Option::is_some)).await;
        let (exit_code, mut unread) = (*self.exit_code.borrow(), self.unread.lock().unwrap());
        unread.exit_is_known |= exit_code.is_some();
        let data = std::mem::take(&mut unread.data).into();
        Output { data, dropped: std::mem::take(&mut unread.dropped), exit_code }
    }
}

/// It goes on after the exit, so that what the command left behind can still print and be stopped.
pub(crate) async fn follow(mut child: Box<dyn Control>, mut output: Pipe, state: Arc<State>, on_exit: impl Fn(i32)) {
    let (mut exited, mut is_reported) = (None, false);
    loop {
        let due = exited.map(|(_, time)| time).unwrap_or_else(tokio::time::Instant::now);
        tokio::select! {
            () = state.kill.notified() => child.kill(),
            data = output.read() => data.into_iter().for_each(|data| state.keep(data)),
            code = child.wait(), if exited.is_none() => {
                exited = Some((code, tokio::time::Instant::now() + EXIT_DELAY));
                output.note_exit();
            }
            () = tokio::time::sleep_until(due), if exited.is_some() && !is_reported => {
                let (code, _) = exited.expect("the guard checked it");
                state.exit_code.send_replace(Some(code));
                tokio::time::sleep(EXIT_DELAY).await;
                is_reported = true;
                if !state.unread.lock().unwrap().exit_is_known {
                    on_exit(code);
                }
            }
        }
    }
}
