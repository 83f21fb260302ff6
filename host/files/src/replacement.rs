//! Chooses how a file gets its new content, and lets its writers take turns.

use std::ffi::{CString, OsStr};
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, OFlags, unlinkat};
use rustix::io::Errno;

use crate::draft::{Draft, PRIVATE, SHARED, open_folder_of};
use crate::in_place::overwrite_then;
use crate::nofollow::{self, Dir, lock_named};

/// While a file is overwritten in place, its new content is also in a file with this ending.
const BACKUP_SUFFIX: &str = ".pinion-new";
/// Linux follows no more links than this.
const MAX_LINKS: usize = 40;

/// Sets a file's content, and makes the file and its folders if needed. Links, the mode and the owner are kept.
pub fn replace(path: &Path, data: &[u8]) -> io::Result<()> {
    replace_with_mode(path, data, SHARED)
}

/// Does what [`replace`] does. Only the user can read the file and the folders that it makes.
pub fn replace_private(path: &Path, data: &[u8]) -> io::Result<()> {
    replace_with_mode(path, data, PRIVATE)
}

fn replace_with_mode(path: &Path, data: &[u8], mode: u32) -> io::Result<()> {
    let path = follow_links(path)?;
    let (folder, name) = open_folder_of(&path, mode)?;
    Replacement { mode, ..Replacement::default() }.write(&folder, name, data)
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
    pub fn write(&self, folder: &Dir, name: &OsStr, data: &[u8]) -> io::Result<()> {
        loop {
            // Opening it for writing respects a file that is read-only, which a rename would not.
            match nofollow::open_in(folder, name, OFlags::RDWR) {
                Ok((old, _)) if lock_named(&old, folder, name)? => {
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

    /// Sets the content of the file at a real path, and makes its folders if needed.
    pub fn write_real(&self, real: &Path, data: &[u8]) -> io::Result<()> {
        let (folder, name) = nofollow::split(real)?;
        self.write(&nofollow::make_folder(folder, 0o777)?, name, data)
    }

    fn change(&self, folder: &Dir, name: &OsStr, old: &File, data: &[u8]) -> io::Result<()> {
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

    fn rename_over(&self, folder: &Dir, name: &OsStr, old: &File, data: &[u8]) -> io::Result<()> {
        let draft = filled(folder, name, PRIVATE, data)?;
        draft.copy_attributes(old)?;
        draft.file().sync_data()?;
        // An editor takes no lock, so the last check comes as late as it can, and opens the file anew.
        (self.check)(nofollow::open_in(folder, name, OFlags::RDONLY).ok().map(|(file, _)| file).as_ref())?;
        draft.replace().map(|file| _ = file.unlock())
    }
}

fn filled(folder: &Dir, name: &OsStr, mode: u32, data: &[u8]) -> io::Result<Draft> {
    let draft = Draft::new(folder, name, mode)?;
    draft.file().write_all(data)?;
    Ok(draft)
}

/// The folder is not the user's to change, the owner or an attribute cannot be given, or the file is a mount.
fn forbids_renaming(cause: &io::Error) -> bool {
    use libc::{EACCES, EBUSY, EINVAL, ENOTSUP, EPERM, ERANGE, EROFS, EXDEV};
    matches!(cause.raw_os_error(), Some(EACCES | EPERM | EROFS | EBUSY | EXDEV | EINVAL | ENOTSUP | ERANGE))
}
