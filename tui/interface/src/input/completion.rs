//! The menu that completes a command or a path as it is typed.

use std::time::{Duration, Instant};

use pinion::machine::paths_starting_with;
use pinion_rpc::answer::Answer;
use pinion_rpc::{Command, Queue};
use pinion_widgets::keys::Key;
use pinion_widgets::keys::actions::{CANCEL, COMPLETE, CONFIRM};
use pinion_widgets::{Choice, List, fuzzy};

use super::submit::submit;
use crate::commands;
use crate::session::{Session, answer};
use crate::state::{Completion, Composer, MenuKind, Ui};

const MAX_PATHS: usize = 200;
const MAX_WAIT: Duration = Duration::from_secs(1);

/// Finds where the last word begins. In a path or after `@`, a quote holds blanks in it.
fn word_start(before: &str, is_path: bool) -> usize {
    let after_blank = |text: &str| text.trim_end_matches(|c: char| !c.is_whitespace()).len();
    let last_quote = before.rfind('"');
    let open_quote =
        last_quote.filter(|at| before.matches('"').count() % 2 == 1 && (is_path || before[..*at].ends_with('@')));
    after_blank(&before[..open_quote.unwrap_or(before.len())])
}

/// Opens, refills or closes the menu to match the editor's text.
pub fn update(ui: &Ui, session: &Session) {
    let mut draft = ui.composer.edit();
    let (before, was) = (draft.editor.before_cursor().to_owned(), draft.menu.open);
    let start = word_start(&before, matches!(was, Some((MenuKind::Path, _))));
    let is_inside_word = draft.editor.text()[before.len()..].starts_with(|c: char| !c.is_whitespace());
    let kind = match &before[start..] {
        _ if draft.editor.is_browsing() || is_inside_word => None,
        word if word.starts_with('@') => Some(MenuKind::Mention),
        _ if was == Some((MenuKind::Path, start)) => Some(MenuKind::Path),
        word if start == 0 && word.rfind('/') == Some(0) => Some(MenuKind::Command),
        _ => None,
    };
    (draft.menu.open, draft.menu.text) = (kind.map(|kind| (kind, start)), draft.editor.text().into());
    drop(draft);
    if kind == Some(MenuKind::Mention) && was != Some((MenuKind::Mention, start)) {
        ui.composer.edit().menu.listed = None;
        session.spawn(async |ui, session| {
            let paths = answer!(session.command(Command::GetPaths), Answer::GetPaths { paths } => paths);
            ui.composer.edit().menu.paths = paths.into();
            fill(ui, session);
            Ok(())
        });
    }
    fill(ui, session);
}

fn fill(ui: &Ui, session: &Session) {
    let Composer { menu, editor, .. } = &mut *ui.composer.edit();
    menu.open.take_if(|(_, start)| editor.before_cursor().get(*start..).is_none());
    let Some((kind, start)) = menu.open else { return };
    let word = &editor.before_cursor()[start..];
    let choices: Vec<_> = if kind == MenuKind::Command {
        let (offered, typed) = (commands::offered(&ui.settings, session), word.trim_start_matches('/'));
        let mut ranked = fuzzy::rank(typed, offered.iter().map(|command| &*command.name));
        ranked.sort_by_key(|index| (offered[*index].name != typed, !offered[*index].name.starts_with(typed)));
        let choice = |commands::Offered { name, arguments, purpose }: &_| {
            let is_whole = arguments.is_empty() || arguments.starts_with('[') || name == typed;
            let is_guess =
                !name.split(':').chain([&**name]).any(|part| part.starts_with(&typed.to_lowercase())) && name != typed;
            let word = Completion { text: format!("/{name} "), is_whole, is_guess };
            (Choice::new(format!("/{name} {arguments}").trim_end(), purpose), word)
        };
        ranked.into_iter().map(|index| choice(&offered[index])).collect()
    } else {
        let (mark, typed) = (if kind == MenuKind::Mention { "@" } else { "" }, word.trim_start_matches(['@', '"']));
        let found = if kind == MenuKind::Path || ["/", "~", "./", "../"].iter().any(|start| typed.starts_with(start)) {
            match (session.has_tools_here(), &menu.listed) {
                (true, _) => paths_starting_with(|folder| ui.settings.options().resolve(folder), typed),
                (false, Some((folder, paths))) if folder == folder_of(typed) => {
                    let typed = typed.to_lowercase();
                    paths.iter().filter(|path| path.to_lowercase().starts_with(&typed)).cloned().collect()
                }
                (false, _) => {
                    menu.listed = Some((folder_of(typed).into(), Vec::new()));
                    list_folder(session, folder_of(typed).into());
                    Vec::new()
                }
            }
        } else {
            let ranked = fuzzy::rank(typed, menu.paths.iter().map(String::as_str));
            ranked.into_iter().take(MAX_PATHS).map(|index| menu.paths[index].clone()).collect()
        };
        let word = |path: &str| Completion { text: as_word(mark, path), ..Completion::default() };
        found.iter().take(MAX_PATHS).map(|path| (Choice::new(path, ""), word(path))).collect()
    };
    let (choices, words) = choices.into_iter().unzip();
    (menu.list, menu.words, menu.is_chosen) = (List::new(choices), words, false);
}

