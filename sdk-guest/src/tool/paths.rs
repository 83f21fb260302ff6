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

/// The path relative to the workspace, if it lies there. Links are not followed, so the file need not exist.
pub fn in_workspace(path: &str) -> Option<String> {
    let workspace = fs::workspace();
    if path.starts_with("~/") {
        // Only the host knows the home.
        return relative(&fs::real_path(path).ok()?, &workspace);
    }
    relative(path, &workspace)
}

fn relative(path: &str, folder: &str) -> Option<String> {
    let is_name = |name: &&str| !matches!(*name, "" | ".");
    let folder: Vec<_> = folder.split('/').filter(is_name).collect();
    let mut names = if path.starts_with('/') { Vec::new() } else { folder.clone() };
    for name in path.split('/').filter(is_name) {
        match name {
            ".." => _ = names.pop(),
            _ => names.push(name),
        }
    }
    Some(names.strip_prefix(&*folder)?.join("/"))
}
