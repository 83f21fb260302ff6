//! `/sandbox`: the mode, and what the user has allowed.

use anyhow::{Result, bail};
use pinion::SandboxMode;
use pinion::sandbox::{Grant, Lifetime};
use pinion_rpc::Command;
use pinion_rpc::answer::Answer;
use pinion_tui::{Choice, Role};

use crate::modes::terminal::app::Chat;
use crate::modes::terminal::dialog::Panel;
use crate::modes::terminal::footer::counted;

pub async fn sandbox(chat: &Chat, mode: &str) -> Result<()> {
    if !mode.is_empty() {
        return set_mode(chat, mode.parse().or_else(|problem| bail!("/sandbox: {problem}."))?).await;
    }
    loop {
        let Answer::GetSandbox { mode, grants, .. } = chat.command(Command::GetSandbox).await? else { return Ok(()) };
        let row = |Grant { permission, lifetime }: &Grant| {
            let lasts = if *lifetime == Lifetime::Project { "always in this project" } else { "this session" };
            Choice::new(permission.action(), lasts)
        };
        let choices = [Choice::new(format!("Mode: {mode}"), "change it")].into_iter().chain(grants.iter().map(row));
        let hint =
            if grants.is_empty() { "You have allowed nothing more." } else { "Choose a permission to take it back." };
        let panel = Panel::new("Sandbox").saying(Role::Muted, hint).choosing(choices.collect()).closing();
        let Some(chosen) = chat.choose(panel).await else { return Ok(()) };
        let Some(Grant { permission, .. }) = chosen.checked_sub(1).and_then(|index| grants.get(index)) else {
            return choose_mode(chat, &mode).await;
        };
        let answer = chat.command(Command::RevokeSandboxGrant { permission: permission.clone() }).await?;
        chat.tell(format!("The agent can no longer {}.{}", permission.action(), stopped(&answer)));
    }
}

async fn choose_mode(chat: &Chat, current: &str) -> Result<()> {
    let purpose = |mode| match mode {
        SandboxMode::Workspace => "change the project, and download packages",
        SandboxMode::ReadOnly => "change nothing",
        SandboxMode::Strict => "change the project, and download nothing unasked",
        SandboxMode::Off => "no sandbox",
    };
    let choices = SandboxMode::ALL.map(|mode| Choice::new(mode.to_string(), purpose(mode)));
    let selected = SandboxMode::ALL.iter().position(|mode| mode.to_string() == current);
    match chat.choose(Panel::new("Sandbox mode").choosing(choices.into()).selecting(selected)).await {
        Some(chosen) => set_mode(chat, SandboxMode::ALL[chosen]).await,
        None => Ok(()),
    }
}

async fn set_mode(chat: &Chat, mode: SandboxMode) -> Result<()> {
    let risk = "The agent's commands will have all of your rights, your keys included.";
    if mode == SandboxMode::Off && chat.consent("Turn the sandbox off?", risk, &["No", "Yes, turn it off"]).await == 0 {
        return Ok(());
    }
    let answer = chat.command(Command::SetSandboxMode { mode: mode.to_string() }).await?;
    chat.tell(format!("The sandbox mode is {mode}.{}", stopped(&answer)));
    Ok(())
}

fn stopped(answer: &Answer) -> String {
    match answer {
        Answer::SetSandboxMode { stopped: count @ 1.. } | Answer::RevokeSandboxGrant { stopped: count @ 1.. } => {
            format!(" Stopped {} that had more rights.", counted(*count, "running command"))
        }
        _ => String::new(),
    }
}
