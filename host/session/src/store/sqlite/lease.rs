//! The right to write one session of a database. SQLite locks only the whole, so each session has a lock file.

use std::fs::{self, File};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use crate::store::folder::Folder;
use crate::store::lock::Lock;
use crate::{Error, Result};

pub(super) struct Lease {
    path: PathBuf,
    lock: Lock,
}

impl Lease {
    pub fn take(path: PathBuf, location: &str) -> Result<Self> {
        let opened = Folder::make_for(&path)
            .and_then(|_| Lock::open(&path, File::options().append(true).create(true).mode(0o600)));
        match opened.map_err(|cause| Error::write(location, cause))? {
            Some((_, lock)) => Ok(Self { path, lock }),
            None => Err(Error::InUse { location: location.into() }),
        }
    }

    /// Whether its file was deleted, so that it keeps nobody out.
    pub fn is_void(&self) -> bool {
        self.lock.has_left(&self.path)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // It is still locked here. A file that a kill leaves behind is locked by nobody, and does no harm.
        if !self.is_void() {
            _ = fs::remove_file(&self.path);
        }
    }
}
