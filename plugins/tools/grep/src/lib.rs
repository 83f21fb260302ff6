//! The `grep` tool.

use pinion_sdk::ErrorKind;
use pinion_sdk::fs::{self, Line, Matches, Pattern, Scope};
use pinion_sdk::tool::limits::MAX_LINES;
use pinion_sdk::tool::{Call, Failure, Output, Result, Rows, Tool, paths};

const MANIFEST: &str = include_str!("../plugin.json");
const DEFAULT_LIMIT: u32 = 100;
const MAX_LINE_CHARS: u32 = 500;

#[derive(serde::Deserialize)]
#[serde(rename_all = "camelCase")]
struct Grep {
    pattern: String,
    path: Option<String>,
    glob: Option<String>,
    #[serde(default)]
    ignore_case: bool,
    #[serde(default)]
    literal: bool,
    #[serde(default)]
    context: u64,
    limit: Option<u64>,
}

impl Tool for Grep {
    fn run(self, _: &Call) -> Result<Output> {
        let limit = Rows::limit(self.limit, DEFAULT_LIMIT);
        let scope = Scope { root: paths::or_workspace(self.path.as_deref()).into(), glob: self.glob, limit };
        let pattern = Pattern {
            text: self.pattern,
            literal: self.literal,
            ignore_case: self.ignore_case,
            context: self.context.min(MAX_LINES as u64) as u32,
            max_line_chars: MAX_LINE_CHARS,
        };
        match fs::search(&scope, &pattern) {
            Ok(matches) => Ok(report(&matches, limit)),
            Err(error) if error.kind == ErrorKind::Invalid && !self.literal && error.message.contains("pattern") => {
                Err(Failure(format!("{} To search for plain text, set literal to true.", error.message)))
            }
            Err(error) => Err(error.into()),
        }
    }
}

fn report(matches: &Matches, limit: u32) -> Output {
    let mut rows = Rows::new(matches.lines.iter().map(row));
    if matches.truncated {
        rows = rows.more_than(limit, "matches", "matchLimitReached");
    }
    if matches.lines.iter().any(|line| line.is_cut) {
        let note = format!("Lines were cut at {MAX_LINE_CHARS} characters; read shows them whole.");
        rows = rows.note(note, "linesTruncated", true.into());
    }
    rows.or("No matches found. Binary and git-ignored files were not searched.")
}

fn row(line: &Line) -> String {
    let mark = if line.is_match { ':' } else { '-' };
    let cut = if line.is_cut { "... [cut]" } else { "" };
    format!("{}{mark}{}{mark} {}{cut}", line.path, line.number, line.text)
}

pinion_sdk::plugin! { manifest: MANIFEST, tool: Grep }

#[cfg(test)]
mod tests {
    use pinion_sdk::tool::limits::MAX_BYTES;

    use super::*;

    #[test]
    fn the_manifest_quotes_the_limits() {
        assert!(MANIFEST.contains(&format!("at {MAX_LINE_CHARS} characters and output at {} KB", MAX_BYTES / 1024)));
        assert!(MANIFEST.contains(&format!("Default: {DEFAULT_LIMIT}\"")));
    }

    #[test]
    fn matches_and_context_have_different_marks() {
        let line = |number, is_match| Line { path: "a.rs".into(), number, text: "x".into(), is_match, is_cut: false };
        let matches = Matches { lines: vec![line(1, false), line(2, true)], truncated: false };
        assert_eq!(report(&matches, 1), Output::text("a.rs-1- x\na.rs:2: x"));
    }
}
