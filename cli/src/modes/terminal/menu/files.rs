//! The paths that Tab offers. A folder's ends in a slash.

use pinion::Options;

const MAX_LISTED: usize = 300_000;

/// Those in one folder that begin with `typed`.
pub fn going_on_from(options: &Options, typed: &str) -> Vec<String> {
    let (folder, start) = typed.split_at(typed.rfind('/').map_or(0, |slash| slash + 1));
    let entries = options.resolve(folder).read_dir().into_iter().flatten().flatten().take(MAX_LISTED);
    let fitting = |entry: std::fs::DirEntry| {
        let name = entry
            .file_name()
            .into_string()
            .ok()
            .filter(|name| name.to_lowercase().starts_with(&start.to_lowercase()))?;
        Some(format!("{folder}{name}{}", if entry.path().is_dir() { "/" } else { "" }))
    };
    let mut paths: Vec<_> = entries.filter_map(fitting).collect();
    paths.sort_unstable();
    paths
}

/// As it goes into the editor. After a folder, the word goes on.
pub fn as_word(mark: &str, path: &str) -> String {
    let quote = if path.contains(char::is_whitespace) { "\"" } else { "" };
    if path.ends_with('/') { format!("{mark}{quote}{path}") } else { format!("{mark}{quote}{path}{quote} ") }
}
