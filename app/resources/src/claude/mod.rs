//! What differs in the commands and agents that a project has for Claude Code.

pub(crate) mod arguments;
pub(crate) mod tools;

use std::path::{Path, PathBuf};

use crate::discovery::has_ending;

const MAX_DEPTH: usize = 8;

/// The Markdown files in `folder` and below it, sorted.
pub(crate) fn files_below(folder: &Path) -> Vec<PathBuf> {
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.standard_filters(false).hidden(true).follow_links(true).max_depth(Some(MAX_DEPTH)).sort_by_file_name(Ord::cmp);
    walk.build().flatten().map(ignore::DirEntry::into_path).filter(|path| has_ending(path, "md")).collect()
}
