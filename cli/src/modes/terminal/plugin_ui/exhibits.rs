//! What plugins put on the screen and leave there.

use std::collections::BTreeMap;
use std::time::Duration;

use pinion_rpc::{Placement, UiMethod};
use pinion_tui::text::{plain, styled, wrap};
use pinion_tui::{Role, Row, Run, Theme};
use tokio::time::Instant;

use super::badge;
use crate::modes::terminal::app::App;
use crate::modes::terminal::settings::THEME;
use crate::modes::terminal::transcript::Item;

const MAX_KEYS_OF_A_PLUGIN: usize = 16;
const MAX_WIDGET_LINES: usize = 10;
const MAX_STATUS_ROWS: usize = 2;
const MAX_STATUS_CELLS: usize = 80;
const MIN_SPINNER_STEP: Duration = Duration::from_millis(50);
const MIN_ALERT_GAP: Duration = Duration::from_secs(1);
/// Enter sends nothing this soon after a plugin changed the editor, since the user has not seen what it would send.
const READING_TIME: Duration = Duration::from_millis(400);

/// By plugin and key.
type Keyed<T> = BTreeMap<(String, String), T>;

#[derive(Default)]
pub struct Exhibits {
    statuses: Keyed<Row>,
    /// With whether it lies below the editor.
    widgets: Keyed<(bool, Vec<Row>)>,
    pub title: Option<String>,
    pub working_message: Option<Row>,
    /// Its frames, and how long each shows.
    pub spinner: Option<(Vec<Row>, Duration)>,
    pub thinking_label: Option<String>,
    alerted_at: Option<Instant>,
    typed_at: Option<Instant>,
}

pub(super) fn show(app: &App, plugin: Option<String>, method: UiMethod) {
    if let UiMethod::SetTheme { name } = method {
        app.wishes.borrow_mut().settings.retain(|(key, _)| *key != THEME);
        app.wishes.borrow_mut().settings.push((THEME, name.into()));
        return app.reload_look();
    }
    let (state, short) = (&mut *app.shown.borrow_mut(), |text: &String| Row::from(styled(text)).cut(MAX_STATUS_CELLS));
    let exhibits = &mut state.exhibits;
    if let UiMethod::Notify { message, notify_type: tone } = method {
        let text = message.lines().map(plain).collect::<Vec<_>>().join("\n");
        return state.transcript.push(Item::Note { tone, plugin, text });
    }
    let Some(plugin) = plugin else { return };
    match method {
        UiMethod::SetStatus { status_key: key, status_text: text } => {
            set(&mut exhibits.statuses, plugin, key, text.as_ref().map(short));
        }
        UiMethod::SetWidget { widget_key: key, widget_lines: lines, widget_placement } => {
            let below_editor = widget_placement == Placement::BelowEditor;
            let rows =
                |lines: Vec<String>| lines.iter().take(MAX_WIDGET_LINES).map(|line| styled(line).into()).collect();
            set(&mut exhibits.widgets, plugin, key, lines.map(|lines| (below_editor, rows(lines))));
        }
        UiMethod::SetTitle { title } => {
            exhibits.title = Some(format!("{plugin}: {}", plain(&title))).filter(|_| !title.is_empty())
        }
        UiMethod::SetEditorText { text } => {
            let now = Instant::now();
            exhibits.typed_at = Some(now);
            state.editor.set_text(&text);
            state.menu.close();
            state.activity.flash = Some((format!("The plugin {plugin} wrote this."), now + READING_TIME * 10));
        }
        UiMethod::AddLines { folded, unfolded } => {
            let view = serde_json::json!({"folded": folded, "unfolded": unfolded});
            state.transcript.push(Item::Lines { heading: format!("From the plugin {plugin}"), view });
        }
        UiMethod::SetWorkingMessage { text } => exhibits.working_message = text.as_ref().map(short),
        UiMethod::SetSpinner { spinner } => {
            let step = |ms: u32| Duration::from_millis(ms.into()).max(MIN_SPINNER_STEP);
            exhibits.spinner = spinner.map(|it| (it.frames.iter().map(short).collect(), step(it.interval_ms)));
        }
        UiMethod::SetThinkingLabel { text: label } => {
            exhibits.thinking_label = label.as_ref().map(|label| short(label).text())
        }
        UiMethod::Alert { text } if exhibits.alerted_at.is_none_or(|at| at.elapsed() > MIN_ALERT_GAP) => {
            exhibits.alerted_at = Some(Instant::now());
            _ = app.terminal.borrow().alert(&format!("pinion, {plugin}: {}", short(&text).text()));
        }
        _ => {}
    }
}

fn set<T>(all: &mut Keyed<T>, plugin: String, key: String, value: Option<T>) {
    let place = (plugin, key);
    all.remove(&place);
    if all.keys().filter(|(other, _)| *other == place.0).count() < MAX_KEYS_OF_A_PLUGIN {
        all.extend(value.map(|value| (place, value)));
    }
}

impl Exhibits {
    pub fn has_just_typed(&self) -> bool {
        self.typed_at.is_some_and(|at| at.elapsed() < READING_TIME)
    }

    pub fn keep_only(&mut self, is_loaded: impl Fn(&str) -> bool) {
        self.statuses.retain(|(plugin, _), _| is_loaded(plugin));
        self.widgets.retain(|(plugin, _), _| is_loaded(plugin));
    }

    pub fn status_rows(&self, width: usize, theme: &Theme) -> Vec<Row> {
        let status = |((plugin, _), row): (&(String, String), &Row)| {
            [vec![Run::new(format!("{plugin}: "), theme.fg(Role::CustomMessageLabel))], row.runs.clone()].concat()
        };
        let runs = self.statuses.iter().map(status).collect::<Vec<_>>().join(&Run::new(" · ", theme.fg(Role::Dim)));
        if runs.is_empty() { Vec::new() } else { wrap(runs, width).into_iter().take(MAX_STATUS_ROWS).collect() }
    }

    pub fn widget_rows(&self, below_editor: bool, width: usize, height: usize, theme: &Theme) -> Vec<Row> {
        let bar = Run::new("▏", theme.fg(Role::CustomMessageLabel));
        let here = self.widgets.iter().filter(|(_, (is_below, rows))| *is_below == below_editor && !rows.is_empty());
        let rows = here.flat_map(|((plugin, _), (_, rows))| {
            [Row::from([badge(plugin, theme)])].into_iter().chain(rows.iter().cloned())
        });
        rows.take(height).map(|row| row.behind(Run::raw(" ")).behind(bar.clone()).cut(width)).collect()
    }
}
