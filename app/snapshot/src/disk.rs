//! How the store's files are made, named and synced.
//!
//! A file gets its name only once it is whole, so a kill or a full disk leaves at most a temporary file. That is no
//! `Draft`, because a draft has to know its name before its content, and takes a lock that these files do not need.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};

/// A file system commits the syncs that wait at one time together.
const SYNC_THREADS: usize = 16;

pub(crate) fn temporary_in(folder: &Path) -> io::Result<NamedTempFile> {
    NamedTempFile::new_in(folder).or_else(|_| fs::create_dir_all(folder).and_then(|()| NamedTempFile::new_in(folder)))
}

/// Names a temporary file, which the caller has yet to sync.
pub(crate) fn place(temporary: TempPath, path: &Path) -> io::Result<()> {
    // A snapshot may count on the file that this replaces.
    if path.exists() {
        sync_one(&temporary)?;
    }
    Ok(temporary.persist(path)?)
}

/// The files in a folder that have this extension.
pub(crate) fn with_extension(folder: &Path, extension: &str) -> impl Iterator<Item = PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(move |path| path.extension().is_some_and(|found| found == extension))
}

/// Syncs files and folders, of which the first is on the store's file system.
pub(crate) fn sync_all(paths: &[PathBuf]) -> io::Result<()> {
    // One call for the file system is faster for many files. For a few it is not, as it waits for other programs' too.
    #[cfg(target_os = "linux")]
    if paths.len() > 16 * SYNC_THREADS {
        return Ok(rustix::fs::syncfs(File::open(&paths[0])?)?);
    }
    std::thread::scope(|scope| {
        let threads = paths.chunks(paths.len().div_ceil(SYNC_THREADS).max(1)).map(|share| {
            std::thread::Builder::new().spawn_scoped(scope, move || share.iter().try_for_each(|path| sync_one(path)))
        });
        let threads = threads.collect::<io::Result<Vec<_>>>()?;
        threads.into_iter().try_for_each(|thread| thread.join().expect("syncing does not panic"))
    })
}

fn sync_one(path: &Path) -> io::Result<()> {
    // This is the plain call. On macOS, `File::sync_all` would also empty the drive's cache for each file.
    match File::open(path).and_then(|file| Ok(rustix::fs::fsync(file)?)) {
        // Some file systems cannot sync a folder.
        Err(cause) if matches!(cause.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported) => Ok(()),
        synced => synced,
    }
}
