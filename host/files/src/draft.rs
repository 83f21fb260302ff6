//! A file that is written beside its place, and appears there whole.

use std::ffi::{OsStr, OsString};
use std::fs::{DirBuilder, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, fchown};
use std::path::Path;

use rustix::fs::{
    AtFlags, Mode, OFlags, RawMode, RenameFlags, XattrFlags, fgetxattr, flistxattr, fremovexattr, fsetxattr, linkat,
    openat, renameat, renameat_with, statat, unlinkat,
};
use rustix::io::Errno;

use crate::nofollow::{self, Dir, lock_named};

/// The name of each draft begins with this.
pub const DRAFT_PREFIX: &str = ".pinion-draft-";
/// The permissions of a new file that only the user can read.
pub const PRIVATE: u32 = 0o600;
/// The permissions of any other new file, before the umask.
pub const SHARED: u32 = 0o666;
/// Linux keeps no longer list of names, and no longer value.
const MAX_XATTR_BYTES: usize = 64 << 10;
/// The kernel drops or recomputes these whenever the content changes.
const BOUND_TO_CONTENT: [&[u8]; 3] = [b"security.capability", b"security.ima", b"security.evm"];

/// The next content of a file. Dropping it leaves nothing behind.
///
/// On Linux it has no name while it is written, so a kill leaves nothing either. Otherwise its name follows from the
/// file's, and the next draft for that file removes one that was abandoned. A draft is locked while it is open.
pub struct Draft {
    file: File,
    place: Place,
}

struct Place {
    folder: Dir,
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
        if let Some(file) = open_unnamed(&place.folder, mode) {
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
        let (folder, name) = open_folder_of(path, mode)?;
        Self::new(folder, name, mode)
    }

    /// Begins the file as [`beside`](Self::beside) does, and writes and syncs all of its content.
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

    /// Copies the owner, the group, the extended attributes and the mode. Access control lists are among the attributes.
    pub fn copy_attributes(&self, from: &File) -> io::Result<()> {
        let to = &self.file;
        let (old, new) = (from.metadata()?, to.metadata()?);
        if (old.uid(), old.gid()) != (new.uid(), new.gid()) {
            fchown(to, Some(old.uid()), Some(old.gid()))?;
        }
        let (wanted, inherited) = (extended_attributes(from)?, extended_attributes(to)?);
        for (name, _) in inherited.iter().filter(|(name, _)| wanted.iter().all(|(kept, _)| kept != name)) {
            // A label that the system puts on each new file cannot be removed, and does no harm.
            _ = fremovexattr(to, &name[..]);
        }
        for (name, value) in wanted.iter().filter(|attribute| !inherited.contains(attribute)) {
            fsetxattr(to, &name[..], value, XattrFlags::empty())?;
        }
        if to.metadata()?.mode() == old.mode() { Ok(()) } else { to.set_permissions(old.permissions()) }
    }

    /// Takes the place of whatever has the name. Sync [`file`](Self::file) first if that must outlast a loss of power.
    pub fn replace(self) -> io::Result<File> {
        let Self { file, mut place } = self;
        if !place.is_named {
            place.take_name(|folder, draft| link_unnamed(&file, folder, draft))?;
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
            return Ok(link_unnamed(&file, folder, target).map(|()| file)?);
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
        Ok(Self { folder: folder.as_fd().try_clone_to_owned()?.into(), target: target.into(), draft, is_named: false })
    }

    fn take_name<T>(&mut self, make: impl Fn(&Dir, &OsStr) -> rustix::io::Result<T>) -> io::Result<T> {
        loop {
            match make(&self.folder, &self.draft) {
                Err(Errno::EXIST) => self.remove_abandoned()?,
                made => return Ok(made.inspect(|_| self.is_named = true)?),
            }
        }
    }

    /// A draft that is in use is locked, so this waits until it has been renamed.
    fn remove_abandoned(&self) -> io::Result<()> {
        let is_abandoned = match nofollow::open_in(&self.folder, &self.draft, OFlags::RDONLY) {
            Ok((other, _)) => lock_named(&other, &self.folder, &self.draft)?,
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

/// Makes and opens the folder for a file that is to have `mode`, and returns it with the file's name.
pub(crate) fn open_folder_of(path: &Path, mode: u32) -> io::Result<(Dir, &OsStr)> {
    let (folder, name) = nofollow::split(path)?;
    let folder = Path::new(".").join(folder);
    let open = || Dir::open_ambient_dir(&folder, cap_std::ambient_authority());
    let opened = match open() {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
            let is_private = mode & 0o077 == 0;
            DirBuilder::new().recursive(true).mode(if is_private { 0o700 } else { 0o777 }).create(&folder)?;
            open()
        }
        opened => opened,
    };
    Ok((opened?, name))
}

/// Opens a file that has no name yet, which only some of Linux's file systems offer.
#[cfg(target_os = "linux")]
fn open_unnamed(folder: &Dir, mode: Mode) -> Option<File> {
    let file = File::from(openat(folder, ".", OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC, mode).ok()?);
    Path::new(&path_in_proc(&file)).is_symlink().then_some(file)
}

#[cfg(not(target_os = "linux"))]
fn open_unnamed(_: &Dir, _: Mode) -> Option<File> {
    None
}

fn link_unnamed(file: &File, folder: &Dir, name: &OsStr) -> rustix::io::Result<()> {
    linkat(rustix::fs::CWD, path_in_proc(file), folder, name, AtFlags::SYMLINK_FOLLOW)
}

fn path_in_proc(file: &File) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}

fn extended_attributes(file: &File) -> io::Result<Vec<(Vec<u8>, Vec<u8>)>> {
    let mut buffer = vec![0; MAX_XATTR_BYTES];
    // A file system without extended attributes fails here.
    let length = flistxattr(file, &mut buffer[..]).unwrap_or(0);
    let names = buffer[..length].to_vec();
    let names = names.split(|byte| *byte == 0).filter(|name| !name.is_empty() && !BOUND_TO_CONTENT.contains(name));
    let with_value = |name: &[u8]| {
        let length = fgetxattr(file, name, &mut buffer[..])?;
        Ok((name.to_vec(), buffer[..length].to_vec()))
    };
    names.map(with_value).collect()
}
