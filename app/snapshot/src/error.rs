//! What can go wrong, each with its remedy.

use std::io;
use std::path::{Path, PathBuf};

use crate::SnapshotId;

const TURN_OFF: &str = "set `rewind.enabled` to false";

/// Why a snapshot was not taken or restored. Only after [`Error::Interrupted`] has the workspace been changed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The workspace is past this `max_files`.
    #[error(
        "the workspace has more than {0} files and folders to save; \
         list some in .gitignore, raise `rewind.maxFiles`, or {TURN_OFF}"
    )]
    TooManyFiles(u64),
    /// The workspace is past this `max_total_mb`.
    #[error(
        "the workspace has more than {0} MB to save; \
         list some of it in .gitignore, raise `rewind.maxTotalMb`, or {TURN_OFF}"
    )]
    TooLarge(u64),
    /// The store does not have the snapshot.
    #[error(
        "the snapshot belongs to another workspace, or was pruned (see `rewind.keepDays` and `rewind.keepSnapshots`); \
         rewind only the conversation, or to a later prompt"
    )]
    Pruned,
    /// The store has lost this file or folder of the snapshot.
    #[error("the saved copy of {0} is missing or damaged, so nothing was changed; try another snapshot")]
    Damaged(PathBuf),
    /// This path is no longer as the plan found it.
    #[error("{0} has changed since the rewind was planned; stop whatever is writing to it and rewind again")]
    Changed(PathBuf),
    /// The store cannot be read or written.
    #[error("cannot use the snapshots in {0}: {1}; check its permissions and free space, or {TURN_OFF}")]
    Store(PathBuf, io::Error),
    /// The workspace cannot be read or written.
    #[error("cannot access {0}: {1}")]
    Workspace(PathBuf, io::Error),
    /// The snapshots are on another machine, which gave this reason or could not be reached.
    #[error("{0}")]
    Remote(String),
    /// The caller asked a restore to stop.
    #[error("it was interrupted")]
    Stopped,
    /// A restore stopped part of the way.
    #[error("only some files were restored, and none is lost; run the same command again to finish: {cause}")]
    Interrupted {
        /// Restoring this undoes the part that was done.
        before: SnapshotId,
        /// What stopped it.
        cause: Box<Error>,
    },
}

/// Says where an I/O error happened.
pub(crate) trait Context<T> {
    fn in_store(self, path: &Path) -> Result<T, Error>;
    fn in_workspace(self, path: &Path) -> Result<T, Error>;
}

impl<T, E: Into<io::Error>> Context<T> for Result<T, E> {
    fn in_store(self, path: &Path) -> Result<T, Error> {
        self.map_err(|error| Error::Store(path.into(), error.into()))
    }

    fn in_workspace(self, path: &Path) -> Result<T, Error> {
        self.map_err(|error| Error::Workspace(path.into(), error.into()))
    }
}
