//! `/fork` and `/rewind`, which go back to before a prompt.

use anyhow::{Result, ensure};
use pinion::RewindScope;
use pinion::types::one_line;
use pinion_console::messages::{CHANGED_BY_USER, find_point, local_time_ms, plan_lines, title};
use pinion_rpc::Command;
use pinion_rpc::answer::{Answer, RewindPoint};
use pinion_widgets::keys::actions::{COMPLETE, CONFIRM};
use pinion_widgets::{Choice, List, Role};

use crate::config::actions::UNFOLD;
use crate::session::{Session, answer};
use crate::state::{Panel, Ui};

const SCOPES: [RewindScope; 3] = [RewindScope::Both, RewindScope::Files, RewindScope::Conversation];
const COMPARING: &str = "Comparing the files";

/// Returns the prompt that `wanted` names, or else asks for one. Fails if the branch has none.
async fn pick_prompt(ui: &Ui, session: &Session, title: &str, wanted: &str) -> Result<Option<RewindPoint>> {
    let reading = session.work("Reading the session", Command::GetRewindPoints);
    let points = answer!(reading, Answer::GetRewindPoints { points } => points);
    ensure!(!points.is_empty(), "This session has no prompts yet.");
    if !wanted.is_empty() {
        return Ok(Some(find_point(&points, wanted)?.clone()));
    }
    let choice = |(number, point): (usize, &RewindPoint)| Choice {
        aside: local_time_ms(point.timestamp),
        ..Choice::new(format!("{number:2}  {}", one_line(&point.text, 500)), "")
    };
    let panel = Panel::new(title).searching(List::in_order((1..).zip(&points).map(choice).collect()), "");
    Ok(ui.dialogs.choose(panel.selecting(Some(points.len()))).await.map(|index| points[index].clone()))
}

pub async fn fork(ui: &Ui, session: &Session, _: &str) -> Result<()> {
    let Some(point) = pick_prompt(ui, session, "Fork from", "").await? else { return Ok(()) };
    let text = session.switch(Command::Fork { entry_id: point.entry_id }).await?;
    ui.events.info("Forked a new session from just before that prompt.");
    ui.composer.edit().put_back(&text.unwrap_or_default());
    Ok(())
}

pub async fn rewind(ui: &Ui, session: &Session, wanted: &str) -> Result<()> {
    if wanted.eq_ignore_ascii_case("undo") {
        let planning = session.work(COMPARING, Command::UndoRewind { dry_run: Some(true), expected: None });
        let plan = answer!(planning, Answer::UndoRewind(plan) => plan);
        let panel = Panel::new("Undo the last rewind?").saying(Role::Text, plan_lines(&plan).join("\n"));
        if ui.dialogs.show(panel).action(&[]).await.is_some() {
            session.work("Rewinding", Command::UndoRewind { dry_run: None, expected: Some(plan) }).await?;
            ui.events.info("Undid the rewind.");
        }
        return Ok(());
    }
    let Some(point) = &pick_prompt(ui, session, "Rewind to before", wanted).await? else { return Ok(()) };
    let panel = Panel::new(format!("Rewind to before: {}", title(point))).saying(Role::Muted, format!("{COMPARING}…"));
    let mut dialog =
        ui.dialogs.show(panel.with_key(UNFOLD, "shows the diff").with_key(COMPLETE, "files or conversation only"));
    for scope in SCOPES.into_iter().cycle() {
        let (id, scope) = (&point.entry_id, Some(scope));
        let rewind = |dry_run, expected| Command::Rewind { entry_id: id.clone(), scope, dry_run, expected };
        let plan = answer!(session.work(COMPARING, rewind(Some(true), None)), Answer::Rewind(plan) => plan);
        let role = |line: &str| if line.contains(CHANGED_BY_USER) { Role::Warning } else { Role::Text };
        dialog.panel().body = plan_lines(&plan).into_iter().map(|line| (role(&line), line)).collect();
        let action = loop {
            match dialog.action(&[]).await {
                Some(UNFOLD) => {
                    super::diff::show_changes(ui, session, point).await.unwrap_or_else(|it| ui.events.error(it))
                }
                Some(action) => break action,
                None => return Ok(()),
            }
        };
        if action == CONFIRM {
            drop(dialog);
            let text = if plan.moves_conversation { &point.text } else { "" };
            session.work("Rewinding", rewind(None, Some(plan))).await?;
            ui.events.info("Rewound. To undo it, run /rewind undo.");
            ui.composer.edit().put_back(text);
            break;
        }
    }
    Ok(())
}
