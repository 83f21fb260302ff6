//! `/diff`, which shows how the files have changed since a prompt.

use anyhow::{Result, bail, ensure};
use pinion_console::messages::{CHANGED_BY_USER, find_point, title};
use pinion_rpc::Command;
use pinion_rpc::answer::{Answer, ChangedFile, RewindPoint};
use pinion_widgets::{Choice, List, Role};

use crate::format::with_diff_roles;
use crate::session::{Session, answer};
use crate::state::{Panel, Ui};

pub async fn diff(ui: &Ui, session: &Session, wanted: &str) -> Result<()> {
    let points = answer!(session.command(Command::GetRewindPoints), Answer::GetRewindPoints { points } => points);
    ensure!(points.iter().any(|point| point.has_snapshot), "No file changes in this session yet.");
    let point = match &*wanted.to_lowercase() {
        // The last prompt may have been only a question.
        "" => points.iter().rfind(|point| point.has_snapshot).unwrap_or(&points[0]),
        "all" => &points[0],
        number => find_point(&points, number)?,
    };
    show_changes(ui, session, point).await
}

/// Lists the changed files, and opens the diff of the one that the user picks.
pub async fn show_changes(ui: &Ui, session: &Session, point: &RewindPoint) -> Result<()> {
    let comparing = session.work("Comparing the files", Command::GetChanges { entry_id: point.entry_id.clone() });
    let files = answer!(comparing, Answer::GetChanges { files } => files);
    if files.is_empty() {
        bail!("No file has changed since: {}", title(point));
    }
    let panel = Panel::new(format!("Changes since: {}", title(point)));
    let panel = panel.searching(List::in_order(files.iter().map(choice).collect()), "").confirming("opens");
    let mut dialog = ui.dialogs.show(panel.closing());
    while let (Some(_), Some(index)) = (dialog.action(&[]).await, dialog.selected()) {
        let panel = Panel { body: lines(&files[index]), ..Panel::new(&files[index].path) };
        ui.dialogs.show(panel.waiting().closing()).action(&[]).await;
    }
    Ok(())
}

fn choice(ChangedFile { path, status, patch, changed_by_user }: &ChangedFile) -> Choice {
    let count = |patch: &str, sign| patch.lines().filter(|line| line.starts_with(sign)).count();
    let aside = patch.as_ref().map(|patch| format!("+{} -{}", count(patch, '+'), count(patch, '-')));
    let detail = if *changed_by_user { format!("{CHANGED_BY_USER}, {status}") } else { status.clone() };
    Choice { aside: aside.unwrap_or_default(), ..Choice::new(path, detail) }
}

fn lines(file: &ChangedFile) -> Vec<(Role, String)> {
    match file.patch.as_deref() {
        None => vec![(Role::Muted, "The file is binary, or too large to show.".into())],
        Some("") => vec![(Role::Muted, "No text changes (an empty file, a folder, or a mode change).".into())],
        Some(patch) => with_diff_roles(patch),
    }
}
