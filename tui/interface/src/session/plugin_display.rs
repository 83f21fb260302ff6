//! Applies what plugins display, within limits.

use std::collections::BTreeMap;
use std::time::Duration;

use pinion_rpc::{Placement, UiMethod};
use pinion_widgets::Row;
use pinion_widgets::text::{plain, styled};
use tokio::time::Instant;

use crate::config::settings::THEME;
use crate::state::Ui;
use crate::transcript::Item;

const MAX_KEYS_OF_A_PLUGIN: usize = 16;
const MAX_WIDGET_LINES: usize = 10;

const MAX_STATUS_CELLS: usize = 80;
const MIN_SPINNER_STEP: Duration = Duration::from_millis(50);
const MIN_ALERT_GAP: Duration = Duration::from_secs(1);
/// How long the user is told that a plugin wrote into the editor.
const NOTICE_DURATION: Duration = Duration::from_secs(4);

/// Applies what a plugin displays. Only a notice can come from pinion itself, with no plugin.
pub fn apply(ui: &Ui, plugin: Option<String>, method: UiMethod) {
    let add = |item| ui.conversation.edit().transcript.push(item);
    if let UiMethod::SetTheme { name } = method {
        return ui.settings.set_override(THEME, Some(name.into()));
    }
    if let UiMethod::Notify { message, notify_type: tone } = method {
        return add(Item::Note { tone, plugin, text: message.lines().map(plain).collect::<Vec<_>>().join("\n") });
    }
    let Some(plugin) = plugin else { return };
    let content = &mut *ui.plugin_content.edit();
    let short = |text: &String| Row::from(styled(text)).cut(MAX_STATUS_CELLS);
    match method {
        UiMethod::SetStatus { status_key: key, status_text: text } => {
            set(&mut content.statuses, plugin, key, text.as_ref().map(short));
        }
        UiMethod::SetWidget { widget_key: key, widget_lines: lines, widget_placement } => {
            let below_editor = widget_placement == Placement::BelowEditor;
            let rows =
                |lines: Vec<String>| lines.iter().take(MAX_WIDGET_LINES).map(|line| styled(line).into()).collect();
            set(&mut content.widgets, plugin, key, lines.map(|lines| (below_editor, rows(lines))));
        }
        UiMethod::SetTitle { title } => {
            content.title = Some(format!("{plugin}: {}", plain(&title))).filter(|_| !title.is_empty())
        }
        UiMethod::SetEditorText { text } => {
            content.typed_at = Some(Instant::now());
            ui.composer.edit().editor.set_text(&text);
            ui.composer.edit().menu.open = None;
            ui.composer.edit().has_plugin_text = true;
            ui.activity.flash_for(NOTICE_DURATION, format!("The plugin {plugin} wrote this."));
        }
        UiMethod::AddLines { folded, unfolded } => {
            let view = serde_json::json!({"folded": folded, "unfolded": unfolded});
            add(Item::Lines { heading: format!("From the plugin {plugin}"), view });
        }
        UiMethod::SetWorkingMessage { text } => content.working_message = text.as_ref().map(short),
        UiMethod::SetSpinner { spinner } => {
            let step = |ms: u32| Duration::from_millis(ms.into()).max(MIN_SPINNER_STEP);
            content.spinner = spinner.map(|it| (it.frames.iter().map(short).collect(), step(it.interval_ms)));
        }
        UiMethod::SetThinkingLabel { text: label } => {
            content.thinking_label = label.as_ref().map(|label| short(label).text())
        }
        UiMethod::Alert { text } if content.alerted_at.is_none_or(|at| at.elapsed() > MIN_ALERT_GAP) => {
            content.alerted_at = Some(Instant::now());
            _ = ui.screen.terminal.borrow().alert(&format!("pinion, {plugin}: {}", short(&text).text()));
        }
        _ => {}
    }
}

fn set<T>(all: &mut BTreeMap<(String, String), T>, plugin: String, key: String, value: Option<T>) {
    let place = (plugin, key);
    all.remove(&place);
    if all.keys().filter(|(other, _)| *other == place.0).count() < MAX_KEYS_OF_A_PLUGIN {
        all.extend(value.map(|value| (place, value)));
    }
}
