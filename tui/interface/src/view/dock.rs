//! Draws all that lies below the transcript: the editor or a dialog, and the footer.

use pinion::types::{ThinkingLevel, one_line};
use pinion_rpc::Status;
use pinion_text::counted;
use pinion_widgets::keys::actions::{BOTTOM, SEARCH_CLOSE, SEARCH_NEXT};
use pinion_widgets::text::hang;
use pinion_widgets::{Canvas, Editor, Frame, Rect, Role, Row, Run, Style};
use tokio::time::Instant;

use super::indicators::{activity_row, footer_rows, status_rows, widget_rows};
use crate::config::UiConfig;
use crate::config::actions::DEQUEUE;
use crate::config::settings::MENU_ROWS;
use crate::session::Session;
use crate::state::{Conversation, Ui};

const MAX_QUEUED_ROWS: usize = 4;

#[derive(Default)]
pub struct Dock {
    rows: Vec<Row>,
    /// The cursor's column, and its index into `rows`.
    cursor: Option<(usize, usize)>,
    /// A dialog's border and content, which lie on the first rows.
    dialog: Option<(Frame, Vec<Row>)>,
    pub next_change: Option<Instant>,
}

fn queued_rows(status: &Status, width: usize, config: &UiConfig) -> Vec<Row> {
    let (steering, follow_ups) =
        (status.steering.iter().map(|it| ("steer", it)), status.follow_up.iter().map(|it| ("then", it)));
    let (queued, theme): (Vec<_>, _) = (steering.chain(follow_ups).collect(), &config.theme);
    let row = |(queue, text): &(&str, &String)| {
        let text = Run::new(one_line(text, usize::MAX), theme.fg(Role::Muted));
        Row::from([Run::new(format!("  {queue:5}  "), theme.fg(Role::Accent)), text])
    };
    let mut rows: Vec<_> = queued.iter().take(MAX_QUEUED_ROWS).map(|message| row(message).cut(width)).collect();
    if let Some(last) = rows.pop() {
        let more = Some(queued.len() - rows.len() - 1).filter(|more| *more > 0).map(|more| format!("{more} more · "));
        let hint = format!("{}{} edits ", more.unwrap_or_default(), config.keymap.label(DEQUEUE));
        rows.push(last.with_right(Row::new(hint, theme.fg(Role::Dim)), width));
    }
    rows
}

/// Shows a prompt that waits for extensions to load, and names them.
fn waiting_rows(prompt: &str, status: &Status, width: usize, UiConfig { theme, .. }: &UiConfig) -> Vec<Row> {
    let texts = [("next", one_line(prompt, width)), ("after", format!("loading {}", status.loading.join(", ")))];
    let row = |(label, text)| {
        Row::from([Run::new(format!("  {label:5}  "), theme.fg(Role::Accent)), Run::new(text, theme.fg(Role::Muted))])
    };
    texts.into_iter().filter(|_| !status.loading.is_empty()).map(|it| row(it).cut(width)).collect()
}

