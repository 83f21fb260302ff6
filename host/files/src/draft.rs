//! A file that is written beside its place, and appears there whole.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;

use rustix::fs::{
    AtFlags, Mode, OFlags, RawMode, RenameFlags, linkat, openat, renameat, renameat_with, statat, unlinkat,
};
use rustix::io::Errno;

use crate::lock::lock_named;
use crate::open_regular;

/// The name of each draft begins with this.
pub const DRAFT_PREFIX: &str = ".pinion-draft-";

/// The next content of a file. Dropping it leaves nothing behind.
///
/// On Linux it has no name while it is written, so a kill leaves nothing either. Otherwise its name follows from the
/// file's, and the next draft for that file removes one that was abandoned. A draft is locked for as long as it is open.
pub struct Draft {
    file: File,
    place: Place,
}

struct Place {
    folder: OwnedFd,
    target: OsString,
    draft: OsString,
    /// Whether the draft's name exists, and is this draft's.
    is_named: bool,
}

impl Draft {
    /// Begins the file `name` in an open folder. `mode` is subject to the umask.
    pub fn new(folder: impl AsFd, name: &OsStr, mode: u32) -> io::Result<Self> {
        let mut place = Place::new(folder, name)?;
        let mode = Mode::from_raw_mode(mode as RawMode);
        if let Some(file) = unnamed::open(&place.folder, mode) {
            _ = file.try_lock();
            return Ok(Self { file, place });
        }
        let flags = OFlags::RDWR | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        loop {
            let file = File::from(place.take_name(|folder, draft| openat(folder, draft, flags, mode))?);
            // Until it is locked, another writer can take it for abandoned.
            place.is_named = lock_named(&file, &place.folder, &place.draft)?;
            if place.is_named {
                return Ok(Self { file, place });
            }
        }
    }

    /// Begins the file at `path`, and makes its folders. A link at `path` is replaced, not followed.
    pub fn beside(path: &Path, mode: u32) -> io::Result<Self> {
        let (folder, name) = crate::open_folder_of(path, mode)?;
        Self::new(folder, name.as_os_str(), mode)
    }

    /// As [`beside`](Self::beside), with all of its content written and synced.
    pub fn holding(path: &Path, mode: u32, data: &[u8]) -> io::Result<Self> {
        let draft = Self::beside(path, mode)?;
        io::Write::write_all(&mut &draft.file, data)?;
        draft.file.sync_data().map(|()| draft)
    }

    /// Puts a symbolic link to `target` in the place of whatever has the name.
    pub fn replace_with_link(folder: impl AsFd, name: &OsStr, target: &OsStr) -> io::Result<()> {
        let mut place = Place::new(folder, name)?;
        place.take_name(|folder, draft| rustix::fs::symlinkat(target, folder, draft))?;
        renameat(&place.folder, &place.draft, &place.folder, &place.target)?;
        place.is_named = false;
        Ok(())
    }

    /// Removes the draft that a killed process left for the file `name`, if there is one.
    pub fn remove_abandoned(folder: impl AsFd, name: &OsStr) -> io::Result<()> {
        Place::new(folder, name)?.remove_abandoned()
    }

    /// The file to write to.
    pub fn file(&self) -> &File {
        &self.file
    }

    /// Takes over the owner, the group, the extended attributes and the mode of another file.
    pub fn copy_attributes(&self, from: &File) -> io::Result<()> {
        crate::attributes::copy(from, &self.file)
    }

    /// Takes the place of whatever has the name. Sync [`file`](Self::file) first if that must outlast a loss of power.
    pub fn replace(self) -> io::Result<File> {
        let Self { file, mut place } = self;
        if !place.is_named {
            place.take_name(|folder, draft| unnamed::link(&file, folder, draft))?;
        }
        renameat(&place.folder, &place.draft, &place.folder, &place.target)?;
        place.is_named = false;
        Ok(file)
    }

    /// Takes the name, or fails with `AlreadyExists`.
    pub fn create(self) -> io::Result<File> {
        let Self { file, mut place } = self;
        let Place { folder, target, draft, .. } = &place;
        if !place.is_named {
            return Ok(unnamed::link(&file, folder, target).map(|()| file)?);
        }
        match renameat_with(folder, draft, folder, target, RenameFlags::NOREPLACE) {
            // Network file systems lack the flag, and some that are shared with a virtual machine lack links too.
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {
                match linkat(folder, draft, folder, target, AtFlags::empty()) {
                    Ok(()) => return Ok(file),
                    Err(_) if statat(folder, target, AtFlags::SYMLINK_NOFOLLOW).is_ok() => Err(Errno::EXIST),
                    Err(_) => renameat(folder, draft, folder, target),
                }
            }
            renamed => renamed,
        }?;
        place.is_named = false;
        Ok(file)
    }
}

impl Place {
    fn new(folder: impl AsFd, target: &OsStr) -> io::Result<Self> {
        let draft = format!("{DRAFT_PREFIX}{}", &blake3::hash(target.as_encoded_bytes()).to_hex()[..16]).into();
        Ok(Self { folder: folder.as_fd().try_clone_to_owned()?, target: target.into(), draft, is_named: false })
    }

    fn take_name<T>(&mut self, make: impl Fn(&OwnedFd, &OsStr) -> rustix::io::Result<T>) -> io::Result<T> {
        loop {
            match make(&self.folder, &self.draft) {
                Err(Errno::EXIST) => self.remove_abandoned()?,
                made => return Ok(made.inspect(|_| self.is_named = true)?),
            }
        }
    }

    /// A draft that is in use is locked, so this waits until it has been renamed.
    fn remove_abandoned(&self) -> io::Result<()> {
        let is_abandoned = match open_regular(&self.folder, &self.draft, OFlags::RDONLY) {
            Ok(other) => lock_named(&other, &self.folder, &self.draft)?,
            Err(cause) => cause.kind() != io::ErrorKind::NotFound,
        };
        match is_abandoned.then(|| unlinkat(&self.folder, &self.draft, AtFlags::empty())) {
            None | Some(Ok(()) | Err(Errno::NOENT)) => Ok(()),
            Some(Err(cause)) => Err(cause.into()),
        }
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        if self.is_named {
            _ = unlinkat(&self.folder, &self.draft, AtFlags::empty());
        }
    }
}

/// Files that have no name yet, which only some of Linux's file systems offer.
mod unnamed {
    use std::os::fd::AsRawFd;

    use super::*;

    #[cfg(target_os = "linux")]
    pub fn open(folder: &OwnedFd, mode: Mode) -> Option<File> {
        let file = File::from(openat(folder, ".", OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC, mode).ok()?);
        Path::new(&path(&file)).is_symlink().then_some(file)
    }

    #[cfg(not(target_os = "linux"))]
    pub fn open(_: &OwnedFd, _: Mode) -> Option<File> {
        None
    }

    pub fn link(file: &File, folder: &OwnedFd, name: &OsStr) -> rustix::io::Result<()> {
        linkat(rustix::fs::CWD, path(file), folder, name, AtFlags::SYMLINK_FOLLOW)
    }

    fn path(file: &File) -> String {
        format!("/proc/self/fd/{}", file.as_raw_fd())
    }
}
