//! Paths that passed the policy, and the only ways to open them.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use pinion_files::{Replacement, nofollow};
use rustix::fs::OFlags;

use crate::Mode;
use crate::error::TURN_OFF;

/// A real path that the policy allows reading. It need not exist.
#[derive(Clone, Debug)]
pub struct ReadablePath {
    pub(crate) real: PathBuf,
    pub(crate) mode: Mode,
}

impl ReadablePath {
    /// The real path.
    pub fn path(&self) -> &Path {
        &self.real
    }

    /// Opens a regular file. Anything else is an error (`IsADirectory` for a folder), and a FIFO does not block.
    pub fn open(&self) -> io::Result<File> {
        self.unless_in_procfs(nofollow::open(&self.real, OFlags::RDONLY)?)
    }

    /// Opens a file that a listing has just shown to be regular. It ends where it did then, which saves a read.
    pub(crate) fn open_listed(&self) -> io::Result<io::Take<File>> {
        match nofollow::open_listed(&self.real)? {
            // The kernel's own files have no blocks, and their sizes mean nothing.
            (file, found) if found.st_blocks == 0 => Ok(io::Read::take(self.unless_in_procfs(file)?, u64::MAX)),
            (file, found) => Ok(io::Read::take(file, found.st_size as u64)),
        }
    }

    fn unless_in_procfs(&self, file: File) -> io::Result<File> {
        if self.mode != Mode::Off && !self.real.starts_with("/proc") && is_procfs(&file) {
            let message = format!("the sandbox hides other mounts of /proc; to allow it, the user can {TURN_OFF}");
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, message));
        }
        Ok(file)
    }
}

/// A real path that the policy allows writing. It need not exist.
#[derive(Clone, Debug)]
pub struct WritablePath {
    pub(crate) real: PathBuf,
    /// A mount or a Landlock rule is attached to the file, and would not pass to another of the same name.
    pub(crate) has_rule: bool,
}

impl WritablePath {
    /// The real path.
    pub fn path(&self) -> &Path {
        &self.real
    }

    /// Sets a regular file's content, and makes the file and its folders if needed.
    ///
    /// The file is the old one or the new one at all times. Links, the mode and the owner are kept.
    pub fn write(&self, data: &[u8]) -> io::Result<()> {
        self.write_if(&|_| Ok(()), data)
    }

    /// Writes as [`write`](Self::write) does, if `check` accepts the file as it is at that moment. No other
    /// pinion writes to it in between.
    pub fn write_if(&self, check: &dyn Fn(Option<&File>) -> io::Result<()>, data: &[u8]) -> io::Result<()> {
        Replacement { in_place: self.has_rule, check, ..Replacement::default() }.write_real(&self.real, data)
    }

    /// Adds to a regular file's end, and makes the file and its folders if needed.
    pub fn append(&self, data: &[u8]) -> io::Result<()> {
        match nofollow::open(&self.real, OFlags::WRONLY | OFlags::APPEND) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => self.write(data),
            opened => opened?.write_all(data),
        }
    }

    /// Makes what is missing of a folder.
    pub fn make_dir(&self) -> io::Result<()> {
        nofollow::make_folder(&self.real, 0o777).map(drop)
    }

    /// Deletes a file, a link or an empty folder.
    pub fn remove(&self) -> io::Result<()> {
        nofollow::remove(&self.real)
    }
}

#[cfg(target_os = "linux")]
fn is_procfs(file: &File) -> bool {
    rustix::fs::fstatfs(file).is_ok_and(|found| found.f_type == rustix::fs::PROC_SUPER_MAGIC)
}

#[cfg(not(target_os = "linux"))]
fn is_procfs(_: &File) -> bool {
    false
}
