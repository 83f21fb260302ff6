//! The menu that completes a command or a path as it is typed.

mod files;

use std::rc::Rc;

use pinion_rpc::Command;
use pinion_rpc::answer::Answer;
use pinion_tui::keys::Key;
use pinion_tui::keys::actions::{CANCEL, COMPLETE, CONFIRM};
use pinion_tui::{Choice, Editor, List, Row, Theme, fuzzy};

use super::app::{Chat, State, answer};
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

/// What a choice puts in place of the typed word.
#[derive(Clone, Default)]
struct Word {
    text: String,
    /// It is all that a command needs.
    is_whole: bool,
    /// It is a command that the typed word is not the start of, so Enter alone does not take it.
    is_guess: bool,
}

#[derive(Default)]
pub struct Menu {
    /// With the byte that the completed word begins at.
    open: Option<(Kind, usize)>,
    /// The editor's text that it is for. Whatever else changes that text closes it.
    text: String,
    list: List,
    words: Vec<Word>,
    /// Whether the user has moved in it.
    is_chosen: bool,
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

    fn is_shown(&mut self, editor: &Editor) -> bool {
        self.open.take_if(|_| self.text != editor.text());
        self.open.is_some() && self.list.selected().is_some()
    }

    pub fn rows(&mut self, editor: &Editor, width: usize, height: usize, theme: &Theme) -> Vec<Row> {
        if self.is_shown(editor) { self.list.rows(width, height, theme) } else { Vec::new() }
    }
}

/// Where the last word begins. In a path or after `@`, a quote holds blanks in it.
fn word_start(before: &str, is_path: bool) -> usize {
    let after_blank = |text: &str| text.trim_end_matches(|c: char| !c.is_whitespace()).len();
    let open_quote = before
        .rfind('"')
        .filter(|at| before.matches('"').count() % 2 == 1 && (is_path || before[..*at].ends_with('@')));
    after_blank(&before[..open_quote.unwrap_or(before.len())])
}

/// Follows the editor's text.
pub fn update(chat: &Chat) {
    let mut state = chat.state();
    let (before, was) = (state.editor.before_cursor().to_owned(), state.menu.open);
    let start = word_start(&before, matches!(was, Some((Kind::Path, _))));
    let is_inside_word = state.editor.text()[before.len()..].starts_with(|c: char| !c.is_whitespace());
    let kind = match &before[start..] {
        _ if state.editor.is_browsing() || is_inside_word => None,
        word if word.starts_with('@') => Some(Kind::Mention),
        _ if was == Some((Kind::Path, start)) => Some(Kind::Path),
        word if start == 0 && word.rfind('/') == Some(0) => Some(Kind::Command),
        _ => None,
    };
    (state.menu.open, state.menu.text) = (kind.map(|kind| (kind, start)), state.editor.text().into());
    drop(state);
    if kind == Some(Kind::Mention) && was != Some((Kind::Mention, start)) {
        chat.spawn(async |chat| {
            let paths = answer!(chat.command(Command::GetPaths), Answer::GetPaths { paths } => paths);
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
            let is_guess =
                !name.split(':').chain([&**name]).any(|part| part.starts_with(&typed.to_lowercase())) && name != typed;
            let word = Word { text: format!("/{name} "), is_whole, is_guess };
            (Choice::new(format!("/{name} {arguments}").trim_end(), purpose), word)
        };
        ranked.into_iter().map(|index| choice(&offered[index])).collect()
    } else {
        let (mark, typed) = (if kind == Kind::Mention { "@" } else { "" }, word.trim_start_matches(['@', '"']));
        let paths = if kind == Kind::Path || ["/", "~", "./", "../"].iter().any(|start| typed.starts_with(start)) {
            if chat.link.is_near() { files::going_on_from(&chat.options(), typed) } else { Vec::new() }
        } else {
            let ranked = fuzzy::rank(typed, menu.paths.iter().map(String::as_str));
            ranked.into_iter().take(MAX_PATHS).map(|index| menu.paths[index].clone()).collect()
        };
        paths
            .into_iter()
            .take(MAX_PATHS)
            .map(|path| (Choice::new(&path, ""), Word { text: files::as_word(mark, &path), ..Word::default() }))
            .collect()
    };
    let (choices, words) = choices.into_iter().unzip();
    (menu.list, menu.words, menu.is_chosen) = (List::new(choices), words, false);
}

/// Tab outside the menu.
pub fn complete_path(chat: &Chat) {
    let start = word_start(chat.state().editor.before_cursor(), true);
    chat.state().menu.open = Some((Kind::Path, start));
    update(chat);
    let only = Some(&chat.shown.borrow().menu)
        .filter(|menu| menu.open.is_some() && menu.words.len() == 1)
        .map(|menu| menu.words[0].clone());
    only.into_iter().for_each(|word| accept(chat, start, &word));
}

fn accept(chat: &Chat, start: usize, word: &Word) {
    let mut state = chat.state();
    let end = state.editor.before_cursor().len();
    state.editor.replace(start..end, &word.text);
    state.menu.close();
    drop(state);
    update(chat);
}

pub fn press(chat: &Chat, key: &Key) -> Taken {
    let (look, mut state) = (chat.look(), chat.state());
    let State { menu, editor, .. } = &mut *state;
    let (true, Some((_, start)), Some(index)) = (menu.is_shown(editor), menu.open, menu.list.selected()) else {
        return Taken::No;
    };
    let (word, Some(typed)) = (&menu.words[index], editor.before_cursor().get(start..)) else { return Taken::No };
    let (word, submits) = match look.keymap.action(key, &[COMPLETE, CONFIRM, CANCEL]) {
        Some(CONFIRM) if typed == word.text.trim_end() || word.is_guess && !menu.is_chosen => return Taken::AndSubmit,
        Some(CONFIRM) => (word.clone(), word.is_whole),
        // A folder that is typed out leads on to what is in it.
        Some(COMPLETE) => (menu.words.get(index + 1).filter(|_| typed == word.text).unwrap_or(word).clone(), false),
        Some(_) => {
            menu.close();
            return Taken::Yes;
        }
        None => {
            menu.is_chosen = menu.list.press(key, &look.keymap);
            return if menu.is_chosen { Taken::Yes } else { Taken::No };
        }
    };
    drop(state);
    accept(chat, start, &word);
    if submits { Taken::AndSubmit } else { Taken::Yes }
}
