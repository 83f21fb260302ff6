//! Hands each input to whatever it is for.

use std::process::ExitCode;
use std::rc::Rc;
use std::time::Duration;

use pinion_rpc::answer::SlashCommand;
use pinion_rpc::{Command, Queue};
use pinion_tui::keys::actions::*;
use pinion_tui::keys::{Action, Key};
use pinion_tui::{Editor, Input, Mouse};
use tokio::time::Instant;

use super::actions::*;
use super::app::{App, Chat, State};
use super::menu::{self, Taken};
use super::settings::{COPY_ON_SELECT, DOUBLE_ESCAPE, WHEEL_ROWS};
use super::{commands, outside, prompt};

const TWICE_WITHIN: Duration = Duration::from_millis(700);
const USUAL_WHEEL_ROWS: usize = 3;

pub fn route(app: &Rc<App>, input: Input) {
    app.terminal.borrow_mut().hear(&input);
    match input {
        Input::Key(key) if app.look().keymap.is(&key, SUSPEND) => outside::suspend(app),
        Input::Key(_) | Input::Paste(_) => match (app.dialogs.take(input), app.chat()) {
            (Some(Input::Key(key)), Some(chat)) => press(&chat, &key),
            (Some(Input::Paste(text)), Some(chat)) => paste(&chat, &text),
            _ => {}
        },
        Input::Mouse(mouse, column, row) => point(app, mouse, (column, row)),
        // The git branch may be another by now.
        Input::Focused => app.chat().iter().for_each(|chat| chat.mention(Command::Refresh { await_start: None })),
        Input::Background(appearance) => {
            let before = app.wishes.borrow_mut().appearance.replace(appearance);
            if before != Some(appearance) {
                app.reload_look();
            }
        }
        Input::AppearanceChanged | Input::HasKittyKeys | Input::Answered => {}
    }
}

fn point(app: &App, mouse: Mouse, place: (u16, u16)) {
    let (look, mut state) = (app.look(), app.state());
    let State { viewport, transcript, .. } = &mut *state;
    viewport.mouse(transcript, mouse, place, look.number(WHEEL_ROWS).unwrap_or(USUAL_WHEEL_ROWS) as isize);
    let selected = (mouse == Mouse::Released && look.is_on(COPY_ON_SELECT)).then(|| viewport.selected(transcript));
    drop(state);
    selected.flatten().into_iter().for_each(|text| outside::copy(app, text));
}

pub fn paste(chat: &Chat, text: &str) {
    let mut state = chat.state();
    let State { search, editor, viewport, transcript, typed_at, .. } = &mut *state;
    *typed_at = Some(Instant::now());
    search.as_mut().unwrap_or(editor).paste(text);
    search.iter().for_each(|search| viewport.search(transcript, search.text()));
}

fn press(chat: &Chat, key: &Key) {
    let (look, now) = (chat.look(), Instant::now());
    let before = chat.state().last_key.replace((key.name.clone(), now));
    let is_twice = before.is_some_and(|(name, at)| name == key.name && now - at < TWICE_WITHIN);
    chat.state().typed_at = Some(now);
    if search(chat, key) {
        return;
    }
    match menu::press(chat, key) {
        Taken::Yes => return,
        Taken::AndSubmit => return prompt::submit(chat, Queue::Steer),
        Taken::No => {}
    }
    let scrolling = if look.is_fullscreen() { SCROLLING } else { &[] };
    let action = look.keymap.action(key, &[GENERAL, ENTERING, scrolling, &[SEARCH], EDITING].concat());
    let is_empty = chat.state().editor.text().is_empty();
    match action {
        Some(action) if scrolling.contains(&action) => {
            let State { viewport, transcript, .. } = &mut *chat.state();
            viewport.act(transcript, action);
        }
        Some(action) if !EDITING.contains(&action) && (action != EXIT || is_empty) => act(chat, action, is_twice),
        None if key.text.is_none() => run_shortcut(chat, key),
        _ => {
            chat.state().editor.press(key, &look.keymap);
            menu::update(chat);
        }
    }
}

