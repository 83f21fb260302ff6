//! Text that the user types.

mod history;
mod keys;
mod layout;
mod pastes;
mod vim;

use std::ops::Range;

use pastes::Pastes;

const MAX_UNDO_STEPS: usize = 200;
/// More than this is folded even if it was not pasted, since each key lays all of it out again.
const MAX_UNFOLDED_BYTES: usize = 32 << 10;

/// Text with a cursor, Emacs keys, undo and a history.
#[derive(Default)]
pub struct Editor {
    text: String,
    /// The cursor, as a byte offset.
    cursor: usize,
    kind: Kind,
    last: LastAction,
    undo: Vec<(String, usize)>,
    /// The texts that were cut, the newest last.
    cuts: Vec<String>,
    pastes: Pastes,
    history: Vec<String>,
    /// The entry of the history that is shown, and the text that was there before any was.
    browsing: Option<(usize, String)>,
    /// The size of the last layout.
    size: (usize, usize),
    top: usize,
    /// It is `None` while keys type text.
    normal_mode: Option<vim::Pending>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Kind {
    #[default]
    Lines,
    OneLine,
    Secret,
}

/// What the last key did, where the next one goes on from that.
#[derive(Clone, Default, PartialEq)]
enum LastAction {
    #[default]
    Other,
    Typed,
    Cut,
    Yanked(Range<usize>),
    /// The cursor moved up or down, aiming for this column.
    MovedRows(usize),
    AskedToJump {
        forward: bool,
    },
}

impl Editor {
    /// Makes an editor that takes no line ends.
    pub fn one_line() -> Self {
        Self { kind: Kind::OneLine, ..Self::default() }
    }

    /// Makes an editor of one line that is not shown.
    pub fn secret() -> Self {
        Self { kind: Kind::Secret, ..Self::default() }
    }

    /// Returns the text as it is shown, with a token for each large paste.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Returns the text with the pastes in place of their tokens.
    pub fn expanded(&self) -> String {
        self.pastes.expand(&self.text)
    }

    /// Returns the text up to the cursor.
    pub fn before_cursor(&self) -> &str {
        &self.text[..self.cursor]
    }

    /// Replaces the whole text. That can be undone.
    pub fn set_text(&mut self, text: &str) {
        let text = self.bounded(text);
        self.browsing = None;
        self.replace(0..self.text.len(), &text);
    }

    /// Replaces the whole text with two parts, and puts the cursor between them.
    pub fn set_around_cursor(&mut self, before: &str, after: &str) {
        self.set_text(after);
        self.splice(0..0, before);
    }

    /// Puts `text` in place of a range of bytes, with the cursor after it.
    pub fn replace(&mut self, range: Range<usize>, text: &str) {
        self.save_undo();
        self.splice(range, text);
        self.last = LastAction::Other;
    }

    /// Inserts text as it is. A large one is folded to a token.
    pub fn paste(&mut self, text: &str) {
        let text = match self.kind {
            Kind::Lines if pastes::is_large(text) => self.pastes.fold(text),
            Kind::Lines => text.into(),
            _ => text.trim_matches(['\n', '\u{feff}']).replace('\n', " "),
        };
        self.replace(self.cursor..self.cursor, &text);
    }

    /// Puts the text of the paste at the cursor in place of its token. Returns `None` if there is none, and `false` if
    /// it is too large to edit here.
    pub fn open_paste(&mut self) -> Option<bool> {
        let (token, text) =
            self.pastes.find(&self.text).find(|(token, _)| [token.start, token.end].contains(&self.cursor))?;
        let text = (self.text.len() + text.len() <= MAX_UNFOLDED_BYTES).then(|| text.to_owned());
        Some(text.map(|text| self.replace(token, &text)).is_some())
    }

    /// Turns a backslash before the cursor into a line end, for terminals with no Shift+Enter. Returns whether it did.
    pub fn continue_line(&mut self) -> bool {
        let backslash = self.before_cursor().strip_suffix('\\').map(str::len);
        backslash.map(|at| self.replace(at..self.cursor, "\n")).is_some()
    }

    /// Empties the editor, and returns what it held with the pastes in place. That becomes the newest entry of the
    /// history.
    pub fn submit(&mut self) -> String {
        let (expanded, entry) = (self.expanded(), std::mem::take(&mut self.text));
        self.remember(entry);
        (self.cursor, self.last, self.undo, self.normal_mode) = Default::default();
        expanded
    }

    fn bounded(&mut self, text: &str) -> String {
        if text.len() > MAX_UNFOLDED_BYTES { self.pastes.fold(text) } else { text.into() }
    }

    fn save_undo(&mut self) {
        self.undo.push((self.text.clone(), self.cursor));
        self.undo.drain(..self.undo.len().saturating_sub(MAX_UNDO_STEPS));
    }

    fn splice(&mut self, range: Range<usize>, text: &str) {
        self.cursor = range.start + text.len();
        self.text.replace_range(range, text);
    }
}
