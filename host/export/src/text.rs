//! Makes session text fit to be read. Escaping it for HTML is left to the templates.

use anstream::adapter::strip_str;

const ONE_LINE_CHARS: usize = 100;

/// `text` without terminal escape codes or other control characters. Each kind of line end becomes `\n`.
pub fn plain(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    // Line by line, so that a code that was cut short swallows no more than the rest of its line.
    for line in text.lines().flat_map(|line| line.trim_matches('\r').split('\r')) {
        plain.extend(printable(line));
        plain.push('\n');
    }
    plain.truncate(plain.trim_end().len());
    plain
}

/// The first words of `text`, for a heading or a row.
pub fn one_line(text: &str) -> String {
    let mut line = Vec::new();
    for c in text.split(['\n', '\r']).flat_map(|line| printable(line).chain([' '])) {
        if !c.is_whitespace() {
            if line.len() >= ONE_LINE_CHARS {
                line.push('…');
                break;
            }
            line.push(c);
        } else if line.last().is_some_and(|last| *last != ' ') {
            line.push(' ');
        }
    }
    line.pop_if(|last| *last == ' ');
    line.into_iter().collect()
}

fn printable(line: &str) -> impl Iterator<Item = char> {
    strip_str(line).flat_map(str::chars).filter(|c| *c == '\t' || !c.is_control())
}
