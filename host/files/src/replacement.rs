//! Chooses how a file gets its new content, and lets its writers take turns.

use std::ffi::{CString, OsStr};
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;

use rustix::fs::{AtFlags, FileType, Mode, OFlags, Stat, fstat, openat, statat, unlinkat};

use crate::in_place::overwrite_then;
use crate::lock::lock_named;
use crate::{Draft, PRIVATE, SHARED, attributes};

/// While a file is overwritten in place, its new content is also in a file with this ending.
const BACKUP_SUFFIX: &str = ".pinion-new";

/// How one file is to be replaced.
pub struct Replacement<'a> {
    /// The permissions of a file that is new, before the umask.
    pub mode: u32,
    /// Keeps the file itself, because a mount or a rule of the sandbox is attached to it.
    pub in_place: bool,
    /// Sees the file as it is now, if there is one, and can refuse. No other pinion writes until the change is made.
    pub check: &'a dyn Fn(Option<&File>) -> io::Result<()>,
}

impl Default for Replacement<'_> {
    fn default() -> Self {
        Self { mode: SHARED, in_place: false, check: &|_| Ok(()) }
    }
}

impl Replacement<'_> {
    /// Sets the content of the regular file `name`, or makes it. A link there is an error.
    pub fn write(&self, folder: impl AsFd, name: &OsStr, data: &[u8]) -> io::Result<()> {
        let folder = folder.as_fd();
        loop {
            // Opening it for writing respects a file that is read-only, which a rename would not.
            match open_regular(folder, name, OFlags::RDWR) {
                Ok(old) if lock_named(&old, folder, name)? => {
                    let outcome = self.change(folder, name, &old, data);
                    // A process that another thread is starting shares the lock, so closing the file may not end it.
                    _ = old.unlock();
                    return outcome;
                }
                Ok(_) => {}
                Err(cause) if cause.kind() == ErrorKind::NotFound => {
                    (self.check)(None)?;
                    match filled(folder, name, self.mode, data)?.create() {
                        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {}
                        created => return created.map(|file| _ = file.unlock()),
                    }
                }
                Err(cause) => return Err(cause),
            }
        }
    }

    fn change(&self, folder: BorrowedFd, name: &OsStr, old: &File, data: &[u8]) -> io::Result<()> {
        if !self.in_place && old.metadata()?.nlink() == 1 {
            match self.rename_over(folder, name, old, data) {
                Err(cause) if forbids_renaming(&cause) => {}
                done => return done,
            }
        }
        (self.check)(Some(old))?;
        let backup = [name.as_bytes(), BACKUP_SUFFIX.as_bytes()].concat();
        let saved = filled(folder, OsStr::from_bytes(&backup), PRIVATE, data)
            .and_then(|draft| draft.file().sync_data().and_then(|()| draft.create()));
        // The write does not need the backup, which only matters after a loss of power.
        let backup = saved.ok().and_then(|_| CString::new(backup).ok());
        overwrite_then(old, data, || backup.iter().for_each(|backup| _ = unlinkat(folder, backup, AtFlags::empty())))
    }

    fn rename_over(&self, folder: BorrowedFd, name: &OsStr, old: &File, data: &[u8]) -> io::Result<()> {
        let draft = filled(folder, name, PRIVATE, data)?;
        attributes::copy(old, draft.file())?;
        draft.file().sync_data()?;
        // An editor takes no lock, so the last look comes as late as it can, and by name.
        (self.check)(open_regular(folder, name, OFlags::RDONLY).ok().as_ref())?;
        draft.replace().map(|file| _ = file.unlock())
    }
}

fn filled(folder: BorrowedFd, name: &OsStr, mode: u32, data: &[u8]) -> io::Result<Draft> {
    let draft = Draft::new(folder, name, mode)?;
    draft.file().write_all(data)?;
    Ok(draft)
}

/// The folder is not the user's to change, the owner or an attribute cannot be given, or the file is a mount.
fn forbids_renaming(cause: &io::Error) -> bool {
    use libc::{EACCES, EBUSY, EINVAL, ENOTSUP, EPERM, ERANGE, EROFS, EXDEV};
    matches!(cause.raw_os_error(), Some(EACCES | EPERM | EROFS | EBUSY | EXDEV | EINVAL | ENOTSUP | ERANGE))
}

/// Opens a regular file, and follows no link. Anything else is an error that says what it is, and a FIFO does not block.
pub fn open_regular(folder: impl AsFd, name: &OsStr, access: OFlags) -> io::Result<File> {
    // Merely opening a device can act on it, so the kind is checked before. It is checked again in case of a swap.
    require_regular(statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW)?)?;
    let flags = access | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let file = openat(&folder, name, flags, Mode::empty())?;
    require_regular(fstat(&file)?)?;
    Ok(file.into())
}

fn require_regular(stat: Stat) -> io::Result<()> {
    let (kind, what) = match FileType::from_raw_mode(stat.st_mode) {
        FileType::RegularFile => return Ok(()),
        FileType::Directory => (ErrorKind::IsADirectory, "a directory"),
        FileType::Symlink => (ErrorKind::InvalidInput, "a symbolic link"),
        FileType::Fifo => (ErrorKind::InvalidInput, "a named pipe"),
        FileType::Socket => (ErrorKind::InvalidInput, "a socket"),
        _ => (ErrorKind::InvalidInput, "a device"),
    };
    Err(io::Error::new(kind, format!("it is {what}, not a regular file")))
}
