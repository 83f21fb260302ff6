//! Gives installed packages files of their own.
//!
//! pnpm, bun and uv install a file as a hard link into the user's cache, and other projects link to the same file. A
//! write to it in the workspace would change all of them, and no mount can tell one name of a file from another.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use pinion_files::{Draft, PRIVATE};

use crate::error::Context;
use crate::{Mode, ReadablePath, nofollow};

/// An installer links all of a folder's files or none, but for the few that it writes itself.
const SAMPLED_FILES: usize = 3;
const OWN_MARK: &str = "user.pinion";
const MAX_THREADS: usize = 8;

/// Replaces each hard link directly in these folders by a copy.
pub(crate) fn detach(folders: &[PathBuf]) -> io::Result<()> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    std::thread::scope(|scope| {
        let parts = folders.chunks(folders.len().div_ceil(threads).max(1));
        let workers: Vec<_> =
            parts.map(|part| scope.spawn(move || part.iter().try_for_each(|it| detach_in(it)))).collect();
        workers.into_iter().try_for_each(|worker| worker.join().expect("it does not panic"))
    })
}

fn detach_in(folder: &Path) -> io::Result<()> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let files: Vec<_> = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file())).collect();
    let user = rustix::process::geteuid().as_raw();
    let is_linked = |file: &&fs::DirEntry| {
        file.metadata().is_ok_and(|found| found.nlink() > 1 && found.uid() == user)
            && rustix::fs::lgetxattr(file.path(), OWN_MARK, &mut [0u8; 0]).is_err()
    };
    if !files.iter().take(SAMPLED_FILES).any(|file| is_linked(&file)) {
        return Ok(());
    }
    for path in files.iter().filter(is_linked).map(fs::DirEntry::path) {
        match copy_in_place(&path) {
            // An install outside may be at work there.
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            done => done.context(format_args!("cannot separate {} from the package cache", path.display()))?,
        }
    }
    Ok(())
}

fn copy_in_place(path: &Path) -> io::Result<()> {
    let mut original = ReadablePath::new(path.into(), Mode::Off).open()?;
    let (folder, name) = nofollow::split(path)?;
    let draft = Draft::new(nofollow::folder(folder)?, name, PRIVATE)?;
    fill(draft.file(), &mut original)?;
    draft.replace().map(drop)
}

/// The time is kept too, because Python's compiled files and build tools go by it.
pub(crate) fn fill(mut copy: &File, original: &mut File) -> io::Result<()> {
    let found = original.metadata()?;
    io::copy(&mut original.take(found.len()), &mut copy)?;
    copy.set_permissions(fs::Permissions::from_mode(found.mode() & 0o777))?;
    copy.set_modified(found.modified()?)
}

/// Says that a file's other names are in the sandbox's own layer. Without the mark it is only copied once more.
#[cfg(target_os = "linux")]
pub(crate) fn mark_as_own(file: &File) {
    let _ = rustix::fs::fsetxattr(file, OWN_MARK, &[], rustix::fs::XattrFlags::empty());
}
