//! What can go wrong with a session.

use std::io;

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
    #[error("{location} is not a session: its first line is no session header. It was left as it is.")]
    NotASession { location: String },
    #[error("{location} is a version {version} session, which this pinion cannot open. It was left as it is.")]
    Version { location: String, version: u64 },
    #[error("The session {location} is in use by another pinion. Wait for that one to end.")]
    InUse { location: String },
}
