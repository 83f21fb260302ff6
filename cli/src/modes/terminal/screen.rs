//! Puts a frame together: the transcript, and below it the editor or a dialog, and the footer.

use std::io;
use std::rc::Rc;

use pinion::types::ThinkingLevel;
use pinion_rpc::Status;
use pinion_tui::keys::actions::{BOTTOM, SEARCH_CLOSE, SEARCH_NEXT};
use pinion_tui::text::hang;
use pinion_tui::{Canvas, Frame, Rect, Role, Row, Run, Style};
use tokio::time::Instant;

use super::actions::DEQUEUE;
use super::app::{App, Chat, State};
use super::footer::{self, counted};
use super::look::Look;
use super::outside::Presence;
use super::settings::{EXIT_OUTPUT, MENU_ROWS};
use super::transcript::Format;
use crate::output::one_line;

const MAX_QUEUED_ROWS: usize = 4;
/// Laying out more would hold up the exit, and the session has it all.
const MAX_FAREWELL_ROWS: usize = 2000;

/// All that lies below the transcript.
#[derive(Default)]
struct Dock {
    rows: Vec<Row>,
    /// A column, and an index into `rows`.
    cursor: Option<(usize, usize)>,
    /// A dialog's border and content, which lie on the first rows.
    dialog: Option<(Frame, Vec<Row>)>,
    next_change: Option<Instant>,
}

/// Returns when the screen next changes by itself.
pub fn draw(app: &Rc<App>) -> io::Result<Option<Instant>> {
    let (look, state, terminal) = (app.look(), &mut *app.shown.borrow_mut(), &mut *app.terminal.borrow_mut());
    let (columns, rows) = terminal.size();
    let is_resized = app.size.send_if_modified(|size| std::mem::replace(size, (columns, rows)) != (columns, rows));
    let is_reflowed = state.transcript.set_format(Format::new(columns.into(), state, &look));
    if is_resized || is_reflowed {
        if is_reflowed || !terminal.keep_scrollback()? {
            terminal.start_over()?;
            state.transcript.forget_printed();
        }
        state.viewport.deselect();
    }
    if let Some(search) = state.search.as_ref().filter(|_| is_reflowed) {
        state.viewport.search(&mut state.transcript, search.text());
    }
    let chat = app.chat();
    chat.iter().filter(|_| is_resized).for_each(Chat::mention_size);
    let mut dock = dock(app, state, chat.as_ref(), (columns.into(), rows.into()));
    dock.fit(rows.into());
    let room = rows - dock.rows.len() as u16;
    let (settled, mut canvas) = if terminal.is_fullscreen() {
        let mut canvas = Canvas::new(columns, rows);
        state.viewport.draw(
            &mut state.transcript,
            &mut canvas,
            Rect::new(0, 0, columns, room.saturating_sub(1)),
            &look.theme,
        );
        (Vec::new(), canvas)
    } else {
        let (settled, live) = state.transcript.unprinted(room.saturating_sub(1).into());
        let mut canvas = Canvas::new(columns, (live.len() as u16 + 1).min(room) + dock.rows.len() as u16);
        canvas.rows(canvas.area(), &live);
        (settled, canvas)
    };
    dock.draw(&mut canvas);
    terminal.set_title(&title(state, &app.status()))?;
    terminal.draw(&settled, &canvas).map(|()| dock.next_change)
}

/// Makes an inline screen print the transcript from its start.
pub fn forget_printed(app: &App) {
    app.state().transcript.forget_printed();
}

