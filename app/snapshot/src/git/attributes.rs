//! Finds the paths whose bytes git may rewrite on their way to or from a blob, without changing their length.
//!
//! Line endings need no rule, because converting them always changes the length. Where a rule is in doubt it covers
//! every path, and no later rule takes one back: the only cost of that is a copy.

use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// The paths that one attributes file marks for rewriting.
pub(crate) enum Rewritten {
    All,
    Matching(Gitignore),
}

impl Rewritten {
    /// Reads the attributes that hold in `folder`. It returns `None` if they mark nothing.
    pub(crate) fn parse(folder: &Path, text: &[u8]) -> Option<Rewritten> {
        let text = String::from_utf8_lossy(text);
        let (mut builder, mut is_empty) = (GitignoreBuilder::new(folder), true);
        // This stands for `core.ignoreCase`.
        let _ = builder.case_insensitive(true);
        for line in text.trim_start_matches('\u{feff}').lines() {
            let Some(pattern) = line.split_ascii_whitespace().next().filter(|it| !it.starts_with('#')) else {
                continue;
            };
            // A quoted pattern needs no space after it.
            if line.split([' ', '\t', '\r', '"']).any(rewrites) {
                if !is_plain(pattern) || builder.add_line(None, pattern).is_err() {
                    return Some(Rewritten::All);
                }
                is_empty = false;
            }
        }
        (!is_empty).then(|| builder.build().map_or(Rewritten::All, Rewritten::Matching))
    }

    pub(crate) fn covers(&self, file: &Path) -> bool {
        match self {
            Rewritten::All => true,
            Rewritten::Matching(patterns) => !patterns.matched(file, false).is_none(),
        }
    }
}

fn rewrites(attribute: &str) -> bool {
    matches!(attribute.split('=').next(), Some("filter" | "ident" | "working-tree-encoding"))
}

/// Whether a pattern is no macro, and means to the `ignore` crate what it means to git.
fn is_plain(pattern: &str) -> bool {
    !pattern.starts_with("[attr]") && !pattern.contains("[:") && !pattern.contains(['"', '\\', '{', '}', '\u{fffd}'])
}
