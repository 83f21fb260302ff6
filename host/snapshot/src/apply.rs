//! Carries out a plan's steps. It is the only code that writes to the workspace.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::fchown;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use rustix::fs::{
    AtFlags, FileType, Mode, OFlags, RawMode, fchmod, fstat, mkdirat, openat, readlinkat, renameat, symlinkat, unlinkat,
};

use crate::error::Context;
use crate::objects::{self, Objects};
use crate::plan::{State, Step};
use crate::tree::PERMISSIONS;
use crate::{Error, nofollow};

pub(crate) struct Restorer<'a> {
    pub(crate) objects: &'a Objects,
    pub(crate) workspace: &'a Path,
}

impl Restorer<'_> {
    /// Takes the steps inside a folder, and gives it `mode`, or else leaves it the mode it had.
    pub(crate) fn folder(
        &self,
        fd: BorrowedFd,
        path: &Path,
        steps: &[Step],
        mode: Option<RawMode>,
    ) -> Result<(), Error> {
        let found = fstat(fd).in_workspace(path)?.st_mode;
        let writable = found | 0o700;
        if writable != found {
            // If this was needed and failed, a step will say so.
            let _ = fchmod(fd, Mode::from_raw_mode(writable));
        }
        // Deleting comes first: it frees space, and on some file systems `a` and `A` are one name.
        let (deletions, others): (Vec<_>, Vec<_>) = steps.iter().partition(|step| step.to == State::Absent);
        let result = deletions.into_iter().chain(others).try_for_each(|step| self.step(fd, step));
        let wanted = mode.map_or(found, |mode| found & !PERMISSIONS | mode);
        if fstat(fd).in_workspace(path)?.st_mode != wanted {
            fchmod(fd, Mode::from_raw_mode(wanted)).in_workspace(path)?;
        }
        result
    }

    fn step(&self, parent: BorrowedFd, step: &Step) -> Result<(), Error> {
        let path = &self.workspace.join(&step.path);
        let name = step.path.file_name().unwrap_or_default();
        // The last look before something is destroyed, and at its content rather than its times.
        let expect = |state: &State| match current(parent, name) {
            Ok(found) if found.as_ref() == Some(state) => Ok(()),
            Ok(_) => Err(Error::Changed(path.clone())),
            Err(error) => Err(error).in_workspace(path),
        };
        let enter = |mode| {
            let folder = nofollow::folder(parent, name).in_workspace(path)?;
            self.folder(folder.as_fd(), path, &step.inside, mode)
        };

        let mut occupant = &State::Absent;
        match (&step.from, &step.to) {
            (State::Folder { .. }, State::Folder { mode }) => return enter(Some(*mode)),
            (State::Folder { .. }, _) => {
                enter(None)?;
                unlinkat(parent, name, AtFlags::REMOVEDIR).in_workspace(path)?;
            }
            (State::File { .. } | State::Link { .. }, State::Absent | State::Folder { .. }) => {
                expect(&step.from)?;
                unlinkat(parent, name, AtFlags::empty()).in_workspace(path)?;
            }
            _ => occupant = &step.from,
        }

        // A rename is atomic, and does not write through a hard link to a file elsewhere.
        let temporary = Temporary::new(parent);
        match &step.to {
            State::Absent => return Ok(()),
            State::Folder { mode } => {
                mkdirat(parent, name, Mode::RWXU).in_workspace(path)?;
                return enter(Some(*mode));
            }
            State::Link { target } => symlinkat(target, parent, &temporary.name).in_workspace(path)?,
            State::File { mode, content } => {
                let source = self.objects.open(*content)?;
                temporary.write(source, *mode, name).in_workspace(path)?;
            }
        }
        expect(occupant)?;
        renameat(parent, &temporary.name, parent, name).in_workspace(path)
    }
}

/// What is at a name now, or `None` if it is neither a file, a link nor absent.
fn current(parent: BorrowedFd, name: &OsStr) -> io::Result<Option<State>> {
    let stat = match nofollow::stat(parent, name) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Some(State::Absent)),
        other => other?,
    };
    Ok(match FileType::from_raw_mode(stat.st_mode) {
        FileType::RegularFile => {
            let content = objects::hash(nofollow::file(parent, name)?.0)?.into();
            Some(State::File { mode: stat.st_mode & PERMISSIONS, content })
        }
        FileType::Symlink => {
            Some(State::Link { target: OsString::from_vec(readlinkat(parent, name, Vec::new())?.into_bytes()) })
        }
        _ => None,
    })
}

/// A name in a folder. Whatever is left under it is removed on drop.
struct Temporary<'a> {
    folder: BorrowedFd<'a>,
    name: String,
}

impl Temporary<'_> {
    fn new(folder: BorrowedFd) -> Temporary {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let name = format!(".pinion-rewind-{}-{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
        Temporary { folder, name }
    }

    fn write(&self, mut source: File, mode: RawMode, replaces: &OsStr) -> io::Result<()> {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let mut file = File::from(openat(self.folder, &self.name, flags, Mode::RUSR | Mode::WUSR)?);
        io::copy(&mut source, &mut file)?;
        // Root in a container should not take over the user's files. Others may lack the right, which is no loss.
        if let Ok(replaced) = nofollow::stat(self.folder, replaces) {
            let _ = fchown(&file, Some(replaced.st_uid), Some(replaced.st_gid));
        }
        Ok(fchmod(&file, Mode::from_raw_mode(mode))?)
    }
}

impl Drop for Temporary<'_> {
    fn drop(&mut self) {
        let _ = unlinkat(self.folder, &self.name, AtFlags::empty());
    }
}
