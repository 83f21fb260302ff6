//! The short commands on the open session.

use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use pinion::Sessions;
use pinion::types::Message;
use pinion_rpc::answer::{Answer, RewindPoint};
use pinion_rpc::{Cause, Command, Refusal};
use pinion_tui::{Choice, List};

use super::path_in;
use crate::modes::terminal::app::{Chat, answer};
use crate::modes::terminal::dialog::Panel;
use crate::modes::terminal::opening::switch;
use crate::modes::terminal::{outside, prompt};
use crate::output::one_line;

/// What `--session` and `attach` take to find it, fit for a shell.
pub fn reference(chat: &Chat) -> String {
    let status = chat.status();
    let is_found = |name: &&str| {
        let found = || Sessions::new(&chat.options()).and_then(|all| all.find(name));
        chat.link.is_served() || found().is_ok_and(|found| found == status.location)
    };
    let name =
        Some(crate::commands::sessions::short_id(&status.session_id)).filter(is_found).unwrap_or(&status.location);
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c));
    if is_plain { name.into() } else { format!("'{}'", name.replace('\'', r"'\''")) }
}

async fn has_message(chat: &Chat, is_it: fn(&Message) -> bool) -> Result<bool> {
    Ok(
        answer!(chat.command(Command::GetMessages), Answer::GetMessages { messages } => messages.iter().any(|it| is_it(it))),
    )
}

pub async fn new(chat: &Chat, _: &str) -> Result<()> {
    switch(chat, Command::NewSession { parent_session: None }).await?;
    chat.tell("This is a new session.");
    Ok(())
}

pub async fn clone(chat: &Chat, _: &str) -> Result<()> {
    ensure!(has_message(chat, |it| !matches!(it, Message::System(_))).await?, "There is nothing to copy yet.");
    switch(chat, Command::Clone).await?;
    chat.tell("This is a copy. The original stays as it was.");
    Ok(())
}

pub async fn fork(chat: &Chat, _: &str) -> Result<()> {
    let points = prompts(chat).await?;
    let Some(point) = pick_prompt(chat, "Begin a new session from", &points).await else { return Ok(()) };
    let text = switch(chat, Command::Fork { entry_id: point.entry_id.clone() }).await?;
    chat.tell("This is a new session, from just before that prompt.");
    prompt::put_back(chat, &text.unwrap_or_default());
    Ok(())
}

/// Those of the branch, of which there is at least one.
pub(super) async fn prompts(chat: &Chat) -> Result<Vec<RewindPoint>> {
    let reading = chat.work("Reading the session", Command::GetRewindPoints);
    let points = answer!(reading, Answer::GetRewindPoints { points } => points);
    ensure!(!points.is_empty(), "There is no prompt to go back to yet.");
    Ok(points)
}

pub(super) async fn pick_prompt<'a>(chat: &Chat, title: &str, points: &'a [RewindPoint]) -> Option<&'a RewindPoint> {
    let choice = |(number, point): (usize, &RewindPoint)| Choice {
        aside: crate::commands::local_time_ms(point.timestamp),
        ..Choice::new(format!("{number:2}  {}", one_line(&point.text, 500)), "")
    };
    let panel = Panel::new(title).searching(List::in_order((1..).zip(points).map(choice).collect()), "");
    points.get(chat.choose(panel.selecting(Some(points.len()))).await?)
}

pub async fn import(chat: &Chat, file: &str) -> Result<()> {
    ensure!(!file.is_empty(), "Name the session's file, as in /import session.jsonl");
    switch(chat, Command::ImportSession { path: path_in(file) }).await?;
    chat.tell("This is a copy. The file stays as it was.");
    Ok(())
}

pub async fn export(chat: &Chat, file: &str) -> Result<()> {
    let writing = chat.work("Writing", Command::ExportHtml { output_path: (!file.is_empty()).then(|| path_in(file)) });
    chat.tell(format!("Wrote {}", answer!(writing, Answer::ExportHtml { path } => path).display()));
    Ok(())
}

/// A blank one clears it.
pub(super) async fn set_name(chat: &Chat, name: &str) -> Result<()> {
    let command =
        if name.trim().is_empty() { Command::ClearSessionName } else { Command::SetSessionName { name: name.into() } };
    Ok(chat.command(command).await.map(drop)?)
}

pub async fn name(chat: &Chat, name: &str) -> Result<()> {
    let panel = Panel::new("Name this session").editing(chat.status().name.as_deref().unwrap_or_default(), "No name");
    let Some(name) = (if name.is_empty() { chat.ask(panel).await } else { Some(name.into()) }) else { return Ok(()) };
    set_name(chat, &name).await?;
    chat.tell(
        chat.status()
            .name
            .as_ref()
            .map_or("This session has no name.".into(), |name| format!("This session is named {name}.")),
    );
    Ok(())
}

pub async fn copy(chat: &Chat, _: &str) -> Result<()> {
    let text = answer!(chat.command(Command::GetLastAssistantText), Answer::GetLastAssistantText { text } => text);
    outside::copy(chat, text.context("There is no reply to copy yet.")?);
    Ok(())
}

pub async fn compact(chat: &Chat, instructions: &str) -> Result<()> {
    ensure!(has_message(chat, |it| matches!(it, Message::Assistant(_))).await?, "There is nothing to compact yet.");
    let compacting = chat.command(Command::Compact { custom_instructions: Some(instructions.into()) });
    chat.spawn(async |chat| see_compaction_through(chat, compacting).await);
    Ok(())
}

/// What is typed meanwhile is queued, and need not wait for its turn.
async fn see_compaction_through(chat: &Chat, compacting: impl Future<Output = Result<Answer, Refusal>>) -> Result<()> {
    let done = chat.during("Compacting", compacting).await;
    // Its event has said why it failed.
    let told = |refusal: Refusal| Refusal { cause: refusal.cause.and(Some(Cause::Aborted)), ..refusal };
    prompt::after_holding(chat, done.map_err(told))
}

pub async fn go_on(chat: &Chat, _: &str) -> Result<()> {
    Ok(chat.command(Command::Continue).await.map(drop)?)
}

pub async fn reload(chat: &Chat, _: &str) -> Result<()> {
    chat.work("Reloading", Command::Reload).await?;
    chat.tell("Reloaded the plugins, settings, keys, themes, skills and templates.");
    Ok(())
}

pub async fn quit(chat: &Chat, _: &str) -> Result<()> {
    chat.end(Ok(ExitCode::SUCCESS));
    Ok(())
}
