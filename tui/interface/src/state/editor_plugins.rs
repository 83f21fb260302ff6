//! The plugins that take part in the editor.

use std::collections::VecDeque;

use pinion::runtime::access::editor::{Answer, Draft, Event};
use pinion_widgets::keys::Key;
use pinion_widgets::{Editor, Input, Row};
use tokio::sync::{mpsc, oneshot};

/// What a command and a line for the shell begin with.
pub const PREFIXES: [char; 2] = ['/', '!'];

pub struct EditorPlugin {
    pub name: String,
    pub events: mpsc::UnboundedSender<Event>,
    pub takes_keys: bool,
    /// What it shows in place of the editor.
    pub rows: Option<Vec<Row>>,
    /// Takes the answer to the key that it has. If that has stopped waiting, the plugin is late.
    pub asking: Option<oneshot::Sender<Answer>>,
    /// The text and the terminal's size, as it knows them.
    pub known: (Option<Draft>, (u16, u16)),
}

impl EditorPlugin {
    pub fn is_late(&self) -> bool {
        self.asking.as_ref().is_some_and(oneshot::Sender::is_closed)
    }
}

#[derive(Default)]
pub struct EditorPlugins {
    pub all: Vec<EditorPlugin>,
    /// The input that waits behind a key which a plugin has. It is `None` while no plugin has one.
    pub waiting: Option<VecDeque<Input>>,
    /// All that the user has typed since the last prompt, while a plugin takes keys.
    pub typed: String,
    /// Whether a plugin has changed the text since then.
    pub has_rewritten: bool,
}

impl EditorPlugins {
    /// The plugin that draws the editor. Pinion draws a command itself, so that the user sees what would run.
    pub fn drawing(&self, editor: &Editor) -> Option<(&str, &[Row])> {
        let last = self.all.iter().rfind(|plugin| plugin.rows.is_some())?;
        let is_shown = !editor.text().starts_with(PREFIXES) && !last.is_late();
        Some((&*last.name, last.rows.as_deref().filter(|_| is_shown)?))
    }

    pub fn note_typed(&mut self, key: &Key) {
        match key.text {
            Some(text) => self.typed.push(text),
            None if key.name == "backspace" => _ = self.typed.pop(),
            None => self.typed.push(' '),
        }
    }

    /// The words of a prompt that the user typed, if a plugin may have added others. Only those can open a path.
    pub fn take_own_words(&mut self, prompt: &str) -> Option<String> {
        let typed = std::mem::take(&mut self.typed);
        let own = prompt.split_whitespace().filter(|word| typed.split_whitespace().any(|it| it == *word));
        std::mem::take(&mut self.has_rewritten).then(|| own.collect::<Vec<_>>().join(" "))
    }
}

pub fn draft_of(editor: &Editor) -> Draft {
    let (before, after) = editor.text().split_at(editor.before_cursor().len());
    Draft { before: before.into(), after: after.into() }
}
