//! The user's shell on a pseudo-terminal, and the real terminal while it is attached to that.

use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use pinion_widgets::Keyboard;
use pty_process::{Command, Pty, Size};
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use rustix::termios::{LocalModes, OptionalActions, Termios, tcgetattr, tcgetpgrp, tcsetattr};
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
/// Leaves the alternate screen, and turns off the modes of a program that is left while it runs.
const RESET: &str = "\x1b[?1047l\x1b[?1l\x1b>\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[<u\x1b[m\r\n";

pub struct Program {
    terminal: Pty,
    /// Whether any process still has the terminal open.
    is_open: bool,
    size: (u16, u16),
    child: Child,
    /// The process group, until it is known to be empty. After that its id could be another's.
    group: Option<Pid>,
    pub exit_code: Option<i32>,
    exited_at: Option<Instant>,
}

impl Program {
    /// `settings` are the user's own. A project must not choose what runs outside the sandbox.
    pub fn start(line: &str, settings: &Value, folder: &Path, size: (u16, u16)) -> Result<Self> {
        let setting = |key: &str| settings[key].as_str().filter(|value| !value.is_empty());
        let shell = setting("shellPath").unwrap_or("bash");
        let shell = pinion_files::expand_home(shell, std::env::home_dir().as_deref()).unwrap_or_else(|| shell.into());
        let script = setting("shellCommandPrefix").map_or(line.into(), |prefix| format!("{prefix}\n{line}"));
        let (terminal, theirs) = pty_process::open().context("Cannot open a pseudo-terminal")?;
        terminal.resize(Size::new(size.1, size.0))?;
        let command = Command::new("sh").args(["-c", LAUNCHER]).arg(shell).arg(script).current_dir(folder);
        let child = command.envs(PAGERS.map(|name| (name, "cat"))).spawn(theirs).context("Cannot start the shell")?;
        let group = child.id().and_then(|id| Pid::from_raw(id as i32));
        Ok(Self { terminal, is_open: true, size, child, group, exit_code: None, exited_at: None })
    }

    /// Waits for output, and returns its length. That is 0 when the shell exits or the output ends.
    pub async fn next(&mut self, buffer: &mut [u8]) -> usize {
        tokio::select! {
            read = self.terminal.read(buffer), if self.is_open => {
                self.is_open = matches!(read, Ok(1..));
                read.unwrap_or(0)
            }
            status = self.child.wait(), if self.exit_code.is_none() => {
                let code = status.ok().and_then(|status| status.code().or(status.signal().map(|signal| 128 + signal)));
                (self.exit_code, self.exited_at) = (Some(code.unwrap_or(1)), Some(Instant::now()));
                0
            }
            else => std::future::pending().await,
        }
    }

    /// Whether the shell's own output must have been read, even if something that it started keeps printing.
    pub fn exited_long_ago(&self) -> bool {
        self.exited_at.is_some_and(|at| at.elapsed() > GRACE_PERIOD / 4)
    }

    pub fn is_finished(&mut self) -> bool {
        self.group.take_if(|group| self.exit_code.is_some() && test_kill_process_group(*group).is_err());
        self.group.is_none() && (!self.is_open || self.exited_long_ago())
    }

    /// Whether the program has turned off line editing or echo, as editors and password prompts do.
    pub fn reads_keys(&self) -> bool {
        tcgetattr(&self.terminal).is_ok_and(|modes| !modes.local_modes.contains(LocalModes::ICANON | LocalModes::ECHO))
    }

    /// Keys are dropped if the program reads none and its queue is full.
    pub async fn type_in(&mut self, keys: &[u8]) {
        _ = timeout(GRACE_PERIOD, self.terminal.write_all(keys)).await;
    }

    pub fn resize(&mut self, size: (u16, u16)) {
        if std::mem::replace(&mut self.size, size) != size {
            _ = self.terminal.resize(Size::new(size.1, size.0));
        }
    }

    pub fn redraw(&self) {
        _ = tcgetpgrp(&self.terminal).and_then(|group| kill_process_group(group, Signal::WINCH));
    }

    fn signal(&self, signal: Signal) {
        self.group.iter().for_each(|group| _ = kill_process_group(*group, signal));
    }

    /// Ends what is left of it, with SIGKILL if SIGTERM is not enough.
    pub async fn stop(&mut self) {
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

impl Drop for Program {
    fn drop(&mut self) {
        self.signal(Signal::TERM);
    }
}

/// The real terminal in raw mode, which passes all keys and codes through.
pub struct Attachment {
    keyboard: Keyboard,
    before: Termios,
}

impl Attachment {
    pub fn new() -> io::Result<Self> {
        let (keyboard, before) = (Keyboard::new()?, tcgetattr(io::stdin())?);
        let mut raw = before.clone();
        raw.make_raw();
        tcsetattr(io::stdin(), OptionalActions::Now, &raw)?;
        Ok(Self { keyboard, before })
    }

    pub async fn typed(&mut self) -> io::Result<Vec<u8>> {
        self.keyboard.next_bytes().await
    }

    pub fn show(&self, output: &[u8]) {
        let mut stdout = io::stdout().lock();
        // The event loop notices a terminal that is gone.
        _ = stdout.write_all(output).and_then(|()| stdout.flush());
    }
}

impl Drop for Attachment {
    fn drop(&mut self) {
        self.show(RESET.as_bytes());
        _ = tcsetattr(io::stdin(), OptionalActions::Now, &self.before);
    }
}