/// Returns whether the transcript is being searched.
fn search(chat: &Chat, key: &Key) -> bool {
    let (look, mut state) = (chat.look(), chat.state());
    let State { search, viewport, transcript, .. } = &mut *state;
    let Some(editor) = search else { return false };
    match look.keymap.action(key, &[SEARCHING, SCROLLING, &[UNFOLD, TOGGLE_THINKING]].concat()) {
        Some(UNFOLD | TOGGLE_THINKING) => return false,
        Some(SEARCH | SEARCH_NEXT) => viewport.search_on(transcript, true),
        Some(SEARCH_PREVIOUS) => viewport.search_on(transcript, false),
        Some(SEARCH_CLOSE) => {
            viewport.search(transcript, "");
            *search = None;
        }
        Some(action) => viewport.act(transcript, action),
        None => {
            editor.press(key, &look.keymap);
            viewport.search(transcript, editor.text());
        }
    }
    true
}

/// A plugin gets only keys that mean nothing else.
fn run_shortcut(chat: &Chat, key: &Key) {
    let is_bound = |command: &&SlashCommand| {
        command.shortcut.as_deref().and_then(Key::named).is_some_and(|it| it.name == key.name)
    };
    if let Some(command) = chat.offers().commands.iter().find(is_bound) {
        prompt::run_command(chat, &command.name);
    }
}

fn act(chat: &Chat, action: &Action, is_twice: bool) {
    let look = chat.look();
    match action {
        SUBMIT if chat.state().editor.continue_line() => {}
        SUBMIT => prompt::submit(chat, Queue::Steer),
        FOLLOW_UP => prompt::submit(chat, Queue::FollowUp),
        DEQUEUE => prompt::take_back_queue(chat),
        COMPLETE => menu::complete_path(chat),
        INTERRUPT => interrupt(chat, is_twice),
        CLEAR | COPY_SELECTION | COPY if copy_selection(chat) => {}
        CLEAR => clear(chat, is_twice),
        EXIT => chat.end(Ok(ExitCode::SUCCESS)),
        COPY => prompt::run_command(chat, "copy"),
        PASTE => chat.spawn(outside::paste),
        EXTERNAL_EDITOR => chat.spawn(outside::edit),
        SEARCH_HISTORY => chat.spawn(commands::search_history),
        SEARCH if look.is_fullscreen() => chat.state().search = Some(Editor::one_line()),
        SEARCH => chat.flash("The transcript is in the scrollback. Use the terminal's own search."),
        UNFOLD => chat.state().is_unfolded ^= true,
        TOGGLE_THINKING => chat.state().shows_thinking ^= true,
        CYCLE_THINKING => chat.spawn(commands::cycle_thinking),
        NEXT_MODEL => chat.spawn(async |chat| commands::cycle_model(chat, 1).await),
        PREVIOUS_MODEL => chat.spawn(async |chat| commands::cycle_model(chat, -1).await),
        SELECT_MODEL => prompt::run_command(chat, "model"),
        NEW_SESSION => prompt::run_command(chat, "new"),
        OPEN_TREE => prompt::run_command(chat, "tree"),
        FORK_SESSION => prompt::run_command(chat, "fork"),
        RESUME_SESSION => prompt::run_command(chat, "resume"),
        _ => {}
    }
}

fn copy_selection(chat: &Chat) -> bool {
    let mut state = chat.state();
    let State { viewport, transcript, .. } = &mut *state;
    let selected = viewport.selected(transcript);
    viewport.deselect();
    drop(state);
    selected.map(|text| outside::copy(chat, text)).is_some()
}

fn clear(chat: &Chat, is_twice: bool) {
    if is_twice {
        return chat.end(Ok(ExitCode::SUCCESS));
    }
    chat.state().editor.set_text("");
    menu::update(chat);
    let again = format!("{} again quits", chat.look().keymap.label(CLEAR));
    chat.state().activity.flash = Some((again, Instant::now() + TWICE_WITHIN));
}

fn interrupt(chat: &Chat, is_twice: bool) {
    let mut state = chat.state();
    let is_working = state.activity.has_work() || state.transcript.runs_users_command();
    let opens = is_twice && state.editor.text().is_empty();
    if is_working || state.viewport.is_scrolled() {
        // It does not count as the first of two.
        state.last_key = None;
    }
    state.viewport.deselect();
    if is_working {
        state.owns_queue = true;
        drop(chat.interrupt());
    } else if state.viewport.is_scrolled() {
        state.viewport.follow();
    } else if let Some(name) = Some(chat.look().word(DOUBLE_ESCAPE)).filter(|name| opens && name != "none") {
        drop(state);
        prompt::run_command(chat, &name);
    }
}
