//! Paths and globs as models write them.

use crate::fs::{self, Entry, FileKind, Scope};

/// The path that a model meant. Users mention files as `@path` and models copy the mark, so it is
/// dropped unless it is part of a real name, as in `@types/node`. Needs the `read` grant.
pub fn meant(path: &str) -> &str {
    let first_name = path.split('/').next().unwrap_or(path);
    match path.strip_prefix('@') {
        Some(rest) if !rest.is_empty() && fs::stat(first_name).is_err() => rest,
        _ => path,
    }
}

/// Like [`meant`], where no path stands for the workspace.
pub fn or_workspace(path: Option<&str>) -> &str {
    path.filter(|path| !path.is_empty()).map_or(".", meant)
}

/// What to walk or search. The glob may start with `./`, or with the absolute path of the root.
pub fn scope(path: Option<&str>, glob: Option<&str>, limit: u32) -> Scope {
    let root = or_workspace(path);
    let absolute_root = match root {
        "." => fs::workspace(),
        _ if root.starts_with('/') => root.into(),
        _ => format!("{}/{}", fs::workspace(), root.trim_start_matches("./")),
    };
    let glob = glob.filter(|glob| !glob.is_empty()).map(|glob| below(&absolute_root, glob));
    Scope { root: root.into(), glob, limit }
}

fn below(root: &str, glob: &str) -> String {
    let (negation, glob) = glob.split_at(usize::from(glob.starts_with('!')));
    let relative = glob.strip_prefix(&format!("{}/", root.trim_end_matches('/'))).unwrap_or(glob);
    format!("{negation}{}", relative.trim_start_matches("./"))
}

/// An entry's path, with a `/` after it if it is a folder.
pub fn marked(entry: Entry) -> String {
    if entry.kind == FileKind::Directory { entry.path + "/" } else { entry.path }
}

#[cfg(test)]
mod tests {
    use super::below;

    #[test]
    fn globs_become_relative_to_the_root() {
        let globs = ["./src/*.rs", "!./*.md", "/app/src/**", "/apple/*"].map(|glob| below("/app/", glob));
        assert_eq!(globs, ["src/*.rs", "!*.md", "src/**", "/apple/*"]);
    }
}
