//! What a program on a terminal has printed, less its colours and what it drew on the alternate screen.

use std::collections::VecDeque;

/// This is enough to draw a screen again.
const REPLAY_BYTES: usize = 32 << 10;
/// A line that is longer than this is passed on in pieces.
const MAX_LINE_BYTES: usize = 1 << 20;
const ALTERNATE_SCREENS: [&str; 3] = ["?1049", "?1047", "?47"];
const PROMPT_ENDINGS: [char; 5] = [':', '?', '>', ']', ')'];

#[derive(Default)]
pub struct Output {
    /// The bytes that have not been taken yet.
    waiting: Vec<u8>,
    recent: VecDeque<u8>,
    is_full_screen: bool,
    last_line: String,
}

impl Output {
    pub fn push(&mut self, data: &[u8]) {
        self.waiting.extend(data);
        self.recent.extend(data);
        self.recent.drain(..self.recent.len().saturating_sub(REPLAY_BYTES));
    }

    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    /// The end of the output as it was printed, for a terminal that the program is given.
    pub fn replay(&self) -> Vec<u8> {
        self.recent.iter().copied().collect()
    }

    pub fn is_full_screen(&self) -> bool {
        self.is_full_screen
    }

    /// Whether the output ends in what looks like a question. A line that is drawn again is a progress bar.
    pub fn is_prompt(&self) -> bool {
        self.last_line.trim_end_matches(' ').ends_with(PROMPT_ENDINGS) && !self.last_line.contains('\r')
    }

    /// Takes the whole lines, so that no secret, code or character is split. With `is_all`, it takes the rest too.
    pub fn take(&mut self, is_all: bool) -> String {
        let ends_line = |pair: &[u8]| pair[0] == b'\n' || pair[0] == b'\r' && pair[1] != b'\n';
        let end = match self.waiting.last() {
            Some(last) if !is_all && *last != b'\n' && self.waiting.len() < MAX_LINE_BYTES => {
                self.waiting.windows(2).rposition(ends_line).map_or(0, |end| end + 1)
            }
            _ => self.waiting.len(),
        };
        let printed: Vec<_> = self.waiting.drain(..end).collect();
        let text = self.main_screen(&String::from_utf8_lossy(&printed)).replace("\r\n", "\n");
        if text.contains('\n') || self.last_line.len() > MAX_LINE_BYTES {
            self.last_line.clear();
        }
        self.last_line += text.rsplit('\n').next().unwrap_or_default();
        text
    }

    /// Colours go here, because one inside a secret would hide it from the masking. The shell tool reads the other codes.
    fn main_screen(&mut self, printed: &str) -> String {
        let mut pieces = printed.split("\x1b[");
        let mut text = pieces.next().filter(|_| !self.is_full_screen).unwrap_or_default().to_owned();
        for piece in pieces {
            let (parameters, rest) = piece.split_at(piece.find(|c| !('0'..='?').contains(&c)).unwrap_or(piece.len()));
            let is_switch = ALTERNATE_SCREENS.contains(&parameters) && rest.starts_with(['h', 'l']);
            if is_switch {
                self.is_full_screen = rest.starts_with('h');
            }
            match is_switch || rest.starts_with(['m', 'K']) {
                _ if self.is_full_screen => {}
                true => text += &rest[1..],
                false => text.extend(["\x1b[", piece]),
            }
        }
        text
    }
}
