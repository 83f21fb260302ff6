//! Writes text that came from models, tools and plugins, so that a terminal takes it as text.

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use pinion_tui::text::inert;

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

/// Such as `200K` or `1.5M`.
pub fn tokens(count: u64) -> String {
    match [(1_000_000, "M"), (1000, "K")].into_iter().find(|(unit, _)| count >= *unit) {
        Some((unit, letter)) => {
            format!("{:.*}{letter}", usize::from(!count.is_multiple_of(unit)), count as f64 / unit as f64)
        }
        None => count.to_string(),
    }
}

pub fn dollars(cost: f64) -> String {
    format!("${cost:.*}", if cost > 0.0 && cost < 0.1 { 3 } else { 2 })
}

/// In whole seconds, or coarser.
pub fn span(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m {}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// The same, with tenths below a minute.
pub fn milliseconds(count: u64) -> String {
    if count < 60_000 { format!("{:.1}s", count as f64 / 1000.0) } else { span(Duration::from_millis(count)) }
}
