//! `/sandbox`: the mode, and what the user has allowed.

use anyhow::{Result, bail};
use pinion::SandboxMode;
use pinion::sandbox::{Grant, Lifetime};
use pinion_rpc::Command;
use pinion_rpc::answer::Answer;
use pinion_text::counted;
use pinion_widgets::{Choice, Role};

use crate::session::{Session, answer};
use crate::state::{Panel, Ui};

pub async fn sandbox(ui: &Ui, session: &Session, mode: &str) -> Result<()> {
    if !mode.is_empty() {
        return set_mode(ui, session, mode.parse().or_else(|problem| bail!("/sandbox: {problem}."))?).await;
    }
    loop {
        let (mode, grants) =
            answer!(session.command(Command::GetSandbox), Answer::GetSandbox { mode, grants, .. } => (mode, grants));
        let row = |Grant { permission, lifetime }: &Grant| {
            let lasts = if *lifetime == Lifetime::Project { "always in this project" } else { "this session" };
            Choice::new(permission.action(), lasts)
        };
        let choices = [Choice::new(format!("Mode: {mode}"), "change it")].into_iter().chain(grants.iter().map(row));
        let hint =
            if grants.is_empty() { "No extra permissions granted." } else { "Select a permission to revoke it." };
        let panel = Panel::new("Sandbox").saying(Role::Muted, hint).choosing(choices.collect()).closing();
        let Some(chosen) = ui.dialogs.choose(panel).await else { return Ok(()) };
        let Some(Grant { permission, .. }) = chosen.checked_sub(1).and_then(|index| grants.get(index)) else {
            return choose_mode(ui, session, &mode).await;
        };
        let answer = session.command(Command::RevokeSandboxGrant { permission: permission.clone() }).await?;
        ui.events.info(format!("The agent can no longer {}.{}", permission.action(), stopped(&answer)));
    }
}

async fn choose_mode(ui: &Ui, session: &Session, current: &str) -> Result<()> {
    let purpose = |mode| match mode {
        SandboxMode::Workspace => "edit the project, download packages",
        SandboxMode::ReadOnly | SandboxMode::StrictReadOnly => "read only",
        SandboxMode::Strict => "edit the project, ask before any download",
        SandboxMode::Off => "no sandbox",
    };
    let choices = SandboxMode::ALL.map(|mode| Choice::new(mode.to_string(), purpose(mode)));
    let selected = SandboxMode::ALL.iter().position(|mode| mode.to_string() == current);
    let panel = Panel::new("Sandbox mode").choosing(choices.into()).selecting(selected);
    let Some(chosen) = ui.dialogs.choose(panel).await else { return Ok(()) };
    set_mode(ui, session, SandboxMode::ALL[chosen]).await
}

async fn set_mode(ui: &Ui, session: &Session, mode: SandboxMode) -> Result<()> {
    let risk = "The agent's commands will run with your full permissions, and can read your keys.";
    let answers = ["No", "Yes, turn it off"];
    if mode == SandboxMode::Off && ui.dialogs.consent("Turn the sandbox off?", risk, &answers).await == 0 {
        return Ok(());
    }
    let answer = session.command(Command::SetSandboxMode { mode: mode.to_string() }).await?;
    ui.events.info(format!("Sandbox mode: {mode}.{}", stopped(&answer)));
    Ok(())
}

fn stopped(answer: &Answer) -> String {
    match answer {
        Answer::SetSandboxMode { stopped: count @ 1.. } | Answer::RevokeSandboxGrant { stopped: count @ 1.. } => {
            format!(" Stopped {} that had more permissions.", counted(*count, "running command"))
        }
        _ => String::new(),
    }
}
