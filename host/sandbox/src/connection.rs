//! The host's handle on a sandbox, and its sockets to the supervisors there.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{self, Stdio};
use std::sync::Mutex;

use rustix::net::{Shutdown, shutdown};
use serde::Serialize;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Interest};
use tokio::net::UnixStream;
use tokio::task::{AbortHandle, JoinSet};

use crate::error::Context;
use crate::wire::{self, InitRequest, SandboxSetup, Setup, StartResult};

/// The executable may need these to load. Nothing else of the host's environment is passed on.
const LOADER_VARIABLES: [&str; 3] = ["LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH"];

/// A running sandbox. Dropping the handle ends every command in it.
pub(crate) struct Sandbox {
    control: UnixStream,
    process: Option<process::Child>,
    /// What the host does for the sandbox, such as serving the proxy.
    tasks: Mutex<JoinSet<()>>,
}

impl Sandbox {
    /// Starts a sandbox. Also returns the descriptor on which the kernel asks about system calls, if it does.
    pub async fn open(setup: &SandboxSetup) -> io::Result<(Sandbox, Option<OwnedFd>)> {
        let (control, theirs) = socket_pair()?;
        // This name still leads to the running program after an upgrade has replaced its file.
        let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
        let process = process::Command::new(program)
            .arg0("pinion-sandbox")
            .env_clear()
            .envs(LOADER_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?))))
            .env(wire::SUPERVISOR_VARIABLE, "1")
            .current_dir("/")
            .stdin(theirs)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .context("cannot start the supervisor")?;
        let mut sandbox = Sandbox { control, process: Some(process), tasks: Mutex::default() };
        let (_, calls) = handshake(&mut sandbox.control, setup).await?;
        Ok((sandbox, calls))
    }

    /// Starts a supervisor and waits until it is confined. Returns its socket, and what it could not enforce.
    /// Closing the socket leaves its commands running.
    pub async fn supervise(&self, setup: &Setup) -> io::Result<(UnixStream, Vec<String>)> {
        let mut control = self.request(InitRequest::Supervisor).await?;
        let (warnings, _) = handshake(&mut control, setup).await?;
        Ok((control, warnings))
    }

    /// A new socket in the sandbox's network.
    #[cfg(target_os = "linux")]
    pub async fn socket(&self, kind: InitRequest) -> io::Result<OwnedFd> {
        let answer = self.request(kind).await?;
        receive(&answer).await?.ok_or_else(|| io::ErrorKind::Unsupported.into())
    }

    async fn request(&self, request: InitRequest) -> io::Result<UnixStream> {
        let (ours, theirs) = socket_pair()?;
        send(&self.control, request as u8, &[theirs.as_fd()]).await.map(|()| ours)
    }

    /// Runs `task` until the sandbox ends.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) -> AbortHandle {
        let mut tasks = self.tasks.lock().unwrap();
        while tasks.try_join_next().is_some() {}
        tasks.spawn(task)
    }

    /// Whether the sandbox is still there. It sends nothing after its start, so a read can only see the end.
    pub fn is_open(&self) -> bool {
        rustix::io::read(&self.control, &mut [0]) == Err(rustix::io::Errno::AGAIN)
    }

    pub fn stop(&self) {
        // Closing would go unnoticed while a fork of this process holds a copy.
        let _ = shutdown(&self.control, Shutdown::Both);
        self.tasks.lock().unwrap().abort_all();
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.stop();
        if let Some(mut process) = self.process.take() {
            // Collects the zombie without making the caller wait for the clean-up.
            let _ = std::thread::Builder::new().spawn(move || process.wait());
        }
    }
}

pub(crate) async fn send(socket: &UnixStream, byte: u8, descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
    socket.async_io(Interest::WRITABLE, || wire::send(socket, byte, descriptors)).await
}

async fn receive(socket: &UnixStream) -> io::Result<Option<OwnedFd>> {
    let received = socket.async_io(Interest::READABLE, || wire::receive(socket)).await?;
    Ok(received.and_then(|(_, descriptors)| descriptors.into_iter().next()))
}

/// Sends a process its set-up, and returns the warnings and the descriptor that it answers with.
async fn handshake(socket: &mut UnixStream, setup: &impl Serialize) -> io::Result<(Vec<String>, Option<OwnedFd>)> {
    socket.write_all(&wire::line(setup)).await?;
    let (attached, mut line) = (receive(socket).await?, String::new());
    BufReader::new(socket).read_line(&mut line).await?;
    let result: StartResult =
        serde_json::from_str(&line).unwrap_or_else(|_| Err("the supervisor exited at startup".into()));
    Ok((result.map_err(io::Error::other)?, attached))
}

/// Makes a socket pair, with an async end for the host and a blocking one for the supervisor.
pub(crate) fn socket_pair() -> io::Result<(UnixStream, OwnedFd)> {
    let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
    ours.set_nonblocking(true)?;
    Ok((UnixStream::from_std(ours)?, theirs.into()))
}
