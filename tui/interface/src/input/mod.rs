//! Hands each input to whatever it is for.

mod attachments;
mod completion;
mod external;
mod plugins;
mod shell;
mod submit;

use std::process::ExitCode;
use std::time::Duration;

use pinion_rpc::{Command, Queue};
use pinion_widgets::keys::actions::*;
use pinion_widgets::keys::{Action, Key};
use pinion_widgets::{Editor, Input, MouseEvent, MouseEventKind};
use rustix::process::{Signal, kill_current_process_group};
use tokio::time::Instant;

use crate::commands;
use crate::config::actions::*;
use crate::config::settings::{COPY_ON_SELECT, DOUBLE_ESCAPE, EDITOR_KEYS, WHEEL_ROWS};
use crate::session::Session;
use crate::state::{Conversation, Dialogs, Ui};

pub use plugins::tell_changes;
pub use submit::{handle_step, run_or_send};

const TWICE_WITHIN: Duration = Duration::from_millis(700);
const USUAL_WHEEL_ROWS: usize = 3;

pub fn route(ui: &Ui, session: Option<&Session>, input: Input) {
    ui.screen.terminal.borrow_mut().handle(&input);
    match input {
        Input::Key(key) if ui.settings.config().keymap.is(&key, SUSPEND) => {
            // The whole job stops, as it would outside raw mode.
            if !ui.screen.suspend(|| _ = kill_current_process_group(Signal::TSTP)) {
                ui.activity.flash("Cannot suspend: no parent shell.");
            }
        }
        Input::Key(_) | Input::Paste(_) => match (queue_for_plugins(ui, session, input), session) {
            (Some(Input::Key(key)), Some(session)) => press(ui, session, &key),
            (Some(Input::Paste(text)), Some(session)) => attachments::paste(ui, session, &text),
            _ if ui.composer.get().menu.tabbed.is_some() => {}
            _ => ui.composer.edit().menu.open = None,
        },
        Input::Mouse(mouse) => use_mouse(ui, mouse),
        // The git branch may have changed meanwhile.
        Input::Focused => session.iter().for_each(|session| session.notify(Command::Refresh { await_start: None })),
        Input::Background(appearance) => {
            let before = ui.settings.overrides.borrow_mut().appearance.replace(appearance);
            if before != Some(appearance) {
                ui.settings.reload();
            }
        }
        Input::AppearanceChanged | Input::HasKittyKeys | Input::Answered => {}
    }
}

/// Gives the input back if it is for neither a dialog nor a plugin. While a key is being answered, all that follows waits.
fn queue_for_plugins(ui: &Ui, session: Option<&Session>, input: Input) -> Option<Input> {
    let mut plugins = ui.editor_plugins.edit_quietly();
    let takes_time = plugins.all.iter().any(|plugin| plugin.takes_keys) || ui.composer.get().menu.tabbed.is_some();
    match (takes_time, &mut plugins.waiting, session) {
        (_, Some(waiting), _) => waiting.push_back(input),
        (true, waiting, Some(session)) if ui.dialogs.is_empty() => {
            *waiting = Some([input].into());
            session.spawn(async |ui, session| {
                drain_queue(ui, session).await;
                Ok(())
            });
        }
        _ => return ui.dialogs.take(input),
    }
    None
}

async fn drain_queue(ui: &Ui, session: &Session) {
    let next = || ui.editor_plugins.edit_quietly().waiting.as_mut()?.pop_front();
    while let Some(input) = next() {
        completion::settle(ui).await;
        match ui.dialogs.take(input) {
            Some(Input::Key(key)) => {
                ui.editor_plugins.edit().note_typed(&key);
                if !plugins::offer(ui, session, &key).await {
                    press(ui, session, &key);
                }
            }
            Some(Input::Paste(text)) => {
                ui.editor_plugins.edit().typed += &text;
                attachments::paste(ui, session, &text);
            }
            _ => {}
        }
        // A dialog that this key asks for has to be open for the next one.
        tokio::task::yield_now().await;
    }
    ui.editor_plugins.edit().waiting = None;
}

