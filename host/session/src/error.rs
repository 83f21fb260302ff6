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
        "Cannot save the session {location}: {cause}. Earlier entries are intact. Fix that and run `pinion -c`, or run \
         with --no-session."
    )]
    Write { location: String, cause: io::Error },
    #[error(
        "Another program has removed or changed entries of the session {location}, so it can no longer be saved. Run \
         `pinion -c` to resume from its current contents."
    )]
    Changed { location: String },
    #[error("{location} is not a session: its first line is not a session header. It was not modified.")]
    NotASession { location: String },
    #[error("{location} is a version {version} session, which only a newer pinion can open. It was not modified.")]
    Version { location: String, version: u64 },
    #[error("{path} is not a pinion session database. It was not modified. Move it, or choose another path.")]
    NotADatabase { path: String },
    #[error("{path} has schema version {version}, which only a newer pinion can use. It was not modified.")]
    Schema { path: String, version: i64 },
    #[error(
        "The session {location} is in use by another pinion process. Wait for it to exit, or resume a copy with \
         `pinion --fork {location}`"
    )]
    InUse { location: String },
    #[error("There is already a session at {location}. It was not modified. Open that one, or choose another id.")]
    Exists { location: String },
    #[error("The session {location} was opened read-only, so nothing can be added to it.")]
    ReadOnly { location: String },
    #[error("{path} is write-protected. Make it writable, or resume a copy with `pinion --fork SESSION`.")]
    WriteProtected { path: String },
    #[error("Cannot remove the session {location}: {cause}.")]
    Remove { location: String, cause: io::Error },
    #[error("The lane {name:?} is already open. Use the existing handle, or another name.")]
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
