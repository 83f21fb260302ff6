//! Paths as models write them.

use crate::fs::{self, Entry, FileKind};

/// The path that a model meant. Users mention files as `@path` and models copy the mark, so it is
/// dropped unless it is part of a real name, as in `@types/node`. Needs the `read` grant.
pub fn meant(path: &str) -> &str {
    let first_name = path.split('/').next().unwrap_or(path);
    match path.strip_prefix('@') {
        Some(rest) if !rest.is_empty() && fs::stat(first_name).is_err() => rest,
        _ => path,
    }
}

/// Does what [`meant`] does, and takes a missing path for the workspace.
pub fn or_workspace(path: Option<&str>) -> &str {
    path.filter(|path| !path.is_empty()).map_or(".", meant)
}

/// An entry's path, with a `/` after it if it is a folder.
pub fn marked(entry: Entry) -> String {
    if entry.kind == FileKind::Directory { entry.path + "/" } else { entry.path }
}
