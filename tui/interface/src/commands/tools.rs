//! `/tools`, which turns the model's tools on and off.

use anyhow::Result;
use pinion_rpc::Command;
use pinion_rpc::answer::{Answer, ToolInfo};
use pinion_widgets::{Choice, List};

use crate::session::{Session, answer};
use crate::state::{Panel, Ui};

async fn list(session: &Session) -> Result<Vec<ToolInfo>> {
    Ok(answer!(session.command(Command::GetTools), Answer::GetTools { tools } => tools))
}

fn choices(tools: &[ToolInfo]) -> Vec<Choice> {
    let choice = |ToolInfo { name, summary, enabled }: &ToolInfo| Choice {
        keywords: name.clone(),
        ..Choice::new(format!("{} {name}", if *enabled { '✓' } else { ' ' }), summary)
    };
    tools.iter().map(choice).collect()
}

pub async fn tools(ui: &Ui, session: &Session, wanted: &str) -> Result<()> {
    for item in wanted.split_whitespace() {
        let (name, enabled) = (item.trim_start_matches(['+', '-']), !item.starts_with('-'));
        session.command(Command::SetTool { name: name.into(), enabled }).await?;
        ui.events.info(format!("Turned {name} {} for this session.", if enabled { "on" } else { "off" }));
    }
    if !wanted.is_empty() {
        return Ok(());
    }
    let mut tools = list(session).await?;
    let panel = Panel::new("Tools in this session").searching(List::in_order(choices(&tools)), "");
    let mut dialog = ui.dialogs.show(panel.confirming("toggles").closing());
    while let (Some(_), Some(tool)) = (dialog.action(&[]).await, dialog.selected().and_then(|index| tools.get(index))) {
        session.command(Command::SetTool { name: tool.name.clone(), enabled: !tool.enabled }).await?;
        tools = list(session).await?;
        dialog.panel().set_choices(choices(&tools));
    }
    Ok(())
}
