//! Draws the state: the transcript, and below it the dock.

mod dialog;
mod dock;
mod indicators;

use std::io;
use std::path::Path;

use dock::Dock;
use pinion_rpc::Status;
use pinion_widgets::text::paragraphs;
use pinion_widgets::{Canvas, Rect, Role, Row};
use tokio::time::Instant;

use crate::config::settings::EXIT_OUTPUT;
use crate::session::Session;
use crate::state::{Conversation, Earlier, Ui};

/// The most rows that are printed on exit. Laying out more would hold up the exit, and the session has them all.
const MAX_EXIT_ROWS: usize = 2000;

/// Draws one frame. Returns when the screen next changes by itself.
pub fn draw(ui: &Ui, session: Option<&Session>) -> io::Result<Option<Instant>> {
    let (config, conversation) = (ui.settings.config(), &mut *ui.conversation.edit_quietly());
    if ui.screen.terminal.borrow().is_fullscreen != config.is_fullscreen() {
        conversation.transcript.forget_printed();
        ui.screen.enter(config.is_fullscreen());
    }
    let (terminal, content) = (&mut *ui.screen.terminal.borrow_mut(), ui.plugin_content.get());
    terminal.capabilities = config.capabilities;
    let (columns, rows) = terminal.size();
    let is_resized =
        ui.screen.size.send_if_modified(|size| std::mem::replace(size, (columns, rows)) != (columns, rows));
    let is_reflowed = conversation.reflow(columns, content.thinking_label.clone(), &config);
    if is_resized || is_reflowed {
        terminal.erase_frame()?;
        conversation.viewport.deselect();
    }
    if is_reflowed {
        conversation.run_search();
    }
    if is_resized && let Some(session) = session {
        session.send_size();
    }
    let dock = Dock::new(ui, conversation, session, (columns.into(), rows.into()));
    let (Conversation { transcript, viewport, earlier, search, .. }, room) = (conversation, rows - dock.height());
    let (settled, mut canvas) = if terminal.is_fullscreen {
        let mut canvas = Canvas::new(columns, rows);
        viewport.draw(transcript, &mut canvas, Rect::new(0, 0, columns, room.saturating_sub(1)), &config.theme);
        (Vec::new(), canvas)
    } else {
        // The scrollback has to be printed from its start.
        let (settled, live) = if *earlier == Earlier::Shown {
            transcript.unprinted(room.saturating_sub(1).into())
        } else {
            Default::default()
        };
        let mut canvas = Canvas::new(columns, (live.len() as u16 + 1).min(room) + dock.height());
        canvas.rows(canvas.area(), &live);
        (settled, canvas)
    };
    let needs_all = !terminal.is_fullscreen || search.is_some();
    if let (Some(session), Earlier::Before(_), true) = (session, earlier, needs_all || viewport.shows_start()) {
        session.load_earlier(needs_all);
    }
    dock.draw(&mut canvas);
    let title = content.title.clone().or_else(|| session_title(&session?.status()));
    terminal.set_title(&title.map_or("pinion".into(), |title| format!("pinion - {title}")))?;
    terminal.draw(&settled, &canvas).map(|()| dock.next_change)
}

fn session_title(status: &Status) -> Option<String> {
    status.name.clone().or_else(|| Some(Path::new(&status.workspace).file_name()?.to_string_lossy().into()))
}

/// Gives the terminal back, and leaves the conversation and `hint` in it.
pub fn print_on_exit(ui: &Ui, has_session: bool, hint: Option<String>) -> io::Result<()> {
    if !ui.screen.is_ours() {
        return Ok(());
    }
    let (config, conversation) = (ui.settings.config(), &mut *ui.conversation.edit_quietly());
    let terminal = &mut *ui.screen.terminal.borrow_mut();
    terminal.capabilities = config.capabilities;
    terminal.leave();
    conversation.reflow(terminal.size().0, ui.plugin_content.get().thinking_label.clone(), &config);
    let transcript = &mut conversation.transcript;
    transcript.close_all();
    let mut rows = if !terminal.is_fullscreen {
        let (settled, live) = transcript.unprinted(MAX_EXIT_ROWS);
        [settled, live].concat()
    } else if !has_session || config.word(EXIT_OUTPUT) == "transcript" && transcript.has_prompt() {
        transcript.tail(MAX_EXIT_ROWS)
    } else {
        Vec::new()
    };
    if let Some(hint) = hint {
        rows.push(Row::default());
        rows.extend(paragraphs(&hint, config.theme.fg(Role::Muted), terminal.size().0.into()));
    }
    terminal.print(&rows)
}
