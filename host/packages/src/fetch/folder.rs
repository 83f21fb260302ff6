//! Reads a package from a folder. No link in it is followed.

use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::{fmt, fs};

use walkdir::{DirEntry, WalkDir};

use crate::contents::{Contents, File, may_hold_files};
use crate::{Error, Result};

pub(super) fn read(root: &Path) -> Result<Contents> {
    let (label, mut contents) = (root.display().to_string(), Contents::default());
    let relative = |entry: &DirEntry| entry.path().strip_prefix(root).unwrap_or(root).to_string_lossy().into_owned();
    let entries = WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter();
    for entry in entries.filter_entry(|entry| !entry.file_type().is_dir() || may_hold_files(&relative(entry))) {
        let entry = entry.map_err(|cause| unreadable(root, cause))?;
        let found = entry.metadata().map_err(|cause| unreadable(entry.path(), cause))?;
        let path = relative(&entry);
        if !found.is_dir() && contents.admit(&label, &path, found.is_file().then_some(found.len()))? {
            let mut bytes = Vec::new();
            let read = fs::File::open(entry.path()).and_then(|file| file.take(found.len()).read_to_end(&mut bytes));
            read.map_err(|cause| unreadable(entry.path(), cause))?;
            contents.add(&label, &path, File { bytes, is_executable: found.permissions().mode() & 0o100 != 0 })?;
        }
    }
    Ok(contents)
}

fn unreadable(path: &Path, cause: impl fmt::Display) -> Error {
    Error::new(format!("{} cannot be read: {cause}. Check its permissions.", path.display()))
}
