//! What can go wrong with a session.

use std::io;

/// The result of work on a session.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a session could not be opened or saved. Each message names the session and the remedy.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages say it")]
pub enum Error {
    #[error("Cannot read the session {location}: {cause}.")]
    Read { location: String, cause: io::Error },
    #[error(
        "Cannot save the session {location}: {cause}. All that was saved before is intact. \
         Mend that and continue with -c, or run with --no-session."
    )]
    Write { location: String, cause: io::Error },
    #[error(
        "Another program has removed or changed entries of the session {location}, so nothing more is added to it. \
         Start pinion again with -c to go on with what it holds now."
    )]
    Changed { location: String },
    #[error("{location} is not a session: its first line is no session header. It was left as it is.")]
    NotASession { location: String },
    #[error("{location} is a version {version} session, which only a newer pinion can open. It was left as it is.")]
    Version { location: String, version: u64 },
    #[error("{path} is not a database of pinion's sessions. It was left as it is. Move it, or choose another path.")]
    NotADatabase { path: String },
    #[error("{path} has schema version {version}, which only a newer pinion can use. It was left as it is.")]
    Schema { path: String, version: i64 },
    #[error(
        "The session {location} is in use by another pinion. \
         Wait for that one to end, or go on in a copy with --fork {location}"
    )]
    InUse { location: String },
    #[error("There is already a session at {location}. It was left as it is. Open that one, or choose another id.")]
    Exists { location: String },
    #[error("The session {location} was opened only for reading, so nothing can be added to it.")]
    ReadOnly { location: String },
    #[error("{path} is write-protected. Make it writable, or go on in a copy of the session with --fork.")]
    WriteProtected { path: String },
    #[error("Cannot remove the session {location}: {cause}.")]
    Remove { location: String, cause: io::Error },
    #[error("The lane {name:?} is already open. Use the handle that you have, or another name.")]
    LaneInUse { name: String },
}

impl Error {
    /// The session at `location` cannot be read.
    pub fn read(location: &str, cause: io::Error) -> Self {
        Self::Read { location: location.into(), cause }
    }

    /// The session at `location` cannot be saved.
    pub fn write(location: &str, cause: io::Error) -> Self {
        Self::Write { location: location.into(), cause }
    }

    /// There is no session at `location`.
    pub fn missing(location: &str) -> Self {
        Self::read(location, io::Error::new(io::ErrorKind::NotFound, "there is no such session"))
    }
}
