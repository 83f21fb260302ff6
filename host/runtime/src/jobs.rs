//! Commands that outlive the call that started them, with the end of their output.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::{Notify, watch};
use tokio_util::task::AbortOnDropHandle;

use crate::backend::Control;
use crate::bindings::wit::jobs::Output;
use crate::pipe::Pipe;

const MAX_KEPT_BYTES: usize = 1 << 20;
const MAX_LABEL_BYTES: usize = 500;
/// This gives a command's last output time to arrive after its exit, and a waiting `read` time to show that exit.
const EXIT_DELAY: Duration = Duration::from_millis(50);
/// SIGKILL follows SIGTERM after two seconds.
const STOP_TIMEOUT: Duration = Duration::from_secs(5);

/// A session's jobs. Dropping it ends them.
#[derive(Default)]
pub struct Jobs {
    table: Mutex<Vec<(Arc<Job>, AbortOnDropHandle<()>)>>,
    last_id: AtomicU64,
    pub(crate) starting: tokio::sync::Mutex<()>,
    /// Each command that a tool call is waiting for holds a receiver.
    pub(crate) foreground: watch::Sender<()>,
    /// Is notified when a job starts or ends.
    pub changed: Arc<Notify>,
}

impl Jobs {
    /// All jobs, the oldest first. What a command left behind is listed only while it runs.
    pub fn list(&self) -> Vec<Arc<Job>> {
        let mut table = self.table.lock().unwrap();
        table.retain(|(job, _)| job.owner != JobOwner::Leftover || job.is_running());
        table.iter().map(|(job, _)| job.clone()).collect()
    }

    /// How many have a process alive.
    pub fn running(&self) -> usize {
        self.list().iter().filter(|job| job.is_running()).count()
    }

    /// How many commands the running tool calls are waiting for.
    pub fn in_foreground(&self) -> usize {
        self.foreground.receiver_count()
    }

    /// Makes jobs of those commands, which ends their calls. Returns how many there were.
    pub fn move_to_background(&self) -> usize {
        let count = self.in_foreground();
        self.foreground.send_replace(());
        count
    }

    /// Kills a job with all that it started, forgets it, and returns its unread output.
    pub async fn stop(&self, job: &Job) -> Output {
        job.output.lock().unwrap().exit_is_known = true;
        job.kill.notify_one();
        tokio::time::sleep(EXIT_DELAY * 2).await;
        _ = tokio::time::timeout(STOP_TIMEOUT, job.has_ended.subscribe().wait_for(|has_ended| *has_ended)).await;
        self.forget(job);
        job.take(Duration::ZERO).await
    }

    pub(crate) fn forget(&self, job: &Job) {
        self.table.lock().unwrap().retain(|(other, _)| other.id != job.id);
    }

    /// Adds a job, and follows its command. One with no name gets `bg` and its id.
    pub(crate) fn add(&self, mut job: Job, command: Running, on_exit: ExitHandler) -> Arc<Job> {
        job.id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        job.name = if job.name.is_empty() { format!("bg{}", job.id) } else { job.name };
        let job = Arc::new(job);
        let task = tokio::spawn(follow(command, job.clone(), self.changed.clone(), on_exit));
        self.table.lock().unwrap().push((job.clone(), AbortOnDropHandle::new(task)));
        self.changed.notify_one();
        job
    }
}

/// Where a job comes from, which decides who can see it besides the user.
#[derive(Clone, Debug, PartialEq)]
pub enum JobOwner {
    /// This plugin has started it.
    Plugin(String),
    /// The user has moved a command of the model's to the background. Any plugin that may run every program sees it.
    Model,
    /// The user has moved a command of their own to the background.
    User,
    /// A command has exited, and left processes running.
    Leftover,
}

