//! Draws what lies around the editor: the spinner, what plugins have left, and the footer.

use std::time::Duration;

use pinion::SandboxMode;
use pinion_rpc::Status;
use pinion_text::{counted, dollars, duration};
use pinion_widgets::keys::actions::SUBMIT;
use pinion_widgets::text::wrap;
use pinion_widgets::{Role, Row, Run, Theme};
use tokio::time::Instant;

use crate::config::actions::{BACKGROUND, INTERRUPT};
use crate::format::{badge, shortened, tokens};
use crate::state::{PluginContent, Ui, WORKING};

const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
const STEP: Duration = Duration::from_millis(100);
const MAX_STATUS_ROWS: usize = 2;

/// Returns the spinner and its label, and when they next change.
pub fn activity_row(ui: &Ui, status: &Status, runs_users_command: bool) -> (Row, Option<Instant>) {
    let (config, progress, content) = (ui.settings.config(), ui.activity.progress.get(), ui.plugin_content.get());
    let (now, theme) = (Instant::now(), &config.theme);
    let Some(work) = progress.current() else { return (Row::default(), None) };
    let elapsed = now - work.since;
    let (label, role) = match progress.retry.filter(|(.., at)| *at > now) {
        Some((attempt, most, at)) => {
            (format!("Retry {attempt} of {most} in {}", duration(at - now + Duration::from_millis(999))), Role::Warning)
        }
        None if progress.is_compacting => {
            (format!("Compacting, {} tokens written", tokens(status.summary_tokens)), Role::Text)
        }
        None => (work.label.clone(), Role::Text),
    };
    let time = content.spinner.as_ref().map_or(STEP, |(_, time)| *time);
    let step = (elapsed.as_millis() / time.as_millis()) as usize;
    let mark = match &content.spinner {
        Some((frames, _)) => frames.get(step % frames.len().max(1)).map(|it| it.runs.clone()).unwrap_or_default(),
        None => vec![Run::new(SPINNER[step % SPINNER.len()].to_string(), theme.fg(Role::Accent))],
    };
    let message = content.working_message.as_ref().filter(|_| label == WORKING);
    let label = message.map_or_else(|| vec![Run::new(label, theme.fg(role))], |message| message.runs.clone());
    let keys = [
        (true, INTERRUPT, "stops"),
        (runs_users_command || status.foreground_commands > 0, BACKGROUND, "backgrounds"),
        (runs_users_command, SUBMIT, "attaches"),
    ];
    let keys =
        keys.iter().filter(|it| it.0).map(|(_, action, words)| format!(" · {} {words}", config.keymap.label(action)));
    let rest = Run::new(format!(" · {}{}", duration(elapsed), String::from_iter(keys)), theme.fg(Role::Muted));
    ([mark, vec![Run::raw(" ")], label, vec![rest]].concat().into(), Some(work.since + time * (step as u32 + 1)))
}

pub fn status_rows(content: &PluginContent, width: usize, theme: &Theme) -> Vec<Row> {
    let status = |((plugin, _), row): (&(String, String), &Row)| {
        [vec![Run::new(format!("{plugin}: "), theme.fg(Role::CustomMessageLabel))], row.runs.clone()].concat()
    };
    let runs = content.statuses.iter().map(status).collect::<Vec<_>>().join(&Run::new(" · ", theme.fg(Role::Dim)));
    if runs.is_empty() { Vec::new() } else { wrap(runs, width).into_iter().take(MAX_STATUS_ROWS).collect() }
}

pub fn widget_rows(content: &PluginContent, below_editor: bool, size: (usize, usize), theme: &Theme) -> Vec<Row> {
    let (width, most) = (size.0, size.1 / 4);
    let bar = Run::new("▏", theme.fg(Role::CustomMessageLabel));
    let here = content.widgets.iter().filter(|(_, (is_below, rows))| *is_below == below_editor && !rows.is_empty());
    let rows = here.flat_map(|((plugin, _), (_, rows))| {
        [Row::from([badge(plugin, theme)])].into_iter().chain(rows.iter().cloned())
    });
    rows.take(most).map(|row| row.with_prefix(Run::raw(" ")).with_prefix(bar.clone()).cut(width)).collect()
}

/// Lays the footer out in one row if it fits, and else in two.
pub fn footer_rows(status: &Status, is_served: bool, width: usize, theme: &Theme) -> Vec<Row> {
    let Status { model, sandbox, running_jobs: jobs, .. } = status;
    let joined = |parts: Vec<Option<(String, Role)>>| {
        let runs: Vec<_> = parts.into_iter().flatten().map(|(text, role)| [Run::new(text, theme.fg(role))]).collect();
        Row::from(runs.join(&Run::new(" · ", theme.fg(Role::Dim))))
    };
    let percent = status.context_tokens.saturating_mul(100) / model.context_window.max(1);
    let fullness = match percent {
        ..70 => Role::Muted,
        70..90 => Role::Warning,
        _ => Role::Error,
    };
    let place = |cells: usize| {
        let branch = status.git_branch.as_ref().map(|branch| format!(" ({branch})")).unwrap_or_default();
        let folder = shortened(status.workspace.as_ref(), cells.saturating_sub(branch.len()));
        let role = if status.remote.is_some() { Role::Accent } else { Role::Muted };
        joined(vec![Some((folder + &branch, role)), status.name.clone().map(|name| (name, Role::Text))])
    };
    let usage_as = |share: String| joined(vec![Some((share, fullness)), Some((dollars(status.cost), Role::Muted))]);
    let usage = usage_as(format!("{percent}% of {}", tokens(model.context_window)));
    let model = joined(vec![
        Some((model.reference(), Role::Text)),
        model.reasoning.then(|| (format!("thinking {}", status.thinking_level), Role::Muted)),
    ]);
    let sandbox_role = if sandbox.parse() == Ok(SandboxMode::Off) { Role::Error } else { Role::Muted };
    let guard = joined(vec![
        status.remote.as_ref().filter(|remote| !remote.is_connected).map(|_| ("offline".into(), Role::Error)),
        is_served.then(|| ("attached".into(), Role::Accent)),
        Some((format!("sandbox {sandbox}"), sandbox_role)),
        (*jobs > 0).then(|| (counted(*jobs, "job"), Role::Accent)),
    ]);
    let both =
        |one: &Row, other: &Row| Row::from([&*one.runs, &other.runs].join(&Run::new(" · ", theme.fg(Role::Dim))));
    let (left, right) = (both(&place(usize::MAX), &guard), both(&model, &usage));
    if left.width() + right.width() + 4 <= width {
        return vec![left.with_right(right, width)];
    }
    let model = model.cut(width * 2 / 3);
    let usage = if guard.width() + usage.width() + 2 <= width { usage } else { usage_as(format!("{percent}%")) };
    vec![place(width.saturating_sub(model.width() + 2)).with_right(model, width), guard.with_right(usage, width)]
}
