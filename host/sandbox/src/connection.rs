//! The host's hold on one supervisor. Letting go ends it and every command it started.

use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{self, Stdio};

use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, Shutdown, sendmsg, shutdown};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Interest};
use tokio::net::UnixStream;

use crate::error::Context;
use crate::wire::{self, Greeting, Setup};

/// The executable may need these to load. Nothing else of the host's environment is passed on.
const LOADER_VARIABLES: [&str; 3] = ["LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH"];

pub(crate) struct Connection {
    control: UnixStream,
    process: Option<process::Child>,
}

impl Connection {
    /// Starts a supervisor and waits until it is confined. Also returns what it could not enforce.
    pub async fn open(setup: &Setup) -> io::Result<(Connection, Vec<String>)> {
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
        let mut connection = Connection { control, process: Some(process) };

        connection.control.write_all(&wire::line(setup)).await?;
        let mut line = String::new();
        BufReader::new(&mut connection.control).read_line(&mut line).await?;
        let greeting: Greeting =
            serde_json::from_str(&line).unwrap_or_else(|_| Err("the supervisor ended as it started".into()));
        Ok((connection, greeting.map_err(io::Error::other)?))
    }

    /// Whether the supervisor is still there. It says nothing after its greeting, so a read can only see the end.
    pub fn is_open(&self) -> bool {
        rustix::io::read(&self.control, &mut [0]) == Err(rustix::io::Errno::AGAIN)
    }

    /// Hands over one command's descriptors.
    pub async fn send(&self, descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
        let send = || {
            let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(wire::MAX_DESCRIPTORS))];
            let mut attached = SendAncillaryBuffer::new(&mut space);
            attached.push(SendAncillaryMessage::ScmRights(descriptors));
            sendmsg(&self.control, &[IoSlice::new(&[0])], &mut attached, wire::SEND_FLAGS)?;
            Ok(())
        };
        self.control.async_io(Interest::WRITABLE, send).await
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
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