/// Gives the terminal back, and leaves the conversation in it.
pub fn take_leave(app: &Rc<App>) -> io::Result<()> {
    let (look, state, terminal) = (app.look(), &mut *app.shown.borrow_mut(), &mut *app.terminal.borrow_mut());
    if app.presence.get() != Presence::Here {
        return Ok(());
    }
    terminal.leave();
    state.transcript.set_format(Format::new(terminal.size().0.into(), state, &look));
    state.transcript.close_all();
    let chat = app.chat();
    let mut rows = match terminal.is_fullscreen() {
        false => {
            let (settled, live) = state.transcript.unprinted(MAX_FAREWELL_ROWS);
            [settled, live].concat()
        }
        true if chat.is_none() || look.word(EXIT_OUTPUT) == "transcript" && state.transcript.has_prompt() => {
            state.transcript.tail(MAX_FAREWELL_ROWS)
        }
        true => Vec::new(),
    };
    if let Some(chat) = chat.filter(|chat| chat.status().is_saved) {
        let (lead, command) = match (chat.link.is_served(), chat.status().is_running) {
            (true, true) => ("The run goes on. To come back", "attach"),
            (true, false) => ("To go on", "attach"),
            (false, _) => ("To go on", "--session"),
        };
        let hint = format!("{lead}: pinion {command} {}", super::commands::reference(&chat));
        rows.push(Row::default());
        rows.extend(pinion_tui::text::paragraphs(&hint, look.theme.fg(Role::Muted), terminal.size().0.into()));
    }
    terminal.print(&rows)
}

fn title(state: &State, status: &Status) -> String {
    let own = status
        .name
        .clone()
        .or_else(|| Some(std::path::Path::new(&status.workspace).file_name()?.to_string_lossy().into()));
    state.exhibits.title.clone().or(own).map_or("pinion".into(), |title| format!("pinion - {title}"))
}

fn dock(app: &App, state: &mut State, chat: Option<&Chat>, (width, height): (usize, usize)) -> Dock {
    let (look, mut dock, mut footer) = (app.look(), Dock::default(), Vec::new());
    let status = app.status();
    if let Some(chat) = chat {
        let room = width.saturating_sub(2);
        footer = footer::rows(&status, chat.link.is_served(), room, &look.theme);
        footer.extend(state.exhibits.status_rows(room, &look.theme));
    }
    let flash;
    (flash, dock.next_change) = state.activity.flash_row(&look).unzip();
    if let Some(shown) = app.dialogs.lay_out(width, height.saturating_sub(footer.len()), &look) {
        dock.rows = vec![Row::default(); shown.rows.len() + 2];
        dock.cursor = shown.cursor.map(|(column, row)| (column + 2, row + 1));
        dock.dialog = Some((Frame { hint: flash.unwrap_or(shown.frame.hint), ..shown.frame }, shown.rows));
    } else if chat.is_some() {
        let menu_rows = look.number(MENU_ROWS).unwrap_or_default().min(height / 3);
        let mut menu = state.menu.rows(&state.editor, width, menu_rows, &look.theme);
        dock.rows.extend(state.exhibits.widget_rows(false, width, height / 4, &look.theme));
        dock.rows.extend(queued_rows(&status, width, &look));
        // On the side where it leaves the editor in its place.
        if look.is_fullscreen() {
            dock.rows.append(&mut menu);
        }
        dock.add_editor(state, &status, flash, (width, height), &look);
        dock.rows.append(&mut menu);
        dock.rows.extend(state.exhibits.widget_rows(true, width, height / 4, &look.theme));
    }
    dock.rows.extend(footer.into_iter().map(|row| row.behind(Run::raw(" "))));
    dock
}

fn queued_rows(status: &Status, width: usize, look: &Look) -> Vec<Row> {
    let (steering, follow_ups) =
        (status.steering.iter().map(|it| ("steer", it)), status.follow_up.iter().map(|it| ("then", it)));
    let (queued, theme): (Vec<_>, _) = (steering.chain(follow_ups).collect(), &look.theme);
    let row = |(queue, text): &(&str, &String)| {
        let text = Run::new(one_line(text, usize::MAX), theme.fg(Role::Muted));
        Row::from([Run::new(format!("  {queue:5}  "), theme.fg(Role::Accent)), text])
    };
    let mut rows: Vec<_> = queued.iter().take(MAX_QUEUED_ROWS).map(|message| row(message).cut(width)).collect();
    if let Some(last) = rows.pop() {
        let more = Some(queued.len() - rows.len() - 1).filter(|more| *more > 0).map(|more| format!("{more} more · "));
        let hint = format!("{}{} takes back ", more.unwrap_or_default(), look.keymap.label(DEQUEUE));
        rows.push(last.against(Row::new(hint, theme.fg(Role::Dim)), width));
    }
    rows
}

