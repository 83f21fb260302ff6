//! Gives installed packages files of their own.
//!
//! pnpm, bun and uv install a file as a hard link into the user's cache, and other projects link to the same file. A
//! write to it in the workspace would change all of them, and no mount can tell one name of a file from another.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use pinion_files::{Draft, PRIVATE, nofollow};
use pinion_sandbox::extension::{Context, Layer, OpenFile, id_of};
use rustix::fs::{OFlags, XattrFlags};

/// An installer links all of a folder's files or none, but for the few that it writes itself.
const SAMPLED_FILES: usize = 3;
const OWN_ATTRIBUTE: &str = "user.pinion";
const MAX_THREADS: usize = 8;

/// Replaces each hard link directly in these folders by a copy.
pub fn detach_hard_links(folders: &[PathBuf]) -> io::Result<()> {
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
            && rustix::fs::lgetxattr(file.path(), OWN_ATTRIBUTE, &mut [0u8; 0]).is_err()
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
    let mut original = nofollow::open(path, OFlags::RDONLY)?;
    let (folder, name) = nofollow::split(path)?;
    let draft = Draft::new(nofollow::folder(folder)?, name, PRIVATE)?;
    fill(draft.file(), &mut original)?;
    draft.replace().map(drop)
}

/// Copies a file. Its time is kept too, because Python's compiled files and build tools go by it.
fn fill(mut copy: &File, original: &mut File) -> io::Result<()> {
    let found = original.metadata()?;
    io::copy(&mut original.take(found.len()), &mut copy)?;
    copy.set_permissions(fs::Permissions::from_mode(found.mode() & 0o777))?;
    copy.set_modified(found.modified()?)
}

/// Brings the layer's copy of a cached file up to date, and returns it. `found` describes the cached file.
pub(crate) fn linkable_copy(layer: &Layer, path: &Path, found: &Metadata, open: &OpenFile) -> io::Result<PathBuf> {
    let copy = layer.links().join(id_of(path, ""));
    // A write in the project changes the copy, and the next install has to get the cache's file again.
    let stamp = |found: &Metadata| (found.len(), found.mtime(), found.mtime_nsec(), found.mode() & 0o777);
    if !copy.symlink_metadata().is_ok_and(|known| stamp(&known) == stamp(found)) {
        let _ = fs::remove_file(&copy);
        let (mut original, file) = (open()?, File::create_new(&copy).map_err(io::Error::other)?);
        fill(&file, &mut original)?;
        // The attribute says that the file's other names need no separating. Without it, it is only copied once more.
        let _ = rustix::fs::fsetxattr(&file, OWN_ATTRIBUTE, &[], XattrFlags::empty());
    }
    Ok(copy)
}
