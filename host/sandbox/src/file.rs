//! Paths that passed the policy, and the only ways to open them.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, FileType, Mode as Permissions, OFlags, Stat, fstat, openat, statat, unlinkat};

use crate::error::TURN_OFF;
use crate::{Mode, nofollow};

/// A real path that the policy allows reading. It need not exist.
#[derive(Clone, Debug)]
pub struct ReadablePath {
    real: PathBuf,
    mode: Mode,
}

impl ReadablePath {
    pub(crate) fn new(real: PathBuf, mode: Mode) -> ReadablePath {
        ReadablePath { real, mode }
    }

    /// The real path.
    pub fn path(&self) -> &Path {
        &self.real
    }

    /// Opens a regular file. Anything else is an error (`IsADirectory` for a folder), and a FIFO does not block.
    pub fn open(&self) -> io::Result<File> {
        let (folder, name) = nofollow::split(&self.real)?;
        let file = open_regular(&nofollow::folder(folder)?, name, OFlags::RDONLY)?;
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
    real: PathBuf,
}

impl WritablePath {
    pub(crate) fn new(real: PathBuf) -> WritablePath {
        WritablePath { real }
    }

    /// The real path.
    pub fn path(&self) -> &Path {
        &self.real
    }

    /// Sets a regular file's content, and makes the file and its folders if needed.
    ///
    /// It writes in place, so links and the mode are kept. If the disk is full, the old content stays.
    pub fn write(&self, data: &[u8]) -> io::Result<()> {
        let (folder, name) = nofollow::split(&self.real)?;
        let folder = nofollow::make_folder(folder, Permissions::from_raw_mode(0o777))?;
        let create = OFlags::RDWR | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        match openat(&folder, name, create, Permissions::from_raw_mode(0o666)) {
            Ok(new) => File::from(new).write_all_at(data, 0).inspect_err(|_| {
                let _ = unlinkat(&folder, name, AtFlags::empty());
            }),
            Err(rustix::io::Errno::EXIST) => replace(&open_regular(&folder, name, OFlags::RDWR)?, data),
            Err(error) => Err(error.into()),
        }
    }

    /// Adds to a regular file's end, and makes the file and its folders if needed.
    pub fn append(&self, data: &[u8]) -> io::Result<()> {
        let (folder, name) = nofollow::split(&self.real)?;
        match nofollow::folder(folder).and_then(|folder| open_regular(&folder, name, OFlags::WRONLY | OFlags::APPEND)) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => self.write(data),
            opened => opened?.write_all(data),
        }
    }

    /// Makes what is missing of a folder.
    pub fn make_dir(&self) -> io::Result<()> {
        nofollow::make_folder(&self.real, Permissions::from_raw_mode(0o777)).map(drop)
    }

    /// Deletes a file, a link or an empty folder.
    pub fn remove(&self) -> io::Result<()> {
        let (folder, name) = nofollow::split(&self.real)?;
        let folder = nofollow::folder(folder)?;
        let is_folder = FileType::from_raw_mode(statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW)?.st_mode).is_dir();
        Ok(unlinkat(&folder, name, if is_folder { AtFlags::REMOVEDIR } else { AtFlags::empty() })?)
    }
}

fn replace(file: &File, data: &[u8]) -> io::Result<()> {
    let old_len = file.metadata()?.len();
    let mut old = Vec::new();
    file.take(data.len() as u64).read_to_end(&mut old)?;
    let (head, tail) = data.split_at(old.len());
    // The part that needs new space goes first, so a full disk shows before any old byte is lost.
    file.write_all_at(tail, head.len() as u64)
        .and_then(|()| file.write_all_at(head, 0))
        .and_then(|()| file.set_len(data.len() as u64))
        .inspect_err(|_| {
            // Overwriting can need space too, in a sparse or copy-on-write file.
            let _ = file.set_len(old_len);
            let _ = file.write_all_at(&old, 0);
        })
}

fn open_regular(folder: &OwnedFd, name: &OsStr, access: OFlags) -> io::Result<File> {
    // Before, because merely opening a device can act on it. After, because it may have been swapped.
    require_regular(statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)?)?;
    let flags = access | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let file = openat(folder, name, flags, Permissions::empty())?;
    require_regular(fstat(&file)?)?;
    Ok(file.into())
}

fn require_regular(stat: Stat) -> io::Result<()> {
    let (kind, what) = match FileType::from_raw_mode(stat.st_mode) {
        FileType::RegularFile => return Ok(()),
        FileType::Directory => (io::ErrorKind::IsADirectory, "a directory"),
        FileType::Symlink => (io::ErrorKind::InvalidInput, "a symbolic link"),
        FileType::Fifo => (io::ErrorKind::InvalidInput, "a named pipe"),
        FileType::Socket => (io::ErrorKind::InvalidInput, "a socket"),
        _ => (io::ErrorKind::InvalidInput, "a device"),
    };
    Err(io::Error::new(kind, format!("it is {what}, not a regular file")))
}

#[cfg(target_os = "linux")]
fn is_procfs(file: &File) -> bool {
    rustix::fs::fstatfs(file).is_ok_and(|found| found.f_type == rustix::fs::PROC_SUPER_MAGIC)
}

#[cfg(not(target_os = "linux"))]
fn is_procfs(_: &File) -> bool {
    false
}