impl Dock {
    fn add_editor(
        &mut self,
        state: &mut State,
        status: &Status,
        flash: Option<Row>,
        (width, height): (usize, usize),
        look: &Look,
    ) {
        let (theme, keys) = (&look.theme, &look.keymap);
        let (activity, next_change) = state.activity.row(status.summary_tokens, look, &state.exhibits);
        let (mark, role, hint) = match (&state.search, state.viewport.matches()) {
            (Some(_), (_, 0)) => ("/ ", Role::BorderAccent, format!("no match · {} ends", keys.label(SEARCH_CLOSE))),
            (Some(_), (current, count)) => {
                let (next, close) = (keys.label(SEARCH_NEXT), keys.label(SEARCH_CLOSE));
                ("/ ", Role::BorderAccent, format!("{current} of {count} · {next} further up · {close} ends"))
            }
            _ if state.editor.text().starts_with("!!") => ("❯ ", Role::BashMode, "shell, kept from the model".into()),
            _ if state.editor.text().starts_with('!') => ("❯ ", Role::BashMode, "shell".into()),
            _ => ("❯ ", thinking_role(status.thinking_level), String::new()),
        };
        let editor = state.search.as_mut().unwrap_or(&mut state.editor);
        let (rows, (column, row)) = editor.rows(width.saturating_sub(2), (height * 3 / 10).max(3), theme);
        let (above, below) = editor.hidden_rows();
        let hidden =
            |count, arrow| if count > 0 { format!("{arrow} {}", counted(count, "line")) } else { String::new() };
        let top = if state.viewport.is_scrolled() {
            format!("↓ more below · {}", keys.label(BOTTOM))
        } else {
            hidden(above, '↑')
        };
        let muted = |text| Row::new(text, theme.fg(Role::Muted));
        self.rows.push(rule(activity, muted(top), theme.fg(role), width));
        self.cursor = Some((column + 2, self.rows.len() + row));
        self.next_change = self.next_change.into_iter().chain(next_change).min();
        self.rows.extend(hang(Run::new(mark, theme.fg(Role::Accent).bold()), rows));
        self.rows.push(rule(flash.unwrap_or_else(|| muted(hint)), muted(hidden(below, '↓')), theme.fg(role), width));
    }

    /// On a tiny screen, it keeps the rows around the cursor.
    fn fit(&mut self, height: usize) {
        if let Some((_, row)) = self.cursor.as_mut().filter(|_| self.dialog.is_none()) {
            let excess = self.rows.len().saturating_sub(height).min(*row);
            self.rows.drain(..excess);
            *row -= excess;
        }
        self.rows.truncate(height);
    }

    fn draw(&self, canvas: &mut Canvas) {
        let (whole, height) = (canvas.area(), self.rows.len() as u16);
        let area = Rect::new(0, whole.height - height, whole.width, height);
        canvas.rows(area, &self.rows);
        if let Some((frame, rows)) = &self.dialog {
            let inner = canvas.frame(Rect { height: height.min(rows.len() as u16 + 2), ..area }, frame);
            canvas.rows(inner, rows);
        }
        let cursor = self.cursor.map(|(column, row)| (column as u16, area.y + row as u16));
        canvas.cursor = cursor.filter(|(column, row)| *column < whole.width && *row < whole.height);
    }
}

/// A line from edge to edge, with words set into its ends.
fn rule(left: Row, right: Row, style: Style, width: usize) -> Row {
    let spaced = |row: Row| {
        if row.width() == 0 { Vec::new() } else { [vec![Run::raw(" ")], row.runs, vec![Run::raw(" ")]].concat() }
    };
    let left = Row::from(spaced(left.cut(width.saturating_sub(6))));
    let right =
        Some(Row::from(spaced(right))).filter(|right| left.width() + right.width() + 5 <= width).unwrap_or_default();
    let line = |cells: usize| vec![Run::new("─".repeat(cells), style)];
    let middle = line(width.saturating_sub(left.width() + right.width() + 2));
    [line(1), left.runs, middle, right.runs, line(1)].concat().into()
}

fn thinking_role(level: ThinkingLevel) -> Role {
    use Role::*;
    [ThinkingOff, ThinkingMinimal, ThinkingLow, ThinkingMedium, ThinkingHigh, ThinkingXhigh, ThinkingMax]
        [level as usize]
}
