//! The user's own shell on a pseudo-terminal, outside the sandbox.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use pinion_agent::async_trait;
use pty_process::{Command, Pty, Size};
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use rustix::termios::{LocalModes, tcgetattr, tcgetpgrp};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Child;
use tokio::time::{Instant, sleep, timeout};

/// Starts the shell, or else `sh`. A shell's exit hangs up its terminal, which must not end what it has started with `&`.
const LAUNCHER: &str = r#"trap '' HUP; shell=$(command -v "$0") || shell=sh; exec "$shell" -c "$1""#;
/// The transcript pages the output, and the model is to see all of it.
const PAGERS: [&str; 5] = ["PAGER", "GIT_PAGER", "GH_PAGER", "MANPAGER", "SYSTEMD_PAGER"];
const GRACE_PERIOD: Duration = Duration::from_secs(2);
const POLL_INTERVAL: Duration = Duration::from_millis(20);
const READ_BYTES: usize = 64 << 10;

/// A command line that the user has typed.
#[derive(Serialize, Deserialize)]
pub struct ShellLine {
    shell: String,
    script: String,
    folder: PathBuf,
    size: (u16, u16),
    terminal_type: Option<String>,
}

impl ShellLine {
    /// `settings` are the user's own. A project must not choose what runs outside the sandbox.
    pub fn new(line: &str, settings: &Value, folder: &Path, size: (u16, u16)) -> Self {
        let setting = |key: &str| settings[key].as_str().filter(|value| !value.is_empty());
        let script = setting("shellCommandPrefix").map_or(line.into(), |prefix| format!("{prefix}\n{line}"));
        let (shell, terminal_type) = (setting("shellPath").unwrap_or("bash").into(), std::env::var("TERM").ok());
        Self { shell, script, folder: folder.into(), size, terminal_type }
    }
}

/// How far a shell has got.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct ShellState {
    /// The shell's exit code, once it has exited.
    pub exit_code: Option<i32>,
    /// Whether the shell's own output must have been read, even if something that it started keeps printing.
    pub exited_long_ago: bool,
    /// Whether none of its processes is left, and all of its output is read.
    pub is_finished: bool,
    /// Whether the program has turned off line editing or echo, as editors and password prompts do.
    pub reads_keys: bool,
}

/// A running shell. Dropping it asks its processes to end.
#[async_trait]
pub trait Shell: Send {
    /// Waits for output. That is empty when the state may have changed. Nothing is lost if the future is dropped.
    async fn next(&mut self) -> Vec<u8>;

    /// How far it has got.
    fn state(&mut self) -> ShellState;

    /// Types keys. They are dropped if the program reads none and its queue is full.
    async fn type_in(&mut self, keys: &[u8]);

    /// Sets the columns and the rows.
    fn resize(&mut self, size: (u16, u16));

    /// Makes a full-screen program draw its screen again.
    fn redraw(&self);

    /// Ends what is left of it, with SIGKILL if SIGTERM is not enough.
    async fn stop(&mut self);
}

/// A shell on this machine.
pub struct LocalShell {
    terminal: Pty,
    /// Whether any process still has the terminal open.
    is_open: bool,
    size: (u16, u16),
    child: Child,
    /// The process group, until it is known to be empty. After that its id could be another's.
    group: Option<Pid>,
    exit: Option<(i32, Instant)>,
}

impl LocalShell {
    /// Starts the shell.
    pub fn start(ShellLine { shell, script, folder, size, terminal_type }: ShellLine) -> io::Result<Self> {
        let failed = |cause| io::Error::other(format!("Cannot start the shell: {cause}"));
        let shell = pinion_files::expand_home(&shell, std::env::home_dir().as_deref()).unwrap_or_else(|| shell.into());
        let (terminal, theirs) = pty_process::open().map_err(failed)?;
        terminal.resize(Size::new(size.1, size.0)).map_err(failed)?;
        let command = Command::new("sh").args(["-c", LAUNCHER]).arg(shell).arg(script).current_dir(folder);
        let command = command.envs(PAGERS.map(|name| (name, "cat"))).envs(terminal_type.map(|name| ("TERM", name)));
        let child = command.spawn(theirs).map_err(failed)?;
        let group = child.id().and_then(|id| Pid::from_raw(id as i32));
        Ok(Self { terminal, is_open: true, size, child, group, exit: None })
    }

    fn signal(&self, signal: Signal) {
        self.group.iter().for_each(|group| _ = kill_process_group(*group, signal));
    }
}

#[async_trait]
impl Shell for LocalShell {
    async fn next(&mut self) -> Vec<u8> {
        let mut output = Vec::with_capacity(READ_BYTES);
        tokio::select! {
            read = self.terminal.read_buf(&mut output), if self.is_open => self.is_open = matches!(read, Ok(1..)),
            status = self.child.wait(), if self.exit.is_none() => {
                let code = status.ok().and_then(|status| status.code().or(status.signal().map(|signal| 128 + signal)));
                self.exit = Some((code.unwrap_or(1), Instant::now()));
            }
            else => std::future::pending().await,
        }
        output
    }

    fn state(&mut self) -> ShellState {
        self.group.take_if(|group| self.exit.is_some() && test_kill_process_group(*group).is_err());
        let exited_long_ago = self.exit.is_some_and(|(_, at)| at.elapsed() > GRACE_PERIOD / 4);
        let modes = tcgetattr(&self.terminal).map(|modes| modes.local_modes);
        ShellState {
            exit_code: self.exit.map(|(code, _)| code),
            exited_long_ago,
            is_finished: self.group.is_none() && (!self.is_open || exited_long_ago),
            reads_keys: modes.is_ok_and(|modes| !modes.contains(LocalModes::ICANON | LocalModes::ECHO)),
        }
    }

    async fn type_in(&mut self, keys: &[u8]) {
        _ = timeout(GRACE_PERIOD, self.terminal.write_all(keys)).await;
    }

    fn resize(&mut self, size: (u16, u16)) {
        if std::mem::replace(&mut self.size, size) != size {
            _ = self.terminal.resize(Size::new(size.1, size.0));
        }
    }

    fn redraw(&self) {
        _ = tcgetpgrp(&self.terminal).and_then(|group| kill_process_group(group, Signal::WINCH));
    }

    async fn stop(&mut self) {
        let deadline = Instant::now() + GRACE_PERIOD;
        self.signal(Signal::TERM);
        while let Some(group) = self.group.filter(|_| Instant::now() < deadline) {
            sleep(POLL_INTERVAL).await;
            _ = self.child.try_wait();
            self.group.take_if(|_| test_kill_process_group(group).is_err());
        }
        self.signal(Signal::KILL);
        self.group = None;
    }
}

impl Drop for LocalShell {
    fn drop(&mut self) {
        self.signal(Signal::TERM);
    }
}
