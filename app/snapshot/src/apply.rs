//! Carries out a plan's steps. It is the only code that writes to the workspace.

use std::ffi::{OsStr, OsString};
use std::io::{self, Read};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::fchown;
use std::path::Path;

use pinion_files::nofollow::{self, Dir};
use pinion_files::{Draft, PRIVATE};
use rustix::fs::{AtFlags, FileType, Mode, OFlags, RawMode, fchmod, fstat, mkdirat, readlinkat, unlinkat};

use crate::Error;
use crate::error::Context;
use crate::id::Digest;
use crate::objects::{self, Objects};
use crate::plan::{State, Step};
use crate::tree::PERMISSIONS;

pub(crate) struct Restorer<'a> {
    pub(crate) objects: &'a Objects,
    pub(crate) workspace: &'a Path,
    pub(crate) should_stop: &'a dyn Fn() -> bool,
}

impl Restorer<'_> {
    /// Takes the steps inside a folder, and gives it `mode`, or else leaves it the mode it had.
    pub(crate) fn folder(&self, fd: &Dir, path: &Path, steps: &[Step], mode: Option<RawMode>) -> Result<(), Error> {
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

    fn step(&self, parent: &Dir, step: &Step) -> Result<(), Error> {
        if (self.should_stop)() {
            return Err(Error::Stopped);
        }
        let path = &self.workspace.join(&step.path);
        let name = step.path.file_name().unwrap_or_default();
        // This is the last check before something is destroyed, so it compares the content and not the times.
        let expect = |state: &State| match current(parent, name) {
            Ok(found) if found.as_ref() == Some(state) => Ok(()),
            Ok(_) => Err(Error::Changed(path.clone())),
            Err(error) => Err(error).in_workspace(path),
        };
        let enter = |mode| {
            let folder = nofollow::subfolder(parent, name).in_workspace(path)?;
            self.folder(&folder, path, &step.inside, mode)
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

        // A draft, unlike the file itself, has no hard link to a file elsewhere.
        match &step.to {
            State::Absent => Ok(()),
            State::Folder { mode } => {
                mkdirat(parent, name, Mode::RWXU).in_workspace(path)?;
                enter(Some(*mode))
            }
            State::Link { target } => {
                expect(occupant)?;
                Draft::replace_with_link(parent, name, target).in_workspace(path)
            }
            State::File { mode, content } => {
                let draft = draft(self.objects.open(*content)?, parent, name, *mode).in_workspace(path)?;
                expect(occupant)?;
                let placed = if *occupant == State::Absent { draft.create() } else { draft.replace() };
                placed.map(|file| _ = file.unlock()).in_workspace(path)
            }
        }
    }
}

/// Removes the drafts that a kill has left of these steps.
pub(crate) fn remove_drafts(folder: &Dir, steps: &[Step]) {
    for step in steps {
        let name = step.path.file_name().unwrap_or_default();
        // A draft that stays is listed by the next plan, like any other file.
        let _ = Draft::remove_abandoned(folder, name);
        if !step.inside.is_empty()
            && let Ok(inner) = nofollow::subfolder(folder, name)
        {
            remove_drafts(&inner, &step.inside);
        }
    }
}

fn draft(mut source: impl Read, folder: &Dir, name: &OsStr, mode: RawMode) -> io::Result<Draft> {
    let draft = Draft::new(folder, name, PRIVATE)?;
    io::copy(&mut source, &mut draft.file())?;
    if let Ok(replaced) = nofollow::stat(folder, name) {
        // Root in a container should not take over the user's files. Others may lack the right, which is no loss.
        let _ = fchown(draft.file(), Some(replaced.st_uid), Some(replaced.st_gid));
        draft.file().sync_data()?;
    }
    fchmod(draft.file(), Mode::from_raw_mode(mode))?;
    Ok(draft)
}

/// What is at a name now, or `None` if it is neither a file, a link nor absent.
fn current(parent: &Dir, name: &OsStr) -> io::Result<Option<State>> {
    let stat = match nofollow::stat(parent, name) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Some(State::Absent)),
        other => other?,
    };
    Ok(match FileType::from_raw_mode(stat.st_mode) {
        FileType::RegularFile => {
            let content = Digest::from(objects::hash(nofollow::open_in(parent, name, OFlags::RDONLY)?.0)?).into();
            Some(State::File { mode: stat.st_mode & PERMISSIONS, content })
        }
        FileType::Symlink => {
            Some(State::Link { target: OsString::from_vec(readlinkat(parent, name, Vec::new())?.into_bytes()) })
        }
        _ => None,
    })
}
