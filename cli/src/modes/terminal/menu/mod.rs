//! The menu that completes a command or a path as it is typed.

mod files;

use std::rc::Rc;

use pinion_tui::keys::Key;
use pinion_tui::keys::actions::{CANCEL, COMPLETE, CONFIRM};
use pinion_tui::{Choice, List, Row, Theme, fuzzy};

use super::app::{Chat, State};
use super::commands;

const MAX_PATHS: usize = 200;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Command,
    /// After `@`.
    Mention,
    /// After Tab.
    Path,
}

#[derive(Default)]
pub struct Menu {
    /// With the byte that the completed word begins at.
    open: Option<(Kind, usize)>,
    list: List,
    /// For each choice, what takes the word's place, and whether that is all that a command needs.
    words: Vec<(String, bool)>,
    /// The workspace's paths, as of when a mention last began.
    paths: Rc<[String]>,
}

/// What the menu made of a key.
pub enum Taken {
    No,
    Yes,
    AndSubmit,
}

impl Menu {
    pub fn close(&mut self) {
        self.open = None;
    }

    fn is_shown(&self) -> bool {
        self.open.is_some() && self.list.selected().is_some()
    }

    pub fn rows(&mut self, width: usize, height: usize, theme: &Theme) -> Vec<Row> {
        if self.is_shown() { self.list.rows(width, height, theme) } else { Vec::new() }
    }
}

/// Where the last word begins. A quote holds blanks in it.
fn word_start(before: &str) -> usize {
    let after_blank = |text: &str| text.trim_end_matches(|c: char| !c.is_whitespace()).len();
    let open_quote =
        before.rfind('"').filter(|at| before.matches('"').count() % 2 == 1 && before[..*at].ends_with('@'));
    after_blank(&before[..open_quote.unwrap_or(before.len())])
}

/// Follows the editor's text.
pub fn update(chat: &Chat) {
    let mut state = chat.state();
    let (before, was) = (state.editor.before_cursor().to_owned(), state.menu.open);
    let start = word_start(&before);
    let kind = match &before[start..] {
        _ if state.editor.is_browsing() => None,
        word if word.starts_with('@') => Some(Kind::Mention),
        _ if was == Some((Kind::Path, start)) => Some(Kind::Path),
        word if start == 0 && word.rfind('/') == Some(0) => Some(Kind::Command),
        _ => None,
    };
    state.menu.open = kind.map(|kind| (kind, start));
    drop(state);
    if kind == Some(Kind::Mention) && was != Some((Kind::Mention, start)) {
        chat.spawn(async |chat| {
            let folder = chat.options().workspace;
            let paths = tokio::task::spawn_blocking(move || files::all_in(&folder)).await?;
            chat.state().menu.paths = paths.into();
            fill(chat);
            Ok(())
        });
    }
    fill(chat);
}

fn fill(chat: &Chat) {
    let State { menu, editor, .. } = &mut *chat.state();
    let Some((kind, word)) = menu.open.and_then(|(kind, start)| Some((kind, editor.before_cursor().get(start..)?)))
    else {
        return menu.close();
    };
    let choices: Vec<_> = if kind == Kind::Command {
        let (offered, typed) = (commands::offered(chat), word.trim_start_matches('/'));
        let mut ranked = fuzzy::rank(typed, offered.iter().map(|command| &*command.name));
        ranked.sort_by_key(|index| (offered[*index].name != typed, !offered[*index].name.starts_with(typed)));
        let choice = |commands::Offered { name, arguments, purpose }: &_| {
            let is_whole = arguments.is_empty() || arguments.starts_with('[') || name == typed;
            (Choice::new(format!("/{name} {arguments}").trim_end(), purpose), (format!("/{name} "), is_whole))
        };
        ranked.into_iter().map(|index| choice(&offered[index])).collect()
    } else {
        let (mark, typed) = (if kind == Kind::Mention { "@" } else { "" }, word.trim_start_matches(['@', '"']));
        let paths = if kind == Kind::Path
            || typed.starts_with(['/', '~'])
            || typed.starts_with("../")
            || typed.starts_with("./")
        {
            files::going_on_from(&chat.options(), typed)
        } else {
            let ranked = fuzzy::rank(typed, menu.paths.iter().map(String::as_str));
            ranked.into_iter().take(MAX_PATHS).map(|index| menu.paths[index].clone()).collect()
        };
        paths
            .into_iter()
            .take(MAX_PATHS)
            .map(|path| (Choice::new(&path, ""), (files::as_word(mark, &path), false)))
            .collect()
    };
    let (choices, words) = choices.into_iter().unzip();
    (menu.list, menu.words) = (List::new(choices), words);
}

/// Tab outside the menu.
pub fn complete_path(chat: &Chat) {
    let start = word_start(chat.state().editor.before_cursor());
    chat.state().menu.open = Some((Kind::Path, start));
    update(chat);
    match chat.shown.borrow().menu.words.len() {
        1 => {}
        _ => return,
    }
    accept(chat);
}

/// Returns whether the text is now a whole command, and whether it has changed by more than a blank.
fn accept(chat: &Chat) -> (bool, bool) {
    let mut state = chat.state();
    let State { menu, editor, .. } = &mut *state;
    let Some(((_, start), index)) = menu.open.take().zip(menu.list.selected()) else { return (false, false) };
    let ((word, is_whole), typed) = (menu.words[index].clone(), editor.before_cursor());
    let Some(is_changed) = typed.get(start..).map(|typed| typed != word.trim_end()) else { return (false, false) };
    editor.replace(start..typed.len(), &word);
    drop(state);
    update(chat);
    (is_whole, is_changed)
}

pub fn press(chat: &Chat, key: &Key) -> Taken {
    let (look, mut state) = (chat.look(), chat.state());
    if !state.menu.is_shown() {
        return Taken::No;
    }
    match look.keymap.action(key, &[COMPLETE, CONFIRM, CANCEL]) {
        Some(CANCEL) => state.menu.close(),
        Some(action) => {
            drop(state);
            let (is_whole, is_changed) = accept(chat);
            if action == CONFIRM && (is_whole || !is_changed) {
                return Taken::AndSubmit;
            }
        }
        None if state.menu.list.press(key, &look.keymap) => {}
        None => return Taken::No,
    }
    Taken::Yes
}
