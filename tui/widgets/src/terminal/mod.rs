//! The terminal itself: its modes, what it sends, and what it is sent.

mod capabilities;
mod decoder;
mod encode;
mod keyboard;
mod modes;

use std::collections::HashSet;
use std::fmt::Write as _;
use std::io;

use base64::prelude::{BASE64_STANDARD, Engine};
pub use capabilities::{Capabilities, ImageProtocol};
pub use decoder::{Decoder, Input};
use encode::Line;
pub use keyboard::Keyboard;
pub use modes::restore;
use modes::send;

use crate::{Canvas, Row};

/// The terminal shows what is between these codes all at once.
const BEGIN_FRAME: &str = "\x1b[?2026h\x1b[?25l\x1b[?7l";
const END_FRAME: &str = "\x1b[?7h\x1b[?2026l";

/// The terminal on stdin and stdout, in raw mode. It is restored when this is dropped, and on a panic.
pub struct Terminal {
    /// What the terminal can show.
    pub capabilities: Capabilities,
    /// Whether the alternate screen is in use. [`enter`](Self::enter) changes that.
    pub is_fullscreen: bool,
    /// What was last drawn, and can still be changed.
    shown: Vec<Line>,
    /// The row of `shown` that the cursor is in.
    row: usize,
    cursor: Option<(u16, u16)>,
    uploaded: HashSet<u32>,
    title: String,
}

impl Terminal {
    /// Takes the whole screen, or goes on below what is there.
    pub fn open(capabilities: Capabilities, is_fullscreen: bool) -> io::Result<Self> {
        modes::restore_on_crash();
        let (shown, uploaded, title) = Default::default();
        let mut terminal = Self { capabilities, is_fullscreen, shown, row: 0, cursor: None, uploaded, title };
        terminal.enter(is_fullscreen).map(|()| terminal)
    }

    /// Returns the columns and rows.
    pub fn size(&self) -> (u16, u16) {
        let size = rustix::termios::tcgetwinsize(io::stdout()).map(|size| (size.ws_col, size.ws_row));
        size.ok().filter(|(columns, rows)| *columns > 0 && *rows > 0).unwrap_or((80, 24))
    }

    /// Gives the terminal back as it was. Inline, the part that could still change is erased.
    pub fn leave(&mut self) {
        _ = self.erase_frame();
        restore();
    }

    /// Makes the next frame begin from nothing. Inline, the rows above the frame stay, and so does the scrollback.
    pub fn erase_frame(&mut self) -> io::Result<()> {
        let (shown, row) = (std::mem::take(&mut self.shown), std::mem::take(&mut self.row));
        if self.is_fullscreen || shown.is_empty() {
            return Ok(());
        }
        modes::set_rows_below(0);
        // A terminal that has become narrower has wrapped the frame's rows, and moved the cursor with its own row.
        // Where that is not certain, a stale row is left rather than a settled one erased.
        let columns = if self.capabilities.reflows { self.size().0.into() } else { usize::MAX };
        let cursor = usize::from(self.cursor.map_or(0, |(column, _)| column));
        let above: usize = shown.iter().take(row).map(|line| line.cells.div_ceil(columns).max(1)).sum();
        send(&format!("{}\x1b[J", move_rows(above + cursor / columns, 0)))
    }

    /// Takes the terminal again after [`leave`](Self::leave), or after something else has had it.
    pub fn enter(&mut self, is_fullscreen: bool) -> io::Result<()> {
        self.leave();
        self.is_fullscreen = is_fullscreen;
        self.uploaded.clear();
        self.title.clear();
        modes::enter(is_fullscreen)
    }

    /// Returns whether a shell is there to take over from a stopped process.
    pub fn can_suspend() -> bool {
        rustix::process::getsid(None).is_ok_and(|session| session != rustix::process::getpgrp())
    }

    /// Acts on the terminal's answer to a question.
    pub fn handle(&mut self, input: &Input) {
        _ = match input {
            Input::HasKittyKeys => modes::use_kitty_keys(),
            Input::AppearanceChanged => send(modes::ASK_BACKGROUND),
            _ => Ok(()),
        };
    }