/// One command in the background.
pub struct Job {
    /// A number that no other job of the session has.
    pub id: u64,
    /// Where it comes from.
    pub owner: JobOwner,
    /// What the model calls it.
    pub name: String,
    /// The start of its command line.
    pub label: String,
    /// When its command started.
    pub started: Instant,
    output: Mutex<Buffer>,
    exit_code: watch::Sender<Option<i32>>,
    has_ended: watch::Sender<bool>,
    kill: Notify,
}

#[derive(Default)]
struct Buffer {
    data: VecDeque<u8>,
    /// How many bytes have come since the last read. The buffer may have lost the first of them.
    unread: u64,
    exit_is_known: bool,
}

impl Job {
    pub(crate) fn new(owner: JobOwner, name: String, label: &str) -> Self {
        let (label, started) = (label[..label.floor_char_boundary(MAX_LABEL_BYTES)].into(), Instant::now());
        let (output, exit_code, has_ended, kill) = Default::default();
        Self { id: 0, owner, name, label, started, output, exit_code, has_ended, kill }
    }

    /// Whether any of its processes is alive, which can be so after its command has exited.
    pub fn is_running(&self) -> bool {
        !*self.has_ended.borrow()
    }

    /// Its command's exit code, once it has exited.
    pub fn exit_code(&self) -> Option<i32> {
        *self.exit_code.borrow()
    }

    /// The last bytes of its output. They stay unread for the model.
    pub fn tail(&self, most: usize) -> Vec<u8> {
        let data = &self.output.lock().unwrap().data;
        data.range(data.len().saturating_sub(most)..).copied().collect()
    }

    pub(crate) fn keep(&self, data: &[u8]) {
        let mut output = self.output.lock().unwrap();
        output.data.extend(data);
        let excess = output.data.len().saturating_sub(MAX_KEPT_BYTES);
        output.data.drain(..excess);
        output.unread += data.len() as u64;
    }

    pub(crate) async fn take(&self, timeout: Duration) -> Output {
        _ = tokio::time::timeout(timeout, self.exit_code.subscribe().wait_for(Option::is_some)).await;
        let (exit_code, mut output) = (self.exit_code(), self.output.lock().unwrap());
        output.exit_is_known |= exit_code.is_some();
        let unread = std::mem::take(&mut output.unread);
        let data: Vec<_> = output.data.range(output.data.len().saturating_sub(unread as usize)..).copied().collect();
        Output { dropped: unread - data.len() as u64, data, exit_code }
    }
}

/// A command with its stdout and stderr.
pub(crate) type Running = (Box<dyn Control>, [Pipe; 2]);
/// Takes a job's name and exit code, unless a plugin has already read that code.
pub(crate) type ExitHandler = Box<dyn Fn(&str, i32) + Send>;

/// It goes on after the exit, so that what the command left behind can still print and be stopped.
async fn follow((mut child, [mut out, mut err]): Running, job: Arc<Job>, changed: Arc<Notify>, on_exit: ExitHandler) {
    let (mut exited, mut is_reported) = (None, false);
    loop {
        let due = exited.map(|(_, time)| time).unwrap_or_else(tokio::time::Instant::now);
        let ending = async {
            if is_reported {
                child.finished().await;
            }
            child.wait().await
        };
        tokio::select! {
            () = job.kill.notified() => child.kill(),
            data = out.read() => data.iter().for_each(|data| job.keep(data)),
            data = err.read() => data.iter().for_each(|data| job.keep(data)),
            code = ending, if job.is_running() && (exited.is_none() || is_reported) => {
                exited = Some((code, tokio::time::Instant::now() + EXIT_DELAY));
                [&mut out, &mut err].into_iter().for_each(Pipe::note_exit);
                job.has_ended.send_replace(is_reported);
                changed.notify_one();
            }
            () = tokio::time::sleep_until(due), if exited.is_some() && !is_reported => {
                let (code, _) = exited.expect("the guard checked it");
                job.exit_code.send_replace(Some(code));
                tokio::time::sleep(EXIT_DELAY).await;
                is_reported = true;
                if !job.output.lock().unwrap().exit_is_known {
                    on_exit(&job.name, code);
                }
            }
        }
    }
}
