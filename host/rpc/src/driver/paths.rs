//! Lists a workspace, for completing paths.

use std::path::Path;
use std::time::{Duration, Instant};

const MAX_LISTED: usize = 300_000;
/// A workspace can be a home folder, or on a slow disk.
const MAX_LISTING_TIME: Duration = Duration::from_secs(3);

/// All that git does not ignore, the shallowest first.
pub(super) fn all_in(folder: &Path) -> Vec<String> {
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