    /// Sets the window's title.
    pub fn set_title(&mut self, title: &str) -> io::Result<()> {
        let title = Row::new(title, Default::default()).cut(200).text();
        if title == self.title {
            return Ok(());
        }
        self.title = title;
        send(&format!("\x1b]2;{}\x07", self.title))
    }

    /// Asks the terminal to put `text` on the clipboard. Not every one does.
    pub fn copy(&self, text: &str) -> io::Result<()> {
        send(&format!("\x1b]52;c;{}\x07", BASE64_STANDARD.encode(text)))
    }

    /// Asks for a desktop notification. `text` must not begin with a digit, which some terminals take for a command.
    pub fn alert(&self, text: &str) -> io::Result<()> {
        send(&format!("\x1b]9;{}\x07", text.replace(char::is_control, " ")))
    }

    /// Rings the bell, and asks for a desktop notification.
    pub fn ring(&self, text: &str) -> io::Result<()> {
        self.alert(text).and_then(|()| send("\x07"))
    }

    /// Shows a frame. Inline, `settled` goes into the scrollback above it, and is never drawn again.
    pub fn draw(&mut self, settled: &[Row], canvas: &Canvas) -> io::Result<()> {
        let mut lines = self.lines_of(settled, canvas.area().width);
        let settled = lines.len();
        lines.extend(encode::lines(canvas, &self.capabilities));
        if lines == self.shown && canvas.cursor == self.cursor {
            return Ok(());
        }
        let mut out = String::from(BEGIN_FRAME);
        if !self.is_fullscreen {
            out += &move_rows(self.row, 0);
        }
        for (row, line) in lines.iter().enumerate() {
            if !self.is_fullscreen && row > 0 {
                out += "\r\n";
            }
            if self.shown.get(row) != Some(line) {
                if self.is_fullscreen {
                    _ = write!(out, "\x1b[{}H", row + 1);
                }
                line.write(&mut out, &self.capabilities, &mut self.uploaded);
            }
        }
        let (mut at, live) = (lines.len().saturating_sub(1), lines.split_off(settled));
        let (column, row) = canvas.cursor.map_or((0, live.len().saturating_sub(1)), |(x, y)| (x, y.into()));
        if self.is_fullscreen {
            _ = write!(out, "\x1b[{};{}H", row + 1, column + 1);
        } else {
            if self.shown.len() > at + 1 {
                out += "\r\n\x1b[J";
                at += 1;
            }
            _ = write!(out, "{}\x1b[{}G", move_rows(at, settled + row), column + 1);
            modes::set_rows_below(live.len() - row);
        }
        out += if canvas.cursor.is_some() { "\x1b[?25h" } else { "" };
        (self.shown, self.row, self.cursor) = (live, row, canvas.cursor);
        send(&(out + END_FRAME))
    }

    /// Writes rows like any other output, after [`leave`](Self::leave).
    pub fn print(&mut self, rows: &[Row]) -> io::Result<()> {
        let mut out = String::new();
        for line in self.lines_of(rows, self.size().0) {
            line.write(&mut out, &self.capabilities, &mut self.uploaded);
            out += "\r\n";
        }
        send(&out)
    }

    fn lines_of(&self, rows: &[Row], width: u16) -> Vec<Line> {
        const PAGE_ROWS: usize = 256;
        // An image is drawn whole or not at all, so a page does not end inside one.
        let mut count = 0;
        let pages = rows.chunk_by(|_, next| {
            count += 1;
            count % PAGE_ROWS != 0 || next.image.is_some()
        });
        let lines = pages.flat_map(|page| {
            let mut canvas = Canvas::new(width, page.len() as u16);
            canvas.rows(canvas.area(), page);
            encode::lines(&canvas, &self.capabilities)
        });
        lines.collect()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        restore();
    }
}

/// Returns the codes that move the cursor to the start of a row that is not below its own.
fn move_rows(from: usize, to: usize) -> String {
    if from > to { format!("\r\x1b[{}A", from - to) } else { "\r".into() }
}
