//! `/rewind`.

use anyhow::Result;
use pinion::RewindScope;
use pinion::types::text_of;
use pinion_tui::Role;
use pinion_tui::keys::actions::COMPLETE;

use super::session::{pick_prompt, prompts};
use crate::commands::rewind::{find_point, plan_lines, title};
use crate::modes::terminal::app::Chat;
use crate::modes::terminal::dialog::{Answer, Panel};
use crate::modes::terminal::opening::show_history;
use crate::modes::terminal::{inbox, prompt};

const SCOPES: [RewindScope; 3] = [RewindScope::Both, RewindScope::Files, RewindScope::Conversation];
const COMPARING: &str = "Comparing the files";

pub async fn rewind(chat: &Chat, wanted: &str) -> Result<()> {
    if wanted.eq_ignore_ascii_case("undo") {
        let plan = chat.aside(COMPARING, |session| session.rewinder().plan_undo()).await?;
        let panel = Panel::new("Undo the last rewind?").saying(Role::Text, plan_lines(&plan).join("\n"));
        if chat.show(panel).outcome().await {
            apply(chat, plan, "The rewind is undone.").await?;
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
        let id = point.id.clone();
        let plan = chat.aside(COMPARING, move |session| session.rewinder().plan(&id, scope)).await?;
        dialog.panel().body = plan_lines(&plan).into_iter().map(|line| (Role::Text, line)).collect();
        loop {
            match dialog.next(&[]).await {
                Answer::Confirmed => {
                    drop(dialog);
                    let text = if plan.moves_conversation() { text_of(&point.prompt.content.0) } else { String::new() };
                    apply(chat, plan, "Rewound. /rewind undo takes this back.").await?;
                    prompt::put_back(chat, &text);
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

async fn apply(chat: &Chat, plan: pinion::RewindPlan, done: &str) -> Result<()> {
    chat.aside("Rewinding", move |session| session.rewind(&plan)).await?;
    inbox::deliver(chat);
    show_history(chat, usize::MAX);
    chat.tell(done);
    Ok(())
}
