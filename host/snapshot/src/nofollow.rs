//! Opens files without following any link. Confined commands write the workspace, and this crate is not confined.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;

use rustix::fs::{AtFlags, FileType, Mode, OFlags, Stat, fstat, open, openat, statat};

/// `O_PATH` also passes through folders that can be entered but not listed.
#[cfg(target_os = "linux")]
const SEARCH: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
const SEARCH: OFlags = OFlags::RDONLY;

const FOLDER: OFlags = OFlags::DIRECTORY.union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

pub(crate) fn real_folder(real: &Path) -> io::Result<OwnedFd> {
    let mut found = open("/", FOLDER | SEARCH, Mode::empty())?;
    for name in real.strip_prefix("/").map_err(|_| io::Error::other("not a real path"))? {
        found = openat(&found, name, FOLDER | SEARCH, Mode::empty())?;
    }
    folder(found.as_fd(), ".".as_ref())
}

pub(crate) fn folder(parent: BorrowedFd, name: &OsStr) -> io::Result<OwnedFd> {
    Ok(openat(parent, name, FOLDER | OFlags::RDONLY, Mode::empty())?)
}

pub(crate) fn stat(folder: BorrowedFd, name: &OsStr) -> io::Result<Stat> {
    Ok(statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)?)
}

/// Opens a regular file for reading. Anything else is an error.
pub(crate) fn file(folder: BorrowedFd, name: &OsStr) -> io::Result<(File, Stat)> {
    // Before, because merely opening a device can act on it. After, because it may have been swapped.
    require_regular(stat(folder, name)?)?;
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let file = openat(folder, name, flags, Mode::empty())?;
    let stat = require_regular(fstat(&file)?)?;
    Ok((file.into(), stat))
}

/// The first `limit` bytes of a regular file, if it can be read.
pub(crate) fn read(folder: BorrowedFd, name: &OsStr, limit: u64) -> Option<Vec<u8>> {
    let (file, stat) = file(folder, name).ok()?;
    let mut content = Vec::with_capacity(limit.min(stat.st_size as u64) as usize);
    file.take(limit).read_to_end(&mut content).ok().map(|_| content)
}

/// Like [`read`], by a real path.
pub(crate) fn read_real(real: &Path, limit: u64) -> Option<Vec<u8>> {
    read(real_folder(real.parent()?).ok()?.as_fd(), real.file_name()?, limit)
}

fn require_regular(stat: Stat) -> io::Result<Stat> {
    match FileType::from_raw_mode(stat.st_mode) {
        FileType::RegularFile => Ok(stat),
        _ => Err(io::Error::other("not a regular file")),
    }
}
