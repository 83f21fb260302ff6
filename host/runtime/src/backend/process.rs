//! A running command, wherever it runs.

use pinion_agent::async_trait;
use pinion_sandbox::{Command, Launcher};
use tokio::io::{AsyncRead, AsyncWrite};

/// A command's input.
pub type Input = Box<dyn AsyncWrite + Send + Unpin>;
/// One of a command's output streams.
pub type Output = Box<dyn AsyncRead + Send + Unpin>;

/// A running command.
pub struct Process {
    /// Its input, if a pipe was asked for.
    pub stdin: Option<Input>,
    /// The command's output.
    pub stdout: Option<Output>,
    /// Its error output, unless that is merged into `stdout`.
    pub stderr: Option<Output>,
    /// Dropping this before the command exits has to kill it.
    pub control: Box<dyn Control>,
}

/// Waits for a command, or ends it.
#[async_trait]
pub trait Control: Send {
    /// The exit code, or 128 plus the signal. Nothing may be lost if the future is dropped.
    async fn wait(&mut self) -> i32;

    /// Waits until nothing that the command started is left. Nothing may be lost if the future is dropped.
    async fn finished(&mut self) {
        self.wait().await;
    }

    /// Kills the command, with all that it started.
    fn kill(&mut self);

    /// Asks it to end. Where that cannot be done, it is killed.
    fn terminate(&mut self) {
        self.kill();
    }
}

macro_rules! process_from {
    ($child:ty) => {
        impl From<$child> for Process {
            fn from(mut child: $child) -> Self {
                Self {
                    stdin: child.stdin.take().map(|pipe| Box::new(pipe) as _),
                    stdout: child.stdout.take().map(|pipe| Box::new(pipe) as _),
                    stderr: child.stderr.take().map(|pipe| Box::new(pipe) as _),
                    control: Box::new(child),
                }
            }
        }
    };
}

process_from!(pinion_sandbox::Child);
process_from!(tokio::process::Child);

#[async_trait]
impl Control for pinion_sandbox::Child {
    async fn wait(&mut self) -> i32 {
        Self::wait(self).await
    }

    async fn finished(&mut self) {
        Self::finished(self).await;
    }

    fn kill(&mut self) {
        Self::kill(self);
    }

    fn terminate(&mut self) {
        Self::terminate(self);
    }
}

/// This serves a client such as `ssh`, which has to be started with `kill_on_drop`.
#[async_trait]
impl Control for tokio::process::Child {
    async fn wait(&mut self) -> i32 {
        use std::os::unix::process::ExitStatusExt;
        let status = Self::wait(self).await.ok();
        status.and_then(|status| status.code().or(status.signal().map(|signal| 128 + signal))).unwrap_or(1)
    }

    fn kill(&mut self) {
        _ = self.start_kill();
    }
}

impl Process {
    /// Starts a command that has a sandbox to itself. All that it starts ends with it.
    pub async fn in_own_sandbox(launcher: Launcher, command: Command) -> std::io::Result<Self> {
        let process = Self::from(launcher.spawn(command).await?);
        let control = Box::new(WithSandbox { control: process.control, is_terminated: false, _sandbox: launcher });
        Ok(Self { control, ..process })
    }
}

struct WithSandbox {
    control: Box<dyn Control>,
    is_terminated: bool,
    _sandbox: Launcher,
}

#[async_trait]
impl Control for WithSandbox {
    async fn wait(&mut self) -> i32 {
        let code = self.control.wait().await;
        // SIGTERM ends a launcher at once, while the server behind it may still be saving its state.
        if !self.is_terminated {
            self.control.kill();
        }
        code
    }

    fn kill(&mut self) {
        self.control.kill();
    }

    fn terminate(&mut self) {
        self.is_terminated = true;
        self.control.terminate();
    }
}
