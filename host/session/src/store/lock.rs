//! The lock that gives a session one writer. The system releases it when its process ends, however that ends.

use std::fs::{File, OpenOptions, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

pub(super) struct Lock(File);

impl Lock {
    /// `None` if another holds it.
    pub fn take(file: &File) -> io::Result<Option<Self>> {
        let file = file.try_clone()?;
        Ok(match file.try_lock() {
            Err(TryLockError::WouldBlock) => None,
            // A file system without locks still has to hold sessions.
            Ok(()) | Err(TryLockError::Error(_)) => Some(Self(file)),
        })
    }

    /// Opens and locks the file at `path`. `None` if another holds it.
    pub fn open(path: &Path, options: &OpenOptions) -> io::Result<Option<(File, Self)>> {
        loop {
            let file = options.open(path)?;
            let Some(lock) = Self::take(&file)? else { return Ok(None) };
            // Its last holder may have replaced or removed the file between those two steps.
            let held = file.metadata()?;
            match path.metadata() {
                Ok(named) if (named.dev(), named.ino()) == (held.dev(), held.ino()) => return Ok(Some((file, lock))),
                Err(cause) if cause.kind() != io::ErrorKind::NotFound => return Err(cause),
                _ => {}
            }
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough: a child that is just being started holds a copy of the descriptor.
        _ = self.0.unlock();
    }
}
