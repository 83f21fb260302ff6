//! Turns a command's output into the text that a terminal would be left showing.
//!
//! Escape codes are dropped, and a line that is drawn again replaces the old one. All other bytes stay as they are.

use anstyle_parse::{Params, Parser, Perform};

const ESCAPE: u8 = 0x1b;
const BACKSPACE: u8 = 0x08;
/// Binary output can begin a code that never ends.
const MAX_CODE_BYTES: usize = 4096;

/// Takes output in pieces, which can split a code or a CRLF anywhere.
#[derive(Default)]
pub struct PlainText {
    /// The escape code that has begun, and its length so far.
    code: Option<(Box<Parser>, usize)>,
    /// What the next text is to replace. A move that no text follows costs nothing.
    cursor: Cursor,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Cursor {
    #[default]
    AtEnd,
    /// The cursor is at the start of the last line, after a CR that may yet be half of a CRLF.
    AfterReturn,
    /// The cursor is this many lines above the last.
    Above(usize),
}

impl PlainText {
    /// The text for the whole of an output.
    pub fn of(output: &[u8]) -> Vec<u8> {
        let mut text = Vec::new();
        Self::default().push(output, &mut text);
        text
    }

    /// Adds a piece to `text`, which holds the end of what the earlier pieces gave, and can get shorter.
    pub fn push(&mut self, mut piece: &[u8], text: &mut Vec<u8>) {
        while let Some(&byte) = piece.first() {
            let mut taken = 1;
            match byte {
                _ if self.code.is_some() && byte != b'\n' => self.continue_code(byte),
                ESCAPE => self.continue_code(byte),
                b'\r' if self.cursor == Cursor::AtEnd => self.cursor = Cursor::AfterReturn,
                b'\r' => {}
                BACKSPACE => remove_character(text),
                _ => {
                    taken = memchr::memchr3(ESCAPE, b'\r', BACKSPACE, piece).unwrap_or(piece.len());
                    self.code = None;
                    self.print(&piece[..taken], text);
                }
            }
            piece = &piece[taken..];
        }
    }

    fn print(&mut self, bytes: &[u8], text: &mut Vec<u8>) {
        match (std::mem::take(&mut self.cursor), bytes[0]) {
            (Cursor::AtEnd, _) | (Cursor::Above(0), b'\n') => {}
            (Cursor::AfterReturn, b'\n') => text.push(b'\r'),
            (Cursor::AfterReturn, _) => remove_lines(text, 0),
            (Cursor::Above(lines), _) => remove_lines(text, lines),
        }
        text.extend_from_slice(bytes);
    }

    fn continue_code(&mut self, byte: u8) {
        let (parser, length) = self.code.get_or_insert_default();
        let mut effect = Effect { cursor: &mut self.cursor, has_ended: false };
        parser.advance(&mut effect, byte);
        *length += 1;
        // A title or a link can end in an escape code of its own.
        if (effect.has_ended && byte != ESCAPE) || *length > MAX_CODE_BYTES {
            self.code = None;
        }
    }
}

/// Removes the unfinished line and `above` more.
fn remove_lines(text: &mut Vec<u8>, above: usize) {
    let start = memchr::memrchr_iter(b'\n', text).nth(above).map_or(0, |line_feed| line_feed + 1);
    text.truncate(start);
}

fn remove_character(text: &mut Vec<u8>) {
    let is_continuation = |byte: &u8| byte & 0xc0 == 0x80;
    let start = text.iter().rposition(|byte| !is_continuation(byte)).unwrap_or(0);
    if text.last() != Some(&b'\n') {
        text.truncate(start);
    }
}

struct Effect<'a> {
    cursor: &'a mut Cursor,
    has_ended: bool,
}

impl Perform for Effect<'_> {
    fn csi_dispatch(&mut self, params: &Params, _: &[u8], _: bool, action: u8) {
        let count = params.iter().flatten().next().map_or(1, |count| usize::from(*count).max(1));
        let above = if let Cursor::Above(lines) = *self.cursor { lines } else { 0 };
        match action {
            b'A' | b'F' => *self.cursor = Cursor::Above(above + count),
            b'B' | b'E' if above > 0 => *self.cursor = Cursor::Above(above.saturating_sub(count)),
            b'G' if count == 1 => *self.cursor = Cursor::Above(above),
            _ => {}
        }
        self.has_ended = true;
    }

    fn esc_dispatch(&mut self, _: &[u8], _: bool, _: u8) {
        self.has_ended = true;
    }

    fn osc_dispatch(&mut self, _: &[&[u8]], _: bool) {
        self.has_ended = true;
    }

    fn print(&mut self, _: char) {
        self.has_ended = true;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_is_shown_as_a_terminal_leaves_it_however_it_is_cut() {
        for (output, shown) in [
            ("a\r\nb\r\n", "a\r\nb\r\n"),
            ("first\n\r 1%\r50%\r99%\nlast", "first\n99%\nlast"),
            ("1%\r2%\r", "2%"),
            ("\x1b[1;31merror\x1b[0m: é\x1b(B\x1b[m\n", "error: é\n"),
            ("\x1b]8;;http://a\x1b\\link\x1b]8;;\x1b\\ \x1b]0;title\x07x", "link x"),
            ("one\x1b[2K\x1b[1Gtwo\x1b[0G\n", "two\n"),
            ("head\na 1\nb 1\n\x1b[2A\x1b[2Ka 2\nb 2\n", "head\na 2\nb 2\n"),
            ("wait |\x08/\x08é\x08ok\n\x08", "wait ok\n"),
            ("\x1b]never ends\nnext", "\nnext"),
        ] {
            for size in 1..=output.len() {
                let (mut plain, mut text) = (PlainText::default(), Vec::new());
                output.as_bytes().chunks(size).for_each(|piece| plain.push(piece, &mut text));
                assert_eq!(String::from_utf8_lossy(&text), shown, "{output:?} in pieces of {size}");
            }
        }
    }
}
