//! Makes session text fit to be read. Escaping it for HTML is left to the templates.

use anstream::adapter::strip_str;

const EXCERPT_CHARS: usize = 100;

/// Returns `text` without terminal escape codes or other control characters. Each kind of line end becomes `\n`.
pub fn plain(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    // Each line is stripped alone, so that a code that was cut short swallows no more than the rest of its line.
    for line in text.lines().flat_map(|line| line.trim_matches('\r').split('\r')) {
        plain.extend(strip_str(line).flat_map(str::chars).filter(|c| *c == '\t' || !c.is_control()));
        plain.push('\n');
    }
    plain.truncate(plain.trim_end().len());
    plain
}

/// The first words of `text`, for a heading or a row.
pub fn excerpt(text: &str) -> String {
    pinion_types::one_line(&plain(text), EXCERPT_CHARS)
}
