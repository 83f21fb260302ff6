//! What each key does to the text.

use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;

use super::{Editor, Kind, LastAction};
use crate::keys::actions::*;
use crate::keys::{Action, Key, Keymap};

const MAX_CUTS: usize = 30;

#[derive(PartialEq)]
pub(super) enum Class {
    Blank,
    Word,
    Punctuation,
}

pub(super) fn class(grapheme: &str) -> Class {
    match grapheme.chars().next() {
        Some(c) if c.is_whitespace() => Class::Blank,
        Some(c) if c.is_ascii_punctuation() && c != '_' => Class::Punctuation,
        _ => Class::Word,
    }
}

/// Counts the bytes of any blanks, and of the word or the punctuation after them.
pub(super) fn word_length<'a>(graphemes: impl Iterator<Item = &'a str>) -> usize {
    let mut found = Class::Blank;
    let goes_on = |grapheme: &&str| {
        if found == Class::Blank {
            found = class(grapheme);
        }
        found == class(grapheme)
    };
    graphemes.take_while(goes_on).map(str::len).sum()
}

impl Editor {
    /// The line that the cursor is in, without its line break.
    pub(super) fn line(&self) -> Range<usize> {
        let (before, after) = self.text.split_at(self.cursor);
        before.rfind('\n').map_or(0, |end| end + 1)..self.cursor + after.find('\n').unwrap_or(after.len())
    }

    /// Returns whether the key meant anything here.
    pub fn press(&mut self, key: &Key, keymap: &Keymap) -> bool {
        let last = std::mem::take(&mut self.last);
        match (keymap.action(key, EDITING), key.text, &last) {
            (_, Some(c), LastAction::AskedToJump { forward }) => self.jump(c, *forward),
            (Some(action), ..) => self.act(action, last),
            (None, Some(c), _) => {
                // A word is one step of undo.
                if last != LastAction::Typed || c.is_whitespace() {
                    self.save_undo();
                }
                self.splice(self.cursor..self.cursor, c.encode_utf8(&mut [0; 4]));
                self.last = LastAction::Typed;
            }
            _ => return false,
        }
        true
    }

    pub(super) fn act(&mut self, action: &Action, last: LastAction) {
        let (at, page) = (self.cursor, self.size.1.max(1) as isize);
        let (before, after) = self.text.split_at(at);
        let left = self.outside_tokens(at - before.graphemes(true).next_back().map_or(0, str::len));
        let right = self.outside_tokens(at + after.graphemes(true).next().map_or(0, str::len));
        let word_left = self.outside_tokens(at - word_length(before.graphemes(true).rev()));
        let word_right = self.outside_tokens(at + word_length(after.graphemes(true)));
        let Range { start, end } = self.line();
        match action {
            LEFT => self.cursor = left,
            RIGHT => self.cursor = right,
            WORD_LEFT => self.cursor = word_left,
            WORD_RIGHT => self.cursor = word_right,
            LINE_START => self.cursor = start,
            LINE_END => self.cursor = end,
            UP | DOWN if self.move_rows(if action == UP { -1 } else { 1 }, &last) => {}
            UP | EARLIER | DOWN | LATER => {
                let is_earlier = matches!(action, UP | EARLIER);
                if let Some(entry) = if is_earlier { self.earlier() } else { self.later() } {
                    self.replace(0..self.text.len(), &entry);
                    // The cursor goes to the entry's first row, so that the same key goes on to the entry before.
                    if is_earlier && self.ranges().len() > 1 {
                        self.cursor = 0;
                    }
                }
            }
            EDITOR_PAGE_UP => _ = self.move_rows(-page, &last),
            EDITOR_PAGE_DOWN => _ = self.move_rows(page, &last),
            JUMP_FORWARD | JUMP_BACKWARD => self.last = LastAction::AskedToJump { forward: action == JUMP_FORWARD },
            DELETE_BACKWARD if left < at => self.replace(left..at, ""),
            DELETE_FORWARD if right > at => self.replace(at..right, ""),
            CUT_WORD_BACKWARD => self.cut(word_left..at, &last),
            CUT_WORD_FORWARD => self.cut(at..word_right, &last),
            CUT_TO_START => self.cut(start.min(left)..at, &last),
            CUT_TO_END => self.cut(at..end.max(right), &last),
            YANK => self.yank(at..at),
            YANK_EARLIER if let LastAction::Yanked(range) = &last => {
                self.cuts.rotate_right(1);
                self.yank(range.clone());
            }
            UNDO if let Some(earlier) = self.undo.pop() => (self.text, self.cursor) = earlier,
            NEW_LINE if self.kind == Kind::Lines => self.replace(at..at, "\n"),
            _ => {}
        }
    }

    /// Returns `target`, or the far end of the token that it is in.
    pub(super) fn outside_tokens(&self, target: usize) -> usize {
        let inside = self.pastes.find(&self.text).find(|(token, _)| token.start < target && target < token.end);
        inside.map_or(target, |(token, _)| if target < self.cursor { token.start } else { token.end })
    }

    fn jump(&mut self, wanted: char, forward: bool) {
        let mut places = self.text.match_indices(wanted).map(|(at, _)| at);
        let found = if forward { places.find(|at| *at > self.cursor) } else { places.rfind(|at| *at < self.cursor) };
        self.cursor = found.map_or(self.cursor, |at| self.outside_tokens(at));
    }

    fn cut(&mut self, range: Range<usize>, last: &LastAction) {
        if range.is_empty() {
            return;
        }
        let text = &self.text[range.clone()];
        match self.cuts.last_mut().filter(|_| *last == LastAction::Cut) {
            Some(cut) => cut.insert_str(if range.start < self.cursor { 0 } else { cut.len() }, text),
            None => self.keep_cut(text.into()),
        }
        self.replace(range, "");
        self.last = LastAction::Cut;
    }

    pub(super) fn keep_cut(&mut self, text: String) {
        self.cuts.push(text);
        self.cuts.drain(..self.cuts.len().saturating_sub(MAX_CUTS));
    }

    fn yank(&mut self, range: Range<usize>) {
        if let Some(cut) = self.cuts.last().cloned() {
            self.replace(range.clone(), &cut);
            self.last = LastAction::Yanked(range.start..self.cursor);
        }
    }
}
