//! The paths that the menu offers. A folder's ends in a slash.

use std::path::Path;
use std::time::{Duration, Instant};

use pinion::Options;

const MAX_LISTED: usize = 300_000;
/// A workspace can be a home folder, or on a slow disk.
const MAX_LISTING_TIME: Duration = Duration::from_secs(3);

/// All that git does not ignore, the shallowest first.
pub fn all_in(folder: &Path) -> Vec<String> {
    let (mut walk, began) = (ignore::WalkBuilder::new(folder), Instant::now());
    let entries = walk.hidden(false).require_git(false).filter_entry(|entry| entry.file_name() != ".git").build();
    let entries = entries.flatten().skip(1).take(MAX_LISTED).take_while(|_| began.elapsed() < MAX_LISTING_TIME);
    let relative = |entry: ignore::DirEntry| {
        let end = if entry.file_type()?.is_dir() { "/" } else { "" };
        Some((entry.depth(), format!("{}{end}", entry.path().strip_prefix(folder).ok()?.to_str()?)))
    };
    let mut paths: Vec<_> = entries.filter_map(relative).collect();
    paths.sort_unstable();
    paths.into_iter().map(|(_, path)| path).collect()
}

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
