//! Makes what was written to the store survive a loss of power.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// A file system commits the syncs that wait at one time together.
const THREADS: usize = 16;

/// Syncs files and folders, of which the first is on the store's file system.
pub(crate) fn all(paths: &[PathBuf]) -> io::Result<()> {
    // One call for the file system is faster for many files. For a few it is not, as it waits for other programs' too.
    #[cfg(target_os = "linux")]
    if paths.len() > 16 * THREADS {
        return Ok(rustix::fs::syncfs(File::open(&paths[0])?)?);
    }
    std::thread::scope(|scope| {
        let threads = paths.chunks(paths.len().div_ceil(THREADS).max(1)).map(|share| {
            std::thread::Builder::new().spawn_scoped(scope, move || share.iter().try_for_each(|path| one(path)))
        });
        let threads = threads.collect::<io::Result<Vec<_>>>()?;
        threads.into_iter().try_for_each(|thread| thread.join().expect("syncing does not panic"))
    })
}

fn one(path: &Path) -> io::Result<()> {
    // This is the plain call. On macOS, `sync_all` would also empty the drive's cache for each file.
    match File::open(path).and_then(|file| Ok(rustix::fs::fsync(file)?)) {
        // Some file systems cannot sync a folder.
        Err(cause) if matches!(cause.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported) => Ok(()),
        synced => synced,
    }
}
