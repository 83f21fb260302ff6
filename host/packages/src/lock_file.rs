//! Reads and replaces lock files.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

use crate::error::fail;
use crate::lock::{Lock, ProjectLock, VERSION, Versioned};
use crate::{Error, Places, Result};

const MAX_USER_BYTES: u64 = 64 << 20;
const MAX_PROJECT_BYTES: u64 = 256 << 10;

/// Keeps other writers out until it is dropped. Readers need none, since files are replaced whole.
pub(crate) fn exclude_writers(places: &Places) -> Result<File> {
    let folder = &places.agent_dir;
    let handle = fs::create_dir_all(folder).and_then(|()| File::open(folder));
    let handle = handle.map_err(|cause| Error::unwritable(folder, cause))?;
    // A file system without locks still has to hold packages.
    _ = handle.lock();
    Ok(handle)
}

pub(crate) fn read_user(places: &Places) -> Result<Lock> {
    let path = places.user_lock();
    read(&path, path.metadata(), MAX_USER_BYTES)
}

/// A link is not followed, since a project could aim it at any file.
pub(crate) fn read_project(path: &Path) -> Result<ProjectLock> {
    read(path, path.symlink_metadata(), MAX_PROJECT_BYTES)
}

pub(crate) fn write_user(places: &Places, lock: &Lock) -> Result<()> {
    let path = places.user_lock();
    // It may be a link into a dotfiles repository, which has to stay one.
    replace(&path.canonicalize().unwrap_or(path), lock, 0o600)
}

pub(crate) fn write_project(path: &Path, lock: &ProjectLock) -> Result<()> {
    replace(path, lock, 0o644)
}

fn read<T: Versioned>(path: &Path, found: io::Result<fs::Metadata>, max_bytes: u64) -> Result<T> {
    let broken = |cause: &dyn std::fmt::Display| {
        Error::new(format!("{} cannot be used: {cause}; mend it, or delete it and install again.", path.display()))
    };
    let bytes = match found {
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(T::default()),
        Ok(found) if !found.is_file() => return Err(broken(&"it is not a plain file")),
        Ok(found) if found.len() > max_bytes => return Err(broken(&format!("it is over {} KiB", max_bytes >> 10))),
        found => found.and_then(|_| fs::read(path)).map_err(|cause| broken(&cause))?,
    };
    let json = crate::scripts::without_bom(&bytes);
    let parsed = serde_json::from_slice::<T>(json);
    let version = match &parsed {
        Ok(lock) => Some(lock.version()),
        Err(_) => serde_json::from_slice::<serde_json::Value>(json).ok().and_then(|lock| lock["version"].as_u64()),
    };
    if let Some(version) = version.filter(|version| *version > VERSION) {
        fail!("{} has format {version}, and this pinion reads {VERSION}; upgrade pinion.", path.display());
    }
    parsed.map_err(|cause| broken(&cause))
}

fn replace(path: &Path, lock: &impl Versioned, mode: u32) -> Result<()> {
    let write = || {
        // A repository can put a link in the place of its lock file, so none is followed.
        let text = serde_json::to_string_pretty(lock)? + "\n";
        pinion_files::Draft::holding(path, mode, text.as_bytes())?.replace().map(drop)
    };
    write().map_err(|cause| Error::unwritable(path, cause))
}
