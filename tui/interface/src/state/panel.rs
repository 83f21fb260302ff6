//! What a dialog holds, and what keys do to it.

use std::time::Duration;

use pinion_widgets::keys::actions::*;
use pinion_widgets::keys::{Action, Keymap};
use pinion_widgets::{Choice, Editor, Input, List, Role, Row};
use tokio::time::Instant;

/// A key that comes sooner than this after a request for consent was meant for something else.
const READING_TIME: Duration = Duration::from_millis(400);

/// Who asks. Each owner has its own border.
#[derive(Clone, Default, PartialEq)]
pub enum Owner {
    #[default]
    Host,
    Consent,
    Plugin(String),
}

pub enum Reaction {
    Confirmed,
    Cancelled,
    Action(&'static Action),
    /// The text or the selection may have changed.
    Other,
}

/// A dialog's content: text, an input and a list, each of which is optional.
#[derive(Default)]
pub struct Panel {
    pub owner: Owner,
    pub title: String,
    /// The paragraphs of the text.
    pub body: Vec<(Role, String)>,
    pub input: Option<Editor>,
    pub placeholder: String,
    pub list: Option<List>,
    /// Paragraphs about the selected choice, with how many rows are kept for them.
    pub caption: (Vec<(Role, String)>, usize),
    /// A plugin's own rows, in place of all the above.
    pub drawing: Option<Vec<Row>>,
    /// Keys and what they do. The first is for Enter.
    pub hints: Vec<(&'static Action, &'static str)>,
    pub keeps_changes: bool,
    /// The list keeps this height while it is filtered.
    pub choices: usize,
    /// The first row of the body that is shown, how many are, and how many lie below those.
    pub window: (usize, usize, usize),
    pub shown_since: Option<Instant>,
}

impl Panel {
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), hints: vec![(CONFIRM, "confirms")], ..Self::default() }
    }

    pub fn saying(mut self, role: Role, text: impl AsRef<str>) -> Self {
        self.body.extend(text.as_ref().lines().map(|line| (role, line.into())));
        self
    }

    pub fn typing(self, editor: Editor, placeholder: impl Into<String>) -> Self {
        Self { input: Some(editor), placeholder: placeholder.into(), ..self }
    }

    /// Adds an input of one line, which begins as `text`.
    pub fn editing(self, text: &str, placeholder: impl Into<String>) -> Self {
        let mut editor = Editor::one_line();
        editor.paste(text);
        self.typing(editor, placeholder)
    }

    pub fn choosing(self, choices: Vec<Choice>) -> Self {
        Self { choices: choices.len(), list: Some(List::new(choices)), ..self }.confirming("chooses")
    }

    pub fn listing(self, labels: &[impl AsRef<str>]) -> Self {
        self.choosing(labels.iter().map(|label| Choice::new(label.as_ref(), "")).collect())
    }

    /// Adds a list that typing filters, beginning with `query`.
    pub fn searching(self, mut list: List, query: &str) -> Self {
        let choices = list.shown().len();
        list.filter(query);
        Self { choices, list: Some(list), ..self.editing(query, "Type to search") }.confirming("chooses")
    }

    pub fn selecting(mut self, index: Option<usize>) -> Self {
        self.select(index);
        self
    }

    pub fn select(&mut self, index: Option<usize>) {
        self.list.iter_mut().zip(index).for_each(|(list, index)| list.select(index));
    }

    /// Marks a dialog in which each change counts at once, so that Esc takes nothing back.
    pub fn closing(self) -> Self {
        Self { keeps_changes: true, ..self }
    }

    pub fn confirming(mut self, words: &'static str) -> Self {
        self.hints[0].1 = words;
        self
    }

    pub fn with_key(mut self, action: &'static Action, words: &'static str) -> Self {
        self.hints.push((action, words));
        self
    }

    /// Marks a dialog that has nothing to confirm.
    pub fn waiting(self) -> Self {
        self.confirming("")
    }

    /// Replaces the text, and scrolls to its end.
    pub fn show_end_of(&mut self, body: Vec<(Role, String)>) {
        (self.body, self.window.0) = (body, usize::MAX / 2);
    }

    /// Replaces the list's entries. The filter and the position stay.
    pub fn set_choices(&mut self, choices: Vec<Choice>) {
        self.choices = self.choices.max(choices.len());
        self.list.get_or_insert_default().replace(choices);
    }

    pub fn take(&mut self, input: Input, actions: &[&'static Action], keymap: &Keymap) -> Reaction {
        let hinted = self.hints.iter().map(|(action, _)| *action);
        let all: Vec<_> = hinted.chain(actions.iter().copied()).chain(SELECTING.iter().copied()).collect();
        let is_too_soon = self.owner == Owner::Consent && self.shown_since.is_none_or(|at| at.elapsed() < READING_TIME);
        let (first, page, below) = self.window;
        match &input {
            Input::Key(key) => match keymap.action(key, &all) {
                Some(CANCEL) => return Reaction::Cancelled,
                _ if is_too_soon => {}
                // Nobody agrees to what they have not been shown.
                Some(CONFIRM) if self.owner == Owner::Consent && below > 0 && self.selected() != Some(0) => {
                    self.scroll(page as isize)
                }
                Some(CONFIRM) if self.list.is_none() || self.selected().is_some() => return Reaction::Confirmed,
                Some(SELECT_PAGE_UP) if first + below > 0 => self.scroll(-(page as isize)),
                Some(SELECT_PAGE_DOWN) if first + below > 0 => self.scroll(page as isize),
                Some(SELECT_UP) if self.list.is_none() && self.input.is_none() => self.scroll(-1),
                Some(SELECT_DOWN) if self.list.is_none() && self.input.is_none() => self.scroll(1),
                Some(action) if !SELECTING.contains(&action) => return Reaction::Action(action),
                _ if self.list.as_mut().is_some_and(|list| list.press(key, keymap)) => {}
                _ => self.input.iter_mut().for_each(|editor| _ = editor.press(key, keymap)),
            },
            Input::Paste(text) => self.input.iter_mut().for_each(|editor| editor.paste(text)),
            _ => {}
        }
        self.list.iter_mut().zip(&self.input).for_each(|(list, editor)| list.filter(editor.text()));
        Reaction::Other
    }

    fn selected(&self) -> Option<usize> {
        self.list.as_ref()?.selected()
    }

    /// Scrolls no further than what lay below in the last frame, so that no row is passed over unseen.
    fn scroll(&mut self, rows: isize) {
        self.window.0 = self.window.0.saturating_add_signed(rows.min(self.window.2 as isize));
    }
}
