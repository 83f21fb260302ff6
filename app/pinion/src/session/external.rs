//! A command that the caller runs itself, such as one that the user types at the terminal.
//!
//! The shell tool gets a backend that starts nothing, and reads what the caller feeds it. So the output is masked, cut
//! and saved like any other, and no plugin gains a way out of the sandbox.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pinion_agent::async_trait;
use pinion_runtime::backend::{self, Backend, Command, Control, Entry, Metadata, Process};
use pinion_secrets::CredentialFilter;
use tokio::io::{AsyncWriteExt, DuplexStream};
use tokio::sync::watch;

use super::AgentSession;

const PIPE_BYTES: usize = 64 << 10;
/// A caller that is silent this many times in a row has gone. One long wait would also run out during a suspension.
const MAX_SILENCES: usize = 12;
const SILENCE: Duration = Duration::from_secs(5);
const TERMINATED: i32 = 143;

/// How far a command that the caller runs has got.
#[derive(Clone, Copy, Debug, Default)]
pub struct ExternalStatus {
    /// The shell's exit code, once it has exited.
    pub exit_code: Option<i32>,
    /// Whether none of its processes is left.
    pub is_finished: bool,
}

/// The caller's end of a command that it runs itself.
pub struct ExternalFeed {
    output: tokio::sync::Mutex<Option<(DuplexStream, CredentialFilter)>>,
    status: watch::Sender<ExternalStatus>,
    /// This is true once the command may start. The channel closes when it has to stop.
    may_start: watch::Receiver<bool>,
}

impl ExternalFeed {
    /// Passes on whole lines of output. Returns whether the command is to run.
    ///
    /// The first call waits for the hooks, so make it with no output before starting the command. Call it at least once
    /// a minute after that.
    pub async fn send(&self, lines: String, status: ExternalStatus) -> bool {
        let mut output = self.output.lock().await;
        _ = self.may_start.clone().wait_for(|may_start| *may_start).await;
        if let Some((pipe, filter)) = &mut *output {
            _ = pipe.write_all(filter.mask(lines).as_bytes()).await;
        }
        output.take_if(|_| status.is_finished);
        self.status.send_replace(status);
        !status.is_finished && self.may_start.has_changed().is_ok()
    }
}

/// The session's end of a command that the caller runs itself. Dropping it tells the caller to stop.
pub struct ExternalCommand(Mutex<Option<(DuplexStream, FedControl)>>);

impl AgentSession {
    /// Makes both ends of a command that the caller runs itself. The second goes into a `ShellCommand`.
    pub fn external_command(&self) -> (ExternalFeed, ExternalCommand) {
        let ((ours, theirs), (status, statuses)) = (tokio::io::duplex(PIPE_BYTES), watch::channel(Default::default()));
        let ((wanted, may_start), filter) =
            (watch::channel(false), CredentialFilter::new(self.lane.host.secrets.clone()));
        let control = FedControl { statuses, wanted: Some(wanted), silences: 0 };
        let feed = ExternalFeed { output: Some((ours, filter)).into(), status, may_start };
        (feed, ExternalCommand(Some((theirs, control)).into()))
    }
}

struct FedControl {
    statuses: watch::Receiver<ExternalStatus>,
    wanted: Option<watch::Sender<bool>>,
    silences: usize,
}

impl FedControl {
    async fn until(&mut self, is_reached: fn(ExternalStatus) -> bool) {
        while !is_reached(*self.statuses.borrow_and_update()) && self.wanted.is_some() && self.silences < MAX_SILENCES {
            match tokio::time::timeout(SILENCE, self.statuses.changed()).await {
                Ok(Ok(())) => self.silences = 0,
                Ok(Err(_)) => return,
                Err(_) => self.silences += 1,
            }
        }
    }
}

#[async_trait]
impl Control for FedControl {
    async fn wait(&mut self) -> i32 {
        self.until(|status| status.exit_code.is_some()).await;
        self.statuses.borrow().exit_code.unwrap_or(TERMINATED)
    }

    async fn finished(&mut self) {
        self.until(|status| status.is_finished).await;
    }

    fn kill(&mut self) {
        self.wanted = None;
    }
}

pub(super) struct ExternalBackend {
    pub command: Arc<ExternalCommand>,
    pub files: Arc<dyn Backend>,
    /// The agent can read temporary files, so a command that is hidden from the model leaves none.
    pub is_private: bool,
}

#[async_trait]
impl Backend for ExternalBackend {
    async fn spawn(&self, _: Command) -> io::Result<Process> {
        let (output, control) = self.command.0.lock().unwrap().take().ok_or(io::ErrorKind::AlreadyExists)?;
        control.wanted.iter().for_each(|wanted| _ = wanted.send_replace(true));
        Ok(Process { stdin: None, stdout: Some(Box::new(output)), stderr: None, control: Box::new(control) })
    }

    fn create_temp(&self, suffix: &str) -> backend::Result<(PathBuf, Box<dyn Write + Send>)> {
        match self.is_private {
            true => Err(backend::Error::Refused("The output of a `!!` command is not saved to a file.".into())),
            false => self.files.create_temp(suffix),
        }
    }

    fn workspace(&self) -> &Path {
        self.files.workspace()
    }

    fn temp_dir(&self) -> &Path {
        self.files.temp_dir()
    }

    fn resolve(&self, path: &str) -> io::Result<PathBuf> {
        self.files.resolve(path)
    }

    fn stat(&self, _: &Path) -> backend::Result<Metadata> {
        unsupported()
    }

    fn open(&self, _: &Path) -> backend::Result<Box<dyn Read + Send>> {
        unsupported()
    }

    fn write(&self, _: &Path, _: &[u8]) -> backend::Result<()> {
        unsupported()
    }

    fn read_dir(&self, _: &Path) -> backend::Result<Vec<Entry>> {
        unsupported()
    }
}

fn unsupported<T>() -> backend::Result<T> {
    Err(io::Error::from(io::ErrorKind::Unsupported).into())
}
