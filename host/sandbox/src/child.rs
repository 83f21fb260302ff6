//! The host's handle on one command.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;

use rustix::net::{Shutdown, shutdown};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::net::unix::pipe::{Receiver, Sender};

use crate::activity::RunningCommand;
use crate::connection::{self, socket_pair};
use crate::wire::{self, Report};

/// What commands end with when their supervisor dies, since they are killed with it.
const KILLED: i32 = 128 + libc::SIGKILL;

/// A command, in a session and process group of its own.
///
/// Dropping it before the command exits kills it with all that it started. After that, what the command left in the
/// background runs until the [`Launcher`](crate::Launcher) is dropped. Output pipes that were not
/// taken are then read and thrown away, so that printing does not kill it.
pub struct Child {
    /// The command's input, if a pipe was asked for.
    pub stdin: Option<Sender>,
    /// The command's output.
    pub stdout: Option<Receiver>,
    /// The command's error output, or `None` when that is merged into `stdout`.
    pub stderr: Option<Receiver>,
    /// The link is taken when the handle is dropped.
    link: Option<Link>,
    /// The start of a report is kept here so that a cancelled `wait` loses nothing.
    partial_report: Vec<u8>,
    exit_code: Option<i32>,
}

struct Link {
    channel: BufReader<UnixStream>,
    _running: Arc<RunningCommand>,
}

impl std::fmt::Debug for Child {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Child").field("exit_code", &self.exit_code).finish_non_exhaustive()
    }
}

impl Child {
    /// Asks a supervisor to run a request. Returns `None` if it was gone, in which case nothing ran.
    pub(crate) async fn start(
        supervisor: &UnixStream,
        running: Arc<RunningCommand>,
        request: &[u8],
        pipe_stdin: bool,
        merge_stderr: bool,
    ) -> io::Result<Option<Child>> {
        let (channel, their_channel) = socket_pair()?;
        let (stdout, their_stdout) = output_pipe()?;
        let (stderr, their_stderr) = (!merge_stderr).then(output_pipe).transpose()?.unzip();
        let (stdin, their_stdin) = pipe_stdin.then(input_pipe).transpose()?.unzip();

        let mut descriptors = vec![&their_channel, &their_stdout, their_stderr.as_ref().unwrap_or(&their_stdout)];
        descriptors.extend(&their_stdin);
        let descriptors: Vec<_> = descriptors.into_iter().map(AsFd::as_fd).collect();
        if connection::send(supervisor, 0, &descriptors).await.is_err() {
            return Ok(None);
        }
        // Our copies would keep the end of each stream from showing.
        drop((their_channel, their_stdout, their_stderr, their_stdin));

        let mut channel = BufReader::new(channel);
        let is_sent = channel.write_all(request).await.is_ok();
        let link = Some(Link { channel, _running: running });
        let mut child =
            Child { stdin, stdout: Some(stdout), stderr, link, partial_report: Vec::new(), exit_code: None };
        if !is_sent || child.report().await.is_none() {
            return Ok(None);
        }
        match child.report().await {
            Some(Report::Failed { errno, message }) => {
                let kind = errno.map_or(io::ErrorKind::InvalidInput, |n| io::Error::from_raw_os_error(n).kind());
                Err(io::Error::new(kind, message))
            }
            // With no report the supervisor has died, which `wait` will show.
            _ => Ok(Some(child)),
        }
    }

    /// Waits for the exit code, or 128 plus the signal. It is cancel-safe, and can be called again.
    pub async fn wait(&mut self) -> i32 {
        if let Some(code) = self.exit_code {
            return code;
        }
        let code = match self.report().await {
            Some(Report::Exited(code)) => code,
            _ => KILLED,
        };
        *self.exit_code.insert(code)
    }

    /// Waits until no process of the command is left. It is cancel-safe.
    pub async fn finished(&mut self) {
        self.wait().await;
        while self.report().await.is_some() {}
    }

    /// Ends the command and all that it started, also after `setsid`, or what is left of them. They get SIGTERM, and
    /// SIGKILL two seconds later. After [`terminate`](Self::terminate), they get SIGKILL at once.
    pub fn kill(&self) {
        self.send(wire::KILL);
    }

    /// Asks the command's process group to end.
    pub fn terminate(&self) {
        self.send(wire::TERMINATE);
    }

    fn send(&self, byte: u8) {
        // This fails only if the supervisor is gone, and the commands with it.
        self.link.iter().for_each(|link| _ = rustix::net::send(link.channel.get_ref(), &[byte], wire::SEND_FLAGS));
    }

    async fn report(&mut self) -> Option<Report> {
        self.link.as_mut()?.channel.read_until(b'\n', &mut self.partial_report).await.ok()?;
        serde_json::from_slice(&std::mem::take(&mut self.partial_report)).ok()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        for mut pipe in [self.stdout.take(), self.stderr.take()].into_iter().flatten() {
            runtime.spawn(async move { tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await });
        }
        // The command counts as running until the other side closes too.
        if let Some(mut link) = self.link.take() {
            let _ = shutdown(link.channel.get_ref(), Shutdown::Write);
            runtime.spawn(async move {
                let _ = link.channel.read_to_end(&mut Vec::new()).await;
                drop(link);
            });
        }
    }
}

fn output_pipe() -> io::Result<(Receiver, OwnedFd)> {
    let (ours, theirs) = io::pipe()?;
    Ok((Receiver::from_owned_fd(ours.into())?, theirs.into()))
}

fn input_pipe() -> io::Result<(Sender, OwnedFd)> {
    let (theirs, ours) = io::pipe()?;
    Ok((Sender::from_owned_fd(ours.into())?, theirs.into()))
}
