//! The files that rewinds are of, which all lanes of a session share.

use std::sync::Arc;

use pinion_error::{Error, Result};

use crate::files::SavedFiles;
use crate::journal::{Journal, Lock, Unfinished};

pub(crate) struct Workspace {
    pub files: Arc<dyn SavedFiles>,
    pub journal: Journal,
}

impl Workspace {
    /// Keeps other rewinds out, and clears up after one that was cut short.
    pub fn begin(&self) -> Result<(Lock, Option<Unfinished>)> {
        let busy = || Error::Invalid("Another pinion process is rewinding these files. Wait for it to finish.".into());
        let (lock, unfinished) = (self.journal.lock()?.ok_or_else(busy)?, self.journal.read()?);
        match unfinished.as_ref().map_or(Ok(()), |unfinished| self.files.remove_drafts(&unfinished.files)) {
            // Without those snapshots, a later undo would lead to the half-restored files.
            Err(pinion_snapshot::Error::Pruned | pinion_snapshot::Error::Damaged(_)) => Err(self.journal.damaged()),
            // A disk that is still full must not keep the user from being told what to run.
            _ => Ok((lock, unfinished)),
        }
    }

    /// The rewind that was cut short, if one was. Otherwise this costs one look at a path.
    pub fn unfinished(&self) -> Result<Option<Unfinished>> {
        if self.journal.path.exists() { Ok(self.begin()?.1) } else { Ok(None) }
    }
}