fn use_mouse(ui: &Ui, mouse: MouseEvent) {
    let (config, Conversation { viewport, transcript, .. }) = (ui.settings.config(), &mut *ui.conversation.edit());
    viewport.mouse(transcript, mouse, config.number(WHEEL_ROWS).unwrap_or(USUAL_WHEEL_ROWS) as isize);
    if matches!(mouse.kind, MouseEventKind::Up(_)) && config.is_on(COPY_ON_SELECT) {
        viewport.selected(transcript).into_iter().for_each(|text| ui.copy(text));
    }
}

fn press(ui: &Ui, session: &Session, key: &Key) {
    let (config, now) = (ui.settings.config(), Instant::now());
    let before = ui.composer.edit().last_key.replace((key.name.clone(), now));
    let is_twice = before.is_some_and(|(name, at)| name == key.name && now - at < TWICE_WITHIN);
    ui.dialogs.hold_back();
    if press_in_search(ui, key) || completion::press_in_menu(ui, session, key) {
        return;
    }
    if config.word(EDITOR_KEYS) == "vim" && ui.composer.edit().editor.press_as_vim(key) {
        // This Esc does not count as the first of two.
        ui.composer.edit().last_key = None;
        return;
    }
    let scrolling = if config.is_fullscreen() { SCROLLING } else { &[] };
    let is_empty = ui.composer.get().editor.text().is_empty();
    ui.composer.edit().has_plugin_text &= !is_empty;
    // This key also moves the cursor, which it keeps doing while there is text and no command to move.
    let can_move = is_empty || session.status().foreground_commands > 0;
    let background: &[_] = if can_move { &[BACKGROUND] } else { &[] };
    let action = config.keymap.action(key, &[background, GENERAL, ENTERING, scrolling, &[SEARCH], EDITING].concat());
    match action {
        Some(action) if scrolling.contains(&action) => {
            let Conversation { viewport, transcript, .. } = &mut *ui.conversation.edit();
            viewport.act(transcript, action);
        }
        Some(action) if !EDITING.contains(&action) && (action != EXIT || is_empty) => {
            act(ui, session, action, is_twice)
        }
        None if key.text.is_none() => run_shortcut(&ui.dialogs, session, key),
        _ => {
            ui.composer.edit().editor.press(key, &config.keymap);
            completion::update(ui, session);
        }
    }
}

/// Hands a key to the search. Returns whether the search took it.
fn press_in_search(ui: &Ui, key: &Key) -> bool {
    let Conversation { search, viewport, transcript, .. } = &mut *ui.conversation.edit();
    let (config, Some(editor)) = (ui.settings.config(), search.as_mut()) else { return false };
    match config.keymap.action(key, &[SEARCHING, SCROLLING, &[UNFOLD, TOGGLE_THINKING]].concat()) {
        Some(UNFOLD | TOGGLE_THINKING) => return false,
        Some(SEARCH | SEARCH_NEXT) => viewport.search_next(transcript, true),
        Some(SEARCH_PREVIOUS) => viewport.search_next(transcript, false),
        Some(SEARCH_CLOSE) => {
            viewport.search(transcript, "");
            *search = None;
        }
        Some(action) => viewport.act(transcript, action),
        None => {
            editor.press(key, &config.keymap);
            viewport.search(transcript, editor.text());
        }
    }
    true
}

/// Runs a plugin's shortcut. A plugin gets only keys that mean nothing else.
fn run_shortcut(dialogs: &Dialogs, session: &Session, key: &Key) {
    let is_it = |name: &str| Key::named(name).is_some_and(|named| named.name == key.name);
    if let Some(command) = session.offers().commands.iter().find(|it| it.shortcut.as_deref().is_some_and(is_it)) {
        submit::run_command(dialogs, session, &command.name);
    }
}

