//! Vim's normal mode: motions, the operators `d`, `c` and `y`, and counts.

use unicode_segmentation::UnicodeSegmentation;

use super::keys::{Class, class, word_length};
use super::{Editor, LastAction};
use crate::keys::Key;
use crate::keys::actions::{DOWN, LEFT, RIGHT, UNDO, UP, WORD_LEFT};

const MAX_COUNT: usize = 1000;

/// The part of a command that has been typed.
#[derive(Default)]
pub(super) struct Pending {
    count: usize,
    operator: Option<char>,
}

impl Editor {
    /// Whether keys are Vim's commands, and type nothing.
    pub fn is_in_normal_mode(&self) -> bool {
        self.normal_mode.is_some()
    }

    /// Returns whether the key was one for Vim. Escape in normal mode is not, and nor are Enter and the control keys.
    pub fn press_as_vim(&mut self, key: &Key) -> bool {
        match (&mut self.normal_mode, key.text) {
            (None, _) if key.name == "escape" && !self.text.is_empty() => {
                self.normal_mode = Some(Pending::default());
                if self.cursor > self.line().start {
                    self.act(LEFT, LastAction::Other);
                }
            }
            (Some(pending), Some(digit @ '0'..='9')) if digit != '0' || pending.count > 0 => {
                pending.count = (pending.count * 10 + (digit as usize - '0' as usize)).min(MAX_COUNT);
            }
            (Some(pending @ Pending { operator: None, .. }), Some(operator @ ('c' | 'd' | 'y'))) => {
                pending.operator = Some(operator)
            }
            (Some(pending), Some(letter)) => {
                let Pending { count, operator } = std::mem::take(pending);
                match operator {
                    Some(operator) => self.operate(operator, letter, count.max(1)),
                    None => self.command(letter, count.max(1)),
                }
            }
            (Some(pending), None) => return std::mem::take(pending).operator.is_some(),
            (None, _) => return false,
        }
        true
    }

    fn command(&mut self, letter: char, count: usize) {
        let line = self.line();
        match letter {
            'x' => self.operate('d', 'l', count),
            's' => self.operate('c', 'l', count),
            'D' | 'C' => self.operate(letter.to_ascii_lowercase(), '$', 1),
            'u' => (0..count).for_each(|_| self.act(UNDO, LastAction::Other)),
            'j' | 'k' => (0..count).for_each(|_| self.act(if letter == 'j' { DOWN } else { UP }, LastAction::Other)),
            'p' | 'P' => self.put(letter == 'p'),
            'a' | 'A' | 'I' => self.go(if letter == 'a' {
                'l'
            } else if letter == 'A' {
                '$'
            } else {
                '^'
            }),
            'o' => self.replace(line.end..line.end, "\n"),
            'O' => {
                self.replace(line.start..line.start, "\n");
                self.cursor = line.start;
            }
            'e' => (0..count).for_each(|_| "leh".chars().for_each(|motion| self.go(motion))),
            _ => (0..count).for_each(|_| self.go(letter)),
        }
        if "iaAIoO".contains(letter) {
            self.normal_mode = None;
        } else if self.is_in_normal_mode() && self.cursor == self.line().end {
            self.go('h');
        }
    }

    /// Moves the cursor. After `e`, `l` and `$` it is behind the last character that the motion covers.
    fn go(&mut self, motion: char) {
        let (line, after) = (self.line(), &self.text[self.cursor..]);
        let blanks = |text: &str| text.len() - text.trim_start().len();
        match motion {
            'h' if self.cursor > line.start => self.act(LEFT, LastAction::Other),
            'l' if self.cursor < line.end => self.act(RIGHT, LastAction::Other),
            'b' => self.act(WORD_LEFT, LastAction::Other),
            'e' => self.cursor = self.outside_tokens(self.cursor + word_length(after.graphemes(true))),
            'w' => {
                let word = if class(after) == Class::Blank { 0 } else { word_length(after.graphemes(true)) };
                self.cursor = self.outside_tokens(self.cursor + word + blanks(&after[word..]));
            }
            '0' => self.cursor = line.start,
            '^' => self.cursor = line.start + blanks(&self.text[line]),
            '$' => self.cursor = line.end,
            _ => {}
        }
    }

    fn operate(&mut self, operator: char, motion: char, count: usize) {
        let (from, line) = (self.cursor, self.line());
        let (mut range, cut) = if motion == operator {
            let lines: usize = self.text[line.start..].split('\n').take(count).map(|it| it.len() + 1).sum();
            let range = line.start..line.start + lines - 1;
            (range.clone(), format!("{}\n", &self.text[range]))
        } else {
            // As in Vim, `cw` keeps the blank after the word.
            (0..count).for_each(|_| self.go(if (operator, motion) == ('c', 'w') { 'e' } else { motion }));
            let range = from.min(self.cursor)..from.max(self.cursor);
            (range.clone(), self.text[range].to_owned())
        };
        self.cursor = from;
        if cut.is_empty() {
            return;
        }
        self.keep_cut(cut);
        if (operator, motion) == ('d', 'd') {
            range = if range.end < self.text.len() {
                range.start..range.end + 1
            } else {
                range.start.saturating_sub(1)..range.end
            };
        }
        if operator != 'y' {
            self.replace(range, "");
        }
        if operator == 'c' {
            self.normal_mode = None;
        }
    }

    fn put(&mut self, is_after: bool) {
        let (Some(cut), line) = (self.cuts.last().cloned(), self.line()) else { return };
        let (at, text) = match cut.strip_suffix('\n') {
            Some(whole) if is_after => (line.end, format!("\n{whole}")),
            Some(_) => (line.start, cut),
            None => {
                is_after.then(|| self.go('l'));
                (self.cursor, cut)
            }
        };
        self.replace(at..at, &text);
    }
}
