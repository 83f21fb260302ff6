//! Lets the writers of one file take turns, in one process or in many.

use std::ffi::OsStr;
use std::fs::{File, TryLockError};
use std::io;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use rustix::fs::{AtFlags, fstat, statat};

/// pinion holds a lock for one write. Another program can hold one for good.
const LOCK_TIMEOUT: Duration = Duration::from_secs(20);
const POLL_INTERVAL: Duration = Duration::from_millis(1);

/// Locks an open file, and says whether `name` still leads to it. The last holder may have replaced it.
pub(crate) fn lock_named(file: &File, folder: impl AsFd, name: &OsStr) -> io::Result<bool> {
    let deadline = Instant::now() + LOCK_TIMEOUT;
    // Any other error comes from a file system without locks, which still has to hold files.
    while let Err(TryLockError::WouldBlock) = file.try_lock() {
        if Instant::now() > deadline {
            return Err(io::Error::new(io::ErrorKind::ResourceBusy, "another program keeps it locked"));
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    let (opened, named) = (fstat(file)?, statat(folder, name, AtFlags::SYMLINK_NOFOLLOW));
    Ok(named.is_ok_and(|named| (named.st_dev, named.st_ino) == (opened.st_dev, opened.st_ino)))
}
