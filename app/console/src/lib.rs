//! How the program reaches its user outside a full screen: stdout and stderr, signals, the desktop, and shared messages.
//!
//! Stdout carries only a command's result. A terminal gets what models, tools and plugins say as plain text.

pub mod desktop;
mod link;
pub mod messages;
pub mod signals;

pub use link::{LINK_ADVICE, qr_code};

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use pinion_text::inert;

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

/// Makes text fit for a cell of a list: on one line, inert, and of at most `max_chars` characters.
pub fn shorten(text: &str, max_chars: usize) -> String {
    inert(&pinion::types::one_line(text, max_chars)).into()
}

/// Writes rows to stdout, with their columns in line.
pub fn table<const N: usize>(head: Option<[&str; N]>, rows: impl IntoIterator<Item = [String; N]>) -> io::Result<()> {
    let rows = head.map(|head| head.map(String::from)).into_iter().chain(rows);
    let rows: Vec<_> = rows.map(|row| row.map(|cell| shorten(&cell, 1000))).collect();
    let widths: [_; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    rows.iter().try_for_each(|row| {
        let cells: Vec<_> = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        print_line(cells.join("  ").trim_end())
    })
}

/// Returns the exit code for output that could not be written. A reader that has seen enough, such as `head`, is no
/// error.
pub fn output_failed(cause: &io::Error) -> u8 {
    const SIGPIPE_EXIT: u8 = 141;
    if cause.kind() == io::ErrorKind::BrokenPipe {
        return SIGPIPE_EXIT;
    }
    report(&format!("Cannot write the output: {cause}."));
    1
}

/// Turns a command's result into an exit code. A closed stdout is not reported as an error.
pub fn exit_code(done: anyhow::Result<()>) -> anyhow::Result<ExitCode> {
    let Err(error) = done else { return Ok(ExitCode::SUCCESS) };
    // An I/O error that was given a context is about something else than stdout.
    match error.chain().next().and_then(|outermost| outermost.downcast_ref()) {
        Some(cause) => Ok(output_failed(cause).into()),
        None => Err(error),
    }
}
