//! `/rewind`.

use anyhow::Result;
use pinion::RewindScope;
use pinion_rpc::Command;
use pinion_rpc::answer::Answer as Reply;
use pinion_tui::Role;
use pinion_tui::keys::actions::COMPLETE;

use super::session::{pick_prompt, prompts};
use crate::commands::rewind::{find_point, plan_lines, title};
use crate::modes::terminal::app::{Chat, answer};
use crate::modes::terminal::dialog::{Answer, Panel};
use crate::modes::terminal::prompt;

const SCOPES: [RewindScope; 3] = [RewindScope::Both, RewindScope::Files, RewindScope::Conversation];
const COMPARING: &str = "Comparing the files";

pub async fn rewind(chat: &Chat, wanted: &str) -> Result<()> {
    if wanted.eq_ignore_ascii_case("undo") {
        let planning = chat.work(COMPARING, Command::UndoRewind { dry_run: Some(true), expected: None });
        let plan = answer!(planning, Reply::UndoRewind(plan) => plan);
        let panel = Panel::new("Undo the last rewind?").saying(Role::Text, plan_lines(&plan).join("\n"));
        if chat.show(panel).outcome().await {
            chat.work("Rewinding", Command::UndoRewind { dry_run: None, expected: Some(plan) }).await?;
            chat.tell("The rewind is undone.");
        }
        return Ok(());
    }
    let points = prompts(chat).await?;
    let point = if wanted.is_empty() {
        pick_prompt(chat, "Go back to before", &points).await
    } else {
        Some(find_point(&points, wanted)?)
    };
    let Some(point) = point else { return Ok(()) };
    let panel = Panel::new(format!("Go back to before: {}", title(point))).saying(Role::Muted, format!("{COMPARING}…"));
    let mut dialog = chat.show(panel.with_key(COMPLETE, "only the files, or only the conversation"));
    for scope in SCOPES.into_iter().cycle() {
        let rewind = |dry_run, expected| Command::Rewind {
            entry_id: point.entry_id.clone(),
            scope: Some(scope),
            dry_run,
            expected,
        };
        let plan = answer!(chat.work(COMPARING, rewind(Some(true), None)), Reply::Rewind(plan) => plan);
        dialog.panel().body = plan_lines(&plan).into_iter().map(|line| (Role::Text, line)).collect();
        loop {
            match dialog.next(&[]).await {
                Answer::Confirmed => {
                    drop(dialog);
                    let text = if plan.moves_conversation { &point.text } else { "" };
                    chat.work("Rewinding", rewind(None, Some(plan))).await?;
                    chat.tell("Rewound. /rewind undo takes this back.");
                    prompt::put_back(chat, text);
                    return Ok(());
                }
                Answer::Cancelled => return Ok(()),
                Answer::Action(_) => break,
                Answer::Other => {}
            }
        }
    }
    Ok(())
}
