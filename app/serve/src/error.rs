//! What can keep a server from starting, or a client from reaching it.

use std::fmt::Display;
use std::path::PathBuf;

/// An error of a server or a client. Each message is for the user.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Nothing listens on this socket.
    #[error("No server is running at {}. Start one with `pinion serve`.", .0.display())]
    NoServer(PathBuf),
    /// The server for this folder is running.
    #[error("A server is already running for {}. Run `pinion ps` to list its sessions.", .0.display())]
    Running(PathBuf),
    /// A file, a socket or a connection failed. Trying again may help.
    #[error("{0}")]
    Io(String),
    /// The server has said no, or the address will not do.
    #[error("{0}")]
    Refused(String),
    /// No one session has the name that was given.
    #[error("{0}")]
    NoSession(String),
    /// A session could not be opened.
    #[error(transparent)]
    Session(#[from] pinion::Error),
}

/// The result of work with a server.
pub type Result<T> = std::result::Result<T, Error>;

pub(crate) trait IoContext<T> {
    /// `what` begins a sentence, which the cause ends.
    fn context(self, what: impl Display) -> Result<T>;
}

impl<T, E: Display> IoContext<T> for std::result::Result<T, E> {
    fn context(self, what: impl Display) -> Result<T> {
        self.map_err(|cause| Error::Io(format!("{what}: {cause}.")))
    }
}
