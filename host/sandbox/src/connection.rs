//! The host's hold on one supervisor. Letting go ends it and every command it started.

use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{self, Stdio};
use std::sync::Arc;

use rustix::net::{Shutdown, shutdown};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Interest};
use tokio::net::{TcpListener, UnixStream};
use tokio::task::AbortHandle;

use crate::Policy;
use crate::error::Context;
use crate::network::proxy;
use crate::wire::{self, Greeting, Setup};

/// The executable may need these to load. Nothing else of the host's environment is passed on.
const LOADER_VARIABLES: [&str; 3] = ["LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH"];

pub(crate) struct Connection {
    control: UnixStream,
    process: Option<process::Child>,
    proxy: Option<AbortHandle>,
}

impl Connection {
    /// Starts a supervisor and waits until it is confined. Also returns what it could not enforce.
    pub async fn open(setup: &Setup, policy: &Arc<Policy>) -> io::Result<(Connection, Vec<String>)> {
        let (control, theirs) = socket_pair()?;
        // This name still leads to the running program after an upgrade has replaced its file.
        let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
        let process = process::Command::new(program)
            .arg0("pinion-sandbox")
            .env_clear()
            .envs(LOADER_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?))))
            .env(wire::MARKER, "1")
            .current_dir("/")
            .stdin(theirs)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .context("cannot start the supervisor")?;
        let mut connection = Connection { control, process: Some(process), proxy: None };

        connection.control.write_all(&wire::line(setup)).await?;
        let control = &connection.control;
        let attached = control.async_io(Interest::READABLE, || wire::receive(control)).await?;
        let mut line = String::new();
        BufReader::new(&mut connection.control).read_line(&mut line).await?;
        let greeting: Greeting =
            serde_json::from_str(&line).unwrap_or_else(|_| Err("the supervisor ended as it started".into()));
        let (ready, mut attached) = (greeting.map_err(io::Error::other)?, attached.into_iter().flatten());
        if let Some(listener) = ready.has_proxy.then(|| attached.next()).flatten().map(std::net::TcpListener::from) {
            listener.set_nonblocking(true)?;
            connection.proxy =
                Some(tokio::spawn(proxy::serve(TcpListener::from_std(listener)?, policy.clone())).abort_handle());
        }
        #[cfg(target_os = "linux")]
        if let Some((renames, plan)) = attached.next().zip(setup.plan.clone()).filter(|_| ready.has_renames) {
            std::thread::Builder::new().spawn(move || crate::linux::renames::serve(&renames, &plan.git_configs))?;
        }
        Ok((connection, ready.lapses))
    }

    /// Whether the supervisor is still there. It says nothing after its greeting, so a read can only see the end.
    pub fn is_open(&self) -> bool {
        rustix::io::read(&self.control, &mut [0]) == Err(rustix::io::Errno::AGAIN)
    }

    /// Hands over one command's descriptors.
    pub async fn send(&self, descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
        self.control.async_io(Interest::WRITABLE, || wire::send(&self.control, descriptors)).await
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.proxy.iter().for_each(AbortHandle::abort);
        // Closing would go unnoticed while a fork of this process holds a copy.
        let _ = shutdown(&self.control, Shutdown::Both);
        if let Some(mut process) = self.process.take() {
            // Collects the zombie without making the caller wait for the clean-up.
            let _ = std::thread::Builder::new().spawn(move || process.wait());
        }
    }
}

/// An async end for the host and a blocking one for the supervisor.
pub(crate) fn socket_pair() -> io::Result<(UnixStream, OwnedFd)> {
    let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
    ours.set_nonblocking(true)?;
    Ok((UnixStream::from_std(ours)?, theirs.into()))
}
