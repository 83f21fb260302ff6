//! Writes text that came from models, tools and plugins, so that a terminal takes it as text.

use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};

/// Tells the user something on stderr, since stdout carries only the result.
pub fn report(message: &str) {
    _ = writeln!(io::stderr(), "pinion: {}", inert(message));
}

/// Writes a line to stdout. Another program gets it unchanged.
pub fn print_line(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    let text = if stdout.is_terminal() { inert(text) } else { text.into() };
    writeln!(stdout, "{text}")
}

/// Writes rows to stdout, with their columns in line.
pub fn table<const N: usize>(rows: Vec<[String; N]>) -> io::Result<()> {
    let rows: Vec<_> = rows.into_iter().map(|row| row.map(|cell| one_line(&cell, 1000))).collect();
    let widths: [_; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    rows.iter().try_for_each(|row| {
        let cells: Vec<_> = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        print_line(cells.join("  ").trim_end())
    })
}

/// `text` for a cell of a list: on one line, inert, and of `most` characters at most.
pub fn one_line(text: &str, most: usize) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", inert(&line[..end])),
        None => inert(&line).into(),
    }
}

/// Shows each control character as a visible one. Line ends and tabs stay.
fn inert(text: &str) -> Cow<'_, str> {
    let is_active = |c: char| c.is_control() && c != '\n' && c != '\t';
    if !text.contains(is_active) {
        return text.into();
    }
    const CONTROL_PICTURES: u32 = 0x2400;
    let picture = |c: char| char::from_u32(CONTROL_PICTURES + c as u32).filter(|_| c < ' ').unwrap_or('\u{fffd}');
    text.replace("\r\n", "\n").chars().map(|c| if is_active(c) { picture(c) } else { c }).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn control_characters_become_visible() {
        assert_eq!(super::inert("a\x1b]0;title\x07\u{9b}2J\rb\r\n\tc é"), "a␛]0;title␇\u{fffd}2J␍b\n\tc é");
    }
}
