//! The `find` tool.

use pinion_sdk::fs::{self, Scope};
use pinion_sdk::tool::{Call, Failure, Output, Result, Rows, Tool, paths};

const MANIFEST: &str = include_str!("../plugin.json");
const DEFAULT_LIMIT: u32 = 1000;

#[derive(serde::Deserialize)]
struct Find {
    pattern: String,
    path: Option<String>,
    limit: Option<u64>,
}

impl Tool for Find {
    fn run(self, _: &Call) -> Result<Output> {
        let limit = Rows::limit(self.limit, DEFAULT_LIMIT);
        let glob = smart_case(&self.pattern);
        let scope = Scope { root: paths::or_workspace(self.path.as_deref()).into(), glob: Some(glob.clone()), limit };
        // An error should quote the glob as the model wrote it.
        let listing = fs::walk(&scope).map_err(|error| Failure(error.message.replace(&glob, &self.pattern)))?;
        let mut rows = Rows::new(listing.entries.into_iter().map(paths::marked));
        if listing.truncated {
            rows = rows.more_than(limit, "paths", "resultLimitReached");
        }
        Ok(rows.or("No files found. Git-ignored files were not searched."))
    }
}

/// Makes a glob with no capitals match either case, so that `readme*` finds `README.md`.
fn smart_case(glob: &str) -> String {
    // Inside a class or after an escape, brackets would mean something else. An absolute glob must spell out the root.
    if glob.starts_with('/') || glob.contains(|c: char| c.is_uppercase() || c == '[' || c == '\\') {
        return glob.into();
    }
    let either_case = |c: char| match c {
        'a'..='z' => format!("[{c}{}]", c.to_ascii_uppercase()),
        _ => c.into(),
    };
    glob.chars().map(either_case).collect()
}

pinion_sdk::plugin! { manifest: MANIFEST, tool: Find }

#[cfg(test)]
mod tests {
    use pinion_sdk::tool::limits::MAX_BYTES;

    use super::*;

    #[test]
    fn the_manifest_quotes_the_limits() {
        assert!(MANIFEST.contains(&format!("at {} KB", MAX_BYTES / 1024)));
        assert!(MANIFEST.contains(&format!("Default: {DEFAULT_LIMIT}\"")));
    }

    #[test]
    fn only_a_plain_lower_case_glob_matches_either_case() {
        let globs = ["*.{c,h}", "Make*", "[a-c]x"].map(smart_case);
        assert_eq!(globs, ["*.{[cC],[hH]}", "Make*", "[a-c]x"]);
    }
}
