//! The packages' folders in the agent directory.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::TempDir;
use walkdir::WalkDir;

use crate::contents::Contents;
use crate::{Error, Places, Result};

const SCRATCH_PREFIX: &str = ".scratch-";
/// Only the one writer of the lock file uses this folder.
const DRAFTS: &str = ".scratch-install";
/// A file with this ending stands beside a package's folder that is to be removed once no lock file names it.
const REMOVAL_EXTENSION: &str = "removing";
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 60 * 60);

/// Makes a scratch folder. It is not in the temp folder, where a confined command could change it.
pub(crate) fn scratch(places: &Places) -> Result<TempDir> {
    let store = places.store();
    // An install that was interrupted leaves its folder behind.
    for entry in store.read_dir().into_iter().flatten().flatten() {
        let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        if entry.file_name().to_string_lossy().starts_with(SCRATCH_PREFIX) && age() > Some(ABANDONED_AFTER) {
            _ = fs::remove_dir_all(entry.path());
        }
    }
    let made =
        fs::create_dir_all(&store).and_then(|()| tempfile::Builder::new().prefix(SCRATCH_PREFIX).tempdir_in(&store));
    made.map_err(|cause| Error::unwritable(&store, cause))
}

/// Whether `folder` has these files and no others.
pub(crate) fn holds(folder: &Path, contents: &Contents) -> bool {
    let found = WalkDir::new(folder).into_iter().flatten().filter(|entry| !entry.file_type().is_dir());
    let is_same = |path: &Path, bytes: &[u8]| {
        path.metadata().is_ok_and(|found| found.len() == bytes.len() as u64)
            && fs::read(path).is_ok_and(|found| found == bytes)
    };
    found.count() == contents.files.len()
        && contents.files.iter().all(|(path, file)| is_same(&folder.join(path), &file.bytes))
}

/// Writes a package's folder, which appears whole. One that is there already is replaced only if it is damaged.
pub(crate) fn write(places: &Places, folder: &Path, contents: &Contents) -> Result<()> {
    if holds(folder, contents) {
        return Ok(());
    }
    let drafts = places.store().join(DRAFTS);
    let draft = drafts.join("new");
    let write = || -> io::Result<()> {
        write_files(&draft, contents, true)?;
        if folder.symlink_metadata().is_ok() {
            fs::rename(folder, drafts.join("damaged"))?;
        }
        fs::rename(&draft, folder)
    };
    let written = write();
    _ = fs::remove_dir_all(drafts);
    written.map_err(|cause| Error::unwritable(folder, cause))
}

pub(crate) fn write_files(folder: &Path, contents: &Contents, is_lasting: bool) -> io::Result<()> {
    for (path, file) in &contents.files {
        let (is_dependency, path) = (path.starts_with("node_modules/"), folder.join(path));
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        let mode = if file.is_executable { 0o555 } else { 0o444 };
        let mut written = OpenOptions::new().write(true).create_new(true).mode(mode).open(path)?;
        written.write_all(&file.bytes)?;
        // There can be thousands of those, and an update restores them.
        if is_lasting && !is_dependency {
            written.sync_data()?;
        }
    }
    Ok(())
}

/// Lets [`remove_leftovers`] find a folder, even in a later run. Without space for the marker, only this run removes it.
pub(crate) fn mark_for_removal(folder: &Path) {
    _ = fs::File::create(folder.with_extension(REMOVAL_EXTENSION));
}

/// Removes what a change that was cut short has left. What stays behind all the same is never loaded.
pub(crate) fn remove_leftovers(places: &Places, in_use: &[PathBuf]) {
    _ = fs::remove_dir_all(places.store().join(DRAFTS));
    let files = places.store().read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    for marker in files.filter(|file| file.extension().is_some_and(|ending| ending == REMOVAL_EXTENSION)) {
        if !in_use.contains(&marker.with_extension("")) {
            _ = fs::remove_dir_all(marker.with_extension(""));
        }
        _ = fs::remove_file(marker);
    }
}
