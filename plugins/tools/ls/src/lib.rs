//! The `ls` tool.

use pinion_sdk::fs::{self, Entry};
use pinion_sdk::tool::{Call, Output, Result, Rows, Tool, paths};

const MANIFEST: &str = include_str!("../plugin.json");
const DEFAULT_LIMIT: u32 = 500;

#[derive(serde::Deserialize)]
struct Ls {
    path: Option<String>,
    limit: Option<u64>,
}

impl Tool for Ls {
    fn run(self, _: &Call) -> Result<Output> {
        let entries = fs::read_dir(paths::or_workspace(self.path.as_deref()))?;
        Ok(list(entries, Rows::limit(self.limit, DEFAULT_LIMIT)))
    }
}

fn list(mut entries: Vec<Entry>, limit: u32) -> Output {
    entries.sort_by_cached_key(|entry| entry.path.to_lowercase());
    let has_more = entries.len() > limit as usize;
    let mut rows = Rows::new(entries.into_iter().take(limit as usize).map(paths::marked));
    if has_more {
        rows = rows.more_than(limit, "entries", "entryLimitReached");
    }
    rows.or("(empty folder)")
}

pinion_sdk::plugin! { manifest: MANIFEST, tool: Ls }

#[cfg(test)]
mod tests {
    use pinion_sdk::fs::FileKind::{Directory, File};
    use pinion_sdk::tool::limits::MAX_BYTES;

    use super::*;

    #[test]
    fn the_manifest_quotes_the_limits() {
        assert!(MANIFEST.contains(&format!("at {} KB", MAX_BYTES / 1024)));
        assert!(MANIFEST.contains(&format!("Default: {DEFAULT_LIMIT}\"")));
    }

    #[test]
    fn names_are_sorted_without_regard_to_case() {
        let entries = [("Zoo", File), ("app", Directory)].map(|(path, kind)| Entry { path: path.into(), kind });
        assert_eq!(list(entries.into(), 2), Output::text("app/\nZoo"));
    }
}
