//! Copies one file into the agent directory.

use std::fs::{self, File};
use std::io;
use std::path::Path;

/// Copies a file whole or not at all. It keeps the time, which orders sessions, and the permissions.
pub(crate) fn copy_file(from: &Path, to: &Path) -> io::Result<bool> {
    if to.symlink_metadata().is_ok() {
        return Ok(false);
    }
    fs::create_dir_all(to.parent().expect("it is in the agent directory"))?;
    let (mut original, draft) = (File::open(from)?, pinion_files::Draft::beside(to, pinion_files::PRIVATE)?);
    io::copy(&mut original, &mut draft.file())?;
    let found = original.metadata()?;
    draft.file().set_permissions(found.permissions())?;
    draft.file().set_modified(found.modified()?)?;
    draft.create().map(|_| true)
}