impl Dock {
    pub fn new(ui: &Ui, conversation: &mut Conversation, session: Option<&Session>, size: (usize, usize)) -> Self {
        let (config, content, (width, height)) = (ui.settings.config(), ui.plugin_content.get(), size);
        let (mut dock, mut footer, theme) = (Self::default(), Vec::new(), &config.theme);
        if let Some(session) = session {
            footer = footer_rows(&session.status(), session.is_served(), width.saturating_sub(2), theme);
            footer.extend(status_rows(&content, width.saturating_sub(2), theme));
        }
        let (progress, composer) = (ui.activity.progress.get(), &mut *ui.composer.edit_quietly());
        let flash = progress.flash.as_ref().filter(|(_, until)| *until > Instant::now());
        dock.next_change = flash.map(|(_, until)| *until);
        let flash = flash.map(|(text, _)| Row::new(text, theme.fg(Role::Accent)));
        let room = height.saturating_sub(footer.len());
        let dialog = ui.dialogs.lay_out_top(|panel| (panel.rows(width, room, &config), panel.frame(width, &config)));
        if let Some(((rows, cursor), frame)) = dialog {
            composer.menu.open = None;
            dock.rows = vec![Row::default(); rows.len() + 2];
            dock.cursor = cursor.map(|(column, row)| (column + 2, row + 1));
            dock.dialog = Some((Frame { hint: flash.unwrap_or(frame.hint), ..frame }, rows));
        } else if let Some(status) = session.map(Session::status) {
            let menu_rows = config.number(MENU_ROWS).unwrap_or_default().min(height / 3);
            let mut menu =
                if composer.is_menu_shown() { composer.menu.list.rows(width, menu_rows, theme) } else { Vec::new() };
            dock.rows.extend(widget_rows(&content, false, size, theme));
            dock.rows.extend(queued_rows(&status, width, &config));
            dock.rows.extend(composer.sending.iter().flat_map(|prompt| waiting_rows(prompt, &status, width, &config)));
            // The menu goes on the side where it leaves the editor in its place.
            if config.is_fullscreen() {
                dock.rows.append(&mut menu);
            }
            let (activity, next_change) = activity_row(ui, &status, conversation.transcript.runs_users_command());
            dock.next_change = dock.next_change.into_iter().chain(next_change).min();
            match ui.editor_plugins.get().drawing(&composer.editor).filter(|_| conversation.search.is_none()) {
                Some((plugin, rows)) => {
                    let owner = Row::new(format!("editor: {plugin} "), theme.fg(Role::Dim));
                    dock.rows.push(flash.unwrap_or(activity).with_prefix(Run::raw(" ")).with_right(owner, width));
                    dock.rows.extend(rows.iter().take(height / 2).map(|row| row.clone().cut(width)));
                }
                None => {
                    let mode = composer.editor.is_in_normal_mode().then(|| Row::new("NORMAL", theme.fg(Role::Accent)));
                    let is_confined = composer.has_plugin_text || session.is_some_and(|it| !it.is_local());
                    let labels = (activity, flash.or(mode), status.thinking_level, is_confined);
                    dock.add_editor(&mut composer.editor, conversation, labels, size, &config);
                }
            }
            dock.rows.append(&mut menu);
            dock.rows.extend(widget_rows(&content, true, size, theme));
        }
        dock.rows.extend(footer.into_iter().map(|row| row.with_prefix(Run::raw(" "))));
        dock.fit(height);
        dock
    }

    pub fn height(&self) -> u16 {
        self.rows.len() as u16
    }

    fn add_editor(
        &mut self,
        editor: &mut Editor,
        Conversation { search, viewport, .. }: &mut Conversation,
        (activity, flash, level, is_confined): (Row, Option<Row>, ThinkingLevel, bool),
        (width, height): (usize, usize),
        config: &UiConfig,
    ) {
        let (theme, keys) = (&config.theme, &config.keymap);
        let shell = if is_confined { "shell, in the sandbox" } else { "shell, outside the sandbox" };
        let (mark, role, hint) = match (&search, viewport.matches()) {
            (Some(_), (_, 0)) => ("/ ", Role::BorderAccent, format!("no match · {} closes", keys.label(SEARCH_CLOSE))),
            (Some(_), (current, count)) => {
                let (next, close) = (keys.label(SEARCH_NEXT), keys.label(SEARCH_CLOSE));
                ("/ ", Role::BorderAccent, format!("{current} of {count} · {next} next · {close} closes"))
            }
            _ if editor.text().starts_with("!!") => ("❯ ", Role::BashMode, format!("{shell}, hidden from the model")),
            _ if editor.text().starts_with('!') => ("❯ ", Role::BashMode, shell.into()),
            _ => ("❯ ", thinking_role(level), String::new()),
        };
        let editor = search.as_mut().unwrap_or(editor);
        let (rows, (column, row)) = editor.rows(width.saturating_sub(2), (height * 3 / 10).max(3), theme);
        let (above, below) = editor.hidden_rows();
        let hidden =
            |count, arrow| if count > 0 { format!("{arrow} {}", counted(count, "line")) } else { String::new() };
        let scrolled = viewport.is_scrolled().then(|| format!("↓ more below · {}", keys.label(BOTTOM)));
        let top = scrolled.unwrap_or_else(|| hidden(above, '↑'));
        let muted = |text| Row::new(text, theme.fg(Role::Muted));
        self.rows.push(rule(activity, muted(top), theme.fg(role), width));
        self.cursor = Some((column + 2, self.rows.len() + row));

        self.rows.extend(hang(Run::new(mark, theme.fg(Role::Accent).bold()), rows));
        self.rows.push(rule(flash.unwrap_or_else(|| muted(hint)), muted(hidden(below, '↓')), theme.fg(role), width));
    }

    /// On a tiny screen, keeps the rows around the cursor.
    fn fit(&mut self, height: usize) {
        if let Some((_, row)) = self.cursor.as_mut().filter(|_| self.dialog.is_none()) {
            let excess = self.rows.len().saturating_sub(height).min(*row);
            self.rows.drain(..excess);
            *row -= excess;
        }
        self.rows.truncate(height);
    }

    pub fn draw(&self, canvas: &mut Canvas) {
        let (whole, height) = (canvas.area(), self.height());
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

/// Draws a line from edge to edge, with words set into its ends.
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
