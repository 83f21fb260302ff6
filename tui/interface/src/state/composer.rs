//! The prompt that is being written, and the menu that completes it.

use std::rc::Rc;

use pinion_widgets::{Editor, List};
use tokio::time::Instant;

#[derive(Default)]
pub struct Composer {
    pub editor: Editor,
    pub menu: Menu,
    /// The last key outside a dialog, and when it came.
    pub last_key: Option<(String, Instant)>,
    /// The prompt that was sent, until the session has taken it.
    pub sending: Option<String>,
    /// Whether a plugin has written any of the text. Such a shell command does not get the user's rights.
    pub has_plugin_text: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum MenuKind {
    Command,
    /// A path after `@`.
    Mention,
    /// A path after Tab.
    Path,
    /// What a plugin suggests.
    Plugin,
}

/// What a choice puts in place of the typed word.
#[derive(Clone, Default)]
pub struct Completion {
    pub text: String,
    /// Whether the command needs no arguments, so that Enter can run it.
    pub is_whole: bool,
    /// Whether the command does not begin with the typed word, so that Enter alone does not take it.
    pub is_guess: bool,
}

#[derive(Default)]
pub struct Menu {
    /// A folder of another machine as it was typed, and the paths in it.
    pub listed: Option<(String, Vec<String>)>,
    /// The editor's text at the Tab that those paths are awaited for.
    pub tabbed: Option<String>,
    /// The open menu's kind, and the byte that the completed word begins at.
    pub open: Option<(MenuKind, usize)>,
    /// The editor's text that the menu is for. Whatever else changes that text closes the menu.
    pub text: String,
    pub list: List,
    pub words: Vec<Completion>,
    /// Whether the user has moved in the list.
    pub is_chosen: bool,
    /// The workspace's paths, as of when a mention last began.
    pub paths: Rc<[String]>,
}

/// Keeps a prompt that comes back into the editor from becoming a shell command. Anyone may have written it.
pub fn as_prompt(text: &str) -> String {
    if text.starts_with('!') { format!(" {text}") } else { text.into() }
}

impl Composer {
    pub fn is_menu_shown(&mut self) -> bool {
        self.menu.open.take_if(|_| self.menu.text != self.editor.text());
        self.menu.open.is_some() && self.menu.list.selected().is_some()
    }

    /// Puts a prompt into the editor, before whatever is there.
    pub fn put_back(&mut self, text: &str) {
        let text = &as_prompt(text);
        match self.editor.text() {
            _ if text.is_empty() => {}
            "" => self.editor.set_text(text),
            _ => self.editor.set_text(&format!("{text}\n\n{}", self.editor.expanded())),
        }
    }
}
