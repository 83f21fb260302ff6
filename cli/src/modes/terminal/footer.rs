//! The lines below the editor.

use std::path::{Path, PathBuf};

use pinion::SandboxMode;
use pinion_rpc::Status;
use pinion_tui::{Role, Row, Run, Theme};

use super::look::variable;
use crate::output::dollars;

/// One row if it fits, and else two.
pub fn rows(status: &Status, is_served: bool, width: usize, theme: &Theme) -> Vec<Row> {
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
        joined(vec![Some((folder + &branch, Role::Muted)), status.name.clone().map(|name| (name, Role::Text))])
    };
    let usage = joined(vec![
        Some((format!("{percent}% of {}", tokens(model.context_window)), fullness)),
        Some((dollars(status.cost), Role::Muted)),
    ]);
    let model = joined(vec![
        Some((model.reference(), Role::Text)),
        model.reasoning.then(|| (format!("thinking {}", status.thinking_level), Role::Muted)),
    ]);
    let guard = joined(vec![
        is_served.then(|| ("attached".into(), Role::Accent)),
        Some((
            format!("sandbox {sandbox}"),
            if sandbox.parse() == Ok(SandboxMode::Off) { Role::Error } else { Role::Muted },
        )),
        (*jobs > 0).then(|| (counted(*jobs, "job"), Role::Accent)),
    ]);
    let both =
        |one: &Row, other: &Row| Row::from([&*one.runs, &other.runs].join(&Run::new(" · ", theme.fg(Role::Dim))));
    let (left, right) = (both(&place(usize::MAX), &guard), both(&model, &usage));
    if left.width() + right.width() + 4 <= width {
        return vec![left.against(right, width)];
    }
    let model = model.cut(width * 2 / 3);
    vec![place(width.saturating_sub(model.width() + 2)).against(model, width), guard.against(usage, width)]
}

/// Such as `200k`.
pub fn tokens(count: u64) -> String {
    crate::output::tokens(count).replace('K', "k")
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// With `~` for the home folder, and without its first folders if it is longer than `most`.
pub fn shortened(path: &Path, most: usize) -> String {
    let inside = Some(variable("HOME")).filter(|home| home.len() > 1).and_then(|home| path.strip_prefix(home).ok());
    let whole = inside.map_or(path.into(), |rest| Path::new("~").join(rest).components().collect::<PathBuf>());
    let whole = whole.to_string_lossy();
    let ends = whole.match_indices('/').map(|(at, _)| format!("…{}", &whole[at..]));
    let forms: Vec<_> = [whole.to_string()].into_iter().chain(ends).collect();
    forms.iter().find(|form| pinion_tui::text::width(form) <= most).or(forms.last()).cloned().unwrap_or_default()
}