fn folder_of(typed: &str) -> &str {
    &typed[..typed.rfind('/').map_or(0, |slash| slash + 1)]
}

/// Asks another machine for a folder's paths, once for all that is then typed in it.
fn list_folder(session: &Session, folder: String) {
    session.spawn(async move |ui, session| {
        let listing = session.command(Command::CompletePath { typed: folder.clone() });
        let paths = answer!(listing, Answer::CompletePath { paths } => paths);
        let mut draft = ui.composer.edit();
        draft
            .menu
            .listed
            .iter_mut()
            .filter(|(wanted, _)| *wanted == folder)
            .zip([paths])
            .for_each(|(it, paths)| it.1 = paths);
        let awaits_tab = draft.menu.tabbed.take().is_some_and(|text| text == draft.editor.text());
        drop(draft);
        fill(ui, session);
        if awaits_tab {
            accept_only(ui, session);
        }
        Ok(())
    });
}

/// Answers Tab outside the menu.
pub fn complete_path(ui: &Ui, session: &Session) {
    let start = word_start(ui.composer.get().editor.before_cursor(), true);
    let mut draft = ui.composer.edit();
    (draft.menu.open, draft.menu.listed) = (Some((MenuKind::Path, start)), None);
    drop(draft);
    update(ui, session);
    let mut draft = ui.composer.edit();
    draft.menu.tabbed = draft.menu.listed.is_some().then(|| draft.editor.text().into());
    drop(draft);
    accept_only(ui, session);
}

/// Waits a moment for the paths that a Tab has asked another machine for, so that keys typed ahead act on its result.
pub async fn settle(ui: &Ui) {
    let deadline = Instant::now() + MAX_WAIT;
    while ui.composer.get().menu.tabbed.is_some() && Instant::now() < deadline {
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    ui.composer.edit_quietly().menu.tabbed = None;
}

fn accept_only(ui: &Ui, session: &Session) {
    let (open, words) = (ui.composer.get().menu.open, ui.composer.get().menu.words.clone());
    if let (Some((_, start)), [only]) = (open, &words[..]) {
        accept(ui, session, start, only);
    }
}

fn accept(ui: &Ui, session: &Session, start: usize, word: &Completion) {
    let mut draft = ui.composer.edit();
    let end = draft.editor.before_cursor().len();
    draft.editor.replace(start..end, &word.text);
    draft.menu.open = None;
    drop(draft);
    update(ui, session);
}

/// Hands a key to the menu. Returns whether the menu took it.
pub fn press_in_menu(ui: &Ui, session: &Session, key: &Key) -> bool {
    let (config, mut draft) = (ui.settings.config(), ui.composer.edit());
    let (is_shown, Composer { menu, editor, .. }) = (draft.is_menu_shown(), &mut *draft);
    let (true, Some((_, start)), Some(index)) = (is_shown, menu.open, menu.list.selected()) else { return false };
    let (word, Some(typed)) = (&menu.words[index], editor.before_cursor().get(start..)) else { return false };
    let (word, submits) = match config.keymap.action(key, &[COMPLETE, CONFIRM, CANCEL]) {
        Some(CONFIRM) if typed == word.text.trim_end() || word.is_guess && !menu.is_chosen => (None, true),
        Some(CONFIRM) => (Some(word.clone()), word.is_whole),
        // A folder that is typed out leads on to what is in it.
        Some(COMPLETE) => (menu.words.get(index + 1).filter(|_| typed == word.text).or(Some(word)).cloned(), false),
        Some(_) => {
            menu.open = None;
            return true;
        }
        None => {
            menu.is_chosen = menu.list.press(key, &config.keymap);
            return menu.is_chosen;
        }
    };
    drop(draft);
    word.iter().for_each(|word| accept(ui, session, start, word));
    if submits {
        submit(ui, session, Queue::Steer);
    }
    true
}

/// Formats a path for the editor. After a folder, the word goes on.
fn as_word(mark: &str, path: &str) -> String {
    let quote = if path.contains(char::is_whitespace) { "\"" } else { "" };
    if path.ends_with('/') { format!("{mark}{quote}{path}") } else { format!("{mark}{quote}{path}{quote} ") }
}