fn act(ui: &Ui, session: &Session, action: &Action, is_twice: bool) {
    let config = ui.settings.config();
    match action {
        SUBMIT if ui.composer.edit().editor.continue_line() => {}
        SUBMIT
            if ui.composer.get().editor.text().is_empty() && ui.conversation.get().transcript.runs_users_command() =>
        {
            ui.activity.attach.notify_waiters()
        }
        BACKGROUND => session.spawn(async |ui, session| commands::move_to_background(ui, session).await),
        SUBMIT => submit::submit(ui, session, Queue::Steer),
        FOLLOW_UP => submit::submit(ui, session, Queue::FollowUp),
        DEQUEUE => session.take_back_queue(),
        COMPLETE => complete(ui, session),
        INTERRUPT => interrupt(ui, session, is_twice),
        CLEAR | COPY_SELECTION | COPY if copy_selection(ui) => {}
        CLEAR => clear(ui, session, is_twice),
        EXIT => ui.events.exit(Ok(ExitCode::SUCCESS)),
        COPY => submit::run_command(&ui.dialogs, session, "copy"),
        PASTE => session.spawn(async |ui, session| external::paste_clipboard(ui, session).await),
        EXTERNAL_EDITOR => session.spawn(async |ui, _| external::edit_externally(ui).await),
        SEARCH_HISTORY => session.spawn(async |ui, session| commands::search_history(ui, session).await),
        SEARCH if config.is_fullscreen() => ui.conversation.edit().search = Some(Editor::one_line()),
        SEARCH => ui.activity.flash("The transcript is in the scrollback. Use the terminal's own search."),
        UNFOLD => ui.conversation.edit().is_unfolded ^= true,
        TOGGLE_THINKING => ui.conversation.edit().toggle_thinking(&config),
        CYCLE_THINKING => session.spawn(async |ui, session| commands::cycle_thinking(&ui.activity, session).await),
        NEXT_MODEL => session.spawn(async |ui, session| commands::cycle_model(&ui.activity, session, 1).await),
        PREVIOUS_MODEL => session.spawn(async |ui, session| commands::cycle_model(&ui.activity, session, -1).await),
        SELECT_MODEL => submit::run_command(&ui.dialogs, session, "model"),
        NEW_SESSION => submit::run_command(&ui.dialogs, session, "new"),
        OPEN_TREE => submit::run_command(&ui.dialogs, session, "tree"),
        FORK_SESSION => submit::run_command(&ui.dialogs, session, "fork"),
        RESUME_SESSION => submit::run_command(&ui.dialogs, session, "resume"),
        _ => {}
    }
}

fn complete(ui: &Ui, session: &Session) {
    let (opened, config) = (ui.composer.edit().editor.open_paste(), ui.settings.config());
    match opened {
        None => completion::complete_path(ui, session),
        Some(false) => ui
            .activity
            .flash(format!("The paste is too large. Press {} to edit it.", config.keymap.label(EXTERNAL_EDITOR))),
        Some(true) => {}
    }
}

fn copy_selection(ui: &Ui) -> bool {
    let Conversation { viewport, transcript, .. } = &mut *ui.conversation.edit();
    let selected = viewport.selected(transcript);
    viewport.deselect();
    selected.map(|text| ui.copy(text)).is_some()
}

fn clear(ui: &Ui, session: &Session, is_twice: bool) {
    if is_twice {
        return ui.events.exit(Ok(ExitCode::SUCCESS));
    }
    // A served run is meant to outlive a user who leaves with this key.
    if is_working(ui) && !session.is_served() {
        stop(session);
    } else {
        ui.composer.edit().editor.set_text("");
        completion::update(ui, session);
    }
    ui.activity.flash_for(TWICE_WITHIN, format!("Press {} again to quit", ui.settings.config().keymap.label(CLEAR)));
}

fn is_working(ui: &Ui) -> bool {
    ui.activity.progress.get().has_work() || ui.conversation.get().transcript.runs_users_command()
}

fn stop(session: &Session) {
    session.owns_queue.set(true);
    drop(session.interrupt());
}

fn interrupt(ui: &Ui, session: &Session, is_twice: bool) {
    let is_working = is_working(ui);
    let mut shown = ui.conversation.edit();
    let opens = is_twice && ui.composer.get().editor.text().is_empty();
    if is_working || shown.viewport.is_scrolled() {
        // This Esc does not count as the first of two.
        ui.composer.edit().last_key = None;
    }
    shown.viewport.deselect();
    if is_working {
        stop(session);
    } else if shown.viewport.is_scrolled() {
        shown.viewport.follow();
    } else if let Some(name) = Some(ui.settings.config().word(DOUBLE_ESCAPE)).filter(|name| opens && name != "none") {
        submit::run_command(&ui.dialogs, session, &name);
    }
}
