//! Reads a package from a folder. No link in it is followed.

use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::{fmt, fs};

use walkdir::{DirEntry, WalkDir};

use crate::contents::{Contents, File};
use crate::{Error, Result};

pub(super) fn read(root: &Path) -> Result<Contents> {
    let label = root.display().to_string();
    let relative = |entry: &DirEntry| entry.path().strip_prefix(root).unwrap_or(root).to_string_lossy().into_owned();
    let top: Vec<_> = WalkDir::new(root).max_depth(3).into_iter().flatten().map(|entry| relative(&entry)).collect();
    let mut contents = Contents::for_tree(top.iter().map(String::as_str));
    let mut entries = WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter();
    while let Some(entry) = entries.next() {
        let entry = entry.map_err(|cause| unreadable(root, cause))?;
        // Dependencies come from the registry, without those for development.
        let is_unwanted = entry.file_name() == "node_modules" || !contents.may_hold_files(&relative(&entry));
        if entry.file_type().is_dir() && is_unwanted {
            entries.skip_current_dir();
        }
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

/// A package of one extension.
pub(super) fn read_script(path: &Path) -> Result<Contents> {
    let inside = format!("extensions/{}", path.file_name().unwrap_or_default().to_string_lossy());
    let (mut contents, bytes) = (Contents::for_tree([&*inside].into_iter()), pinion_inspection::read_plugin(path)?);
    contents.add(&path.to_string_lossy(), &inside, File { bytes, is_executable: false }).map(|()| contents)
}

fn unreadable(path: &Path, cause: impl fmt::Display) -> Error {
    Error::new(format!("Cannot read {}: {cause}. Check its permissions.", path.display()))
}
