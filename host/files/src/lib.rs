//! Replaces a file so that it is the old one or the new one, even after a kill or on a full disk.
//!
//! The new content goes into a [`Draft`], which is then renamed over the file. Where a rename would lose something,
//! such as a hard link or the owner, the file is [overwritten](overwrite) by a process that outlives this one.
//!
//! [`replace`] and [`replace_private`] take a path. [`Replacement`] works in an open folder and follows no link, which
//! is what a tree that commands can write needs.

mod attributes;
mod draft;
mod in_place;
mod lock;
mod replacement;
#[cfg(test)]
mod tests;

use std::fs::DirBuilder;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

pub use draft::{DRAFT_PREFIX, Draft};
pub use in_place::overwrite;
pub use replacement::{Replacement, open_regular};
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

/// The permissions of a new file that only the user can read.
pub const PRIVATE: u32 = 0o600;
/// The permissions of any other new file, before the umask.
pub const SHARED: u32 = 0o666;
/// Linux follows no more links than this.
const MAX_LINKS: usize = 40;

/// Sets a file's content, and makes the file and its folders if needed. Links, the mode and the owner are kept.
pub fn replace(path: &Path, data: &[u8]) -> io::Result<()> {
    replace_with_mode(path, data, SHARED)
}

/// As [`replace`]. Only the user can read the file and the folders that it makes.
pub fn replace_private(path: &Path, data: &[u8]) -> io::Result<()> {
    replace_with_mode(path, data, PRIVATE)
}

fn replace_with_mode(path: &Path, data: &[u8], mode: u32) -> io::Result<()> {
    let (folder, name) = open_folder_of(&follow_links(path)?, mode)?;
    Replacement { mode, ..Replacement::default() }.write(&folder, name.as_os_str(), data)
}

/// The path that a link leads to, which need not exist.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(target) = path.read_link() else { return Ok(path) };
        path = path.with_file_name("").join(target);
    }
    Err(Errno::LOOP.into())
}

/// Makes and opens the folder for a file that is to have `mode`, and returns it with the file's name.
fn open_folder_of(path: &Path, mode: u32) -> io::Result<(OwnedFd, PathBuf)> {
    let (folder, name) = path.parent().zip(path.file_name()).ok_or(Errno::ISDIR)?;
    let folder = Path::new(".").join(folder);
    let open = || rustix::fs::open(&folder, OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty());
    let opened = match open() {
        Err(Errno::NOENT) => {
            let is_private = mode & 0o077 == 0;
            DirBuilder::new().recursive(true).mode(if is_private { 0o700 } else { 0o777 }).create(&folder)?;
            open()
        }
        opened => opened,
    };
    Ok((opened?, name.into()))
}
