//! The lock that gives a session one writer. The system releases it when its process ends, however that ends.

use std::fs::{File, OpenOptions, TryLockError};
use std::io;
use std::path::Path;

use crate::replaced::FileId;

pub(crate) struct Lock(File);

impl Lock {
    /// Returns `None` if another holds it.
    pub fn take(file: &File) -> io::Result<Option<Self>> {
        let file = file.try_clone()?;
        Ok(match file.try_lock() {
            Err(TryLockError::WouldBlock) => None,
            // A file system without locks still has to hold sessions.
            Ok(()) | Err(TryLockError::Error(_)) => Some(Self(file)),
        })
    }

    /// Returns `None` on a file system without locks.
    pub fn wait_for(file: File) -> Option<Self> {
        file.lock().ok().map(|()| Self(file))
    }

    /// Opens and locks the file at `path`. `None` if another holds it.
    pub fn open(path: &Path, options: &OpenOptions) -> io::Result<Option<(File, Self)>> {
        loop {
            let file = options.open(path)?;
            let Some(lock) = Self::take(&file)? else { return Ok(None) };
            // Its last holder may have replaced or removed the file between those two steps.
            if !lock.is_replaced(path) {
                return Ok(Some((file, lock)));
            }
        }
    }

    /// Whether the locked file is no longer the one at `path`.
    pub fn is_replaced(&self, path: &Path) -> bool {
        self.0.metadata().is_ok_and(|held| FileId::of(&held).is_replaced(path))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough: a child that is just being started holds a copy of the descriptor.
        _ = self.0.unlock();
    }
}
