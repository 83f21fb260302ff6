//! Saves what a plugin or a script keeps between runs.

use std::fs::DirBuilder;
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use tempfile::NamedTempFile;

/// The file appears whole.
pub(crate) fn replace(path: &Path, data: &[u8]) -> io::Result<()> {
    Ok(draft(path, data)?.persist(path).map(drop)?)
}

/// A file to rename to `path`, in a folder that only the user can enter.
pub(crate) fn draft(path: &Path, data: &[u8]) -> io::Result<NamedTempFile> {
    let folder = path.parent().expect("it was joined to one");
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let mut draft = NamedTempFile::new_in(folder)?;
    draft.write_all(data)?;
    Ok(draft)
}
