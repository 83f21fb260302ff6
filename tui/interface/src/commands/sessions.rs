//! The short commands on the open session.

use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use pinion::agent::compaction::ContextPart;
use pinion::types::Message;
use pinion_rpc::answer::{Answer, Stats};
use pinion_rpc::{Cause, Command, Refusal};
use pinion_text::{counted, dollars};

use super::path_in;
use crate::format::{shortened, tokens};
use crate::session::{Session, answer};
use crate::state::{Panel, Ui, UiEvent};
use crate::transcript::Item;

const BAR_CELLS: u64 = 24;

async fn has_message(session: &Session, is_it: fn(&Message) -> bool) -> Result<bool> {
    let messages = answer!(session.command(Command::GetMessages), Answer::GetMessages { messages } => messages);
    Ok(messages.iter().any(|it| is_it(it)))
}

pub async fn new(ui: &Ui, session: &Session, _: &str) -> Result<()> {
    session.switch(Command::NewSession { parent_session: None }).await?;
    ui.events.info("Started a new session.");
    Ok(())
}

pub async fn clone(ui: &Ui, session: &Session, _: &str) -> Result<()> {
    ensure!(has_message(session, |it| !matches!(it, Message::System(_))).await?, "There is nothing to copy yet.");
    session.switch(Command::Clone).await?;
    ui.events.info("Cloned the session. The original is unchanged.");
    Ok(())
}

pub async fn import(ui: &Ui, session: &Session, file: &str) -> Result<()> {
    ensure!(!file.is_empty(), "Usage: /import FILE.jsonl");
    session.switch(Command::ImportSession { path: path_in(file) }).await?;
    ui.events.info("Imported a copy. The file is unchanged.");
    Ok(())
}

pub async fn export(ui: &Ui, session: &Session, file: &str) -> Result<()> {
    let writing =
        session.work("Writing", Command::ExportHtml { output_path: (!file.is_empty()).then(|| path_in(file)) });
    ui.events.info(format!("Wrote {}", answer!(writing, Answer::ExportHtml { path } => path).display()));
    Ok(())
}

/// Names the session. A blank name clears it.
pub(super) async fn set_name(session: &Session, name: &str) -> Result<()> {
    let command =
        if name.trim().is_empty() { Command::ClearSessionName } else { Command::SetSessionName { name: name.into() } };
    Ok(session.command(command).await.map(drop)?)
}

pub async fn name(ui: &Ui, session: &Session, name: &str) -> Result<()> {
    let panel =
        Panel::new("Name this session").editing(session.status().name.as_deref().unwrap_or_default(), "No name");
    let name = if name.is_empty() { ui.dialogs.ask(panel).await } else { Some(name.into()) };
    let Some(name) = name else { return Ok(()) };
    set_name(session, &name).await?;
    let named = session.status().name.as_ref().map(|name| format!("Renamed the session to {name}."));
    ui.events.info(named.unwrap_or_else(|| "Cleared the session's name.".into()));
    Ok(())
}

pub async fn copy(ui: &Ui, session: &Session, _: &str) -> Result<()> {
    let text = answer!(session.command(Command::GetLastAssistantText), Answer::GetLastAssistantText { text } => text);
    ui.copy(text.context("There is no reply to copy yet.")?);
    Ok(())
}

pub async fn compact(_: &Ui, session: &Session, instructions: &str) -> Result<()> {
    ensure!(has_message(session, |it| matches!(it, Message::Assistant(_))).await?, "There is nothing to compact yet.");
    let compacting = session.command(Command::Compact { custom_instructions: Some(instructions.into()) });
    // A task of its own ends this command's turn, so that what is typed meanwhile is queued at once.
    session.spawn(async |ui, session| {
        let done = ui.activity.during("Compacting", compacting).await;
        // The compaction's event has said why it failed.
        let silenced = |refusal: Refusal| Refusal { cause: refusal.cause.and(Some(Cause::Aborted)), ..refusal };
        session.after_holding(done.map_err(silenced))
    });
    Ok(())
}

pub async fn continue_run(_: &Ui, session: &Session, _: &str) -> Result<()> {
    Ok(session.command(Command::Continue).await.map(drop)?)
}

pub async fn reload(ui: &Ui, session: &Session, _: &str) -> Result<()> {
    session.work("Reloading", Command::Reload).await?;
    ui.events.info("Reloaded the plugins, settings, keys, themes, skills and templates.");
    Ok(())
}

pub async fn quit(ui: &Ui, _: &Session, _: &str) -> Result<()> {
    ui.events.exit(Ok(ExitCode::SUCCESS));
    Ok(())
}

pub async fn stats(ui: &Ui, session: &Session, _: &str) -> Result<()> {
    let Stats { counts, tokens: spent, cost, .. } =
        answer!(session.work("Reading the session", Command::GetSessionStats), Answer::GetSessionStats(stats) => stats);
    let (status, messages) = (session.status(), counts.user_messages + counts.assistant_messages + counts.tool_results);
    let [input, output, read, written] = [spent.input, spent.output, spent.cache_read, spent.cache_write].map(tokens);
    let saved = status.is_saved.then(|| shortened(status.location.as_ref(), usize::MAX));
    let fields = [
        ("Id", Some(status.session_id.clone())),
        ("Saved", Some(saved.unwrap_or_else(|| "not yet".into()))),
        ("Copy of", status.parent_session.clone()),
        ("Model", Some(format!("{}, thinking {}", status.model.reference(), status.thinking_level))),
        ("Size", Some(format!("{} on all branches", counted(messages, "message")))),
        ("Tokens", Some(format!("{input} in, {output} out, {read} cache read, {written} cache write"))),
        ("Cost", Some(dollars(cost))),
    ];
    let fields = fields.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect();
    let remark = status.name.clone().unwrap_or_default();
    ui.events.post(UiEvent::Item(Item::Report { title: "Session".into(), remark, fields }));
    Ok(())
}

pub async fn context(ui: &Ui, session: &Session, _: &str) -> Result<()> {
    let mut parts = answer!(session.command(Command::GetContext), Answer::GetContext { parts } => parts);
    let (used, window) = (session.status().context_tokens, session.status().model.context_window);
    parts.retain(|(_, count)| *count > 0);
    parts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let largest = parts.first().map_or(1, |(_, count)| *count);
    let bar_cells = BAR_CELLS.min(u64::from(ui.screen.size.borrow().0) / 4);
    let field = |(part, count): (ContextPart, u64)| {
        let name = match part {
            ContextPart::Section(name) => format!("System prompt: {}", name.replace('_', " ")),
            ContextPart::Tools => "Tool definitions".into(),
            ContextPart::Summaries => "Summaries".into(),
            ContextPart::Prompts => "Your prompts".into(),
            ContextPart::Replies => "Replies and calls".into(),
            ContextPart::Results(tool) => format!("Results of {tool}"),
        };
        (name, format!("{:>6}  {}", tokens(count), "■".repeat((count * bar_cells).div_ceil(largest) as usize)))
    };
    let unexplained = used.saturating_sub(parts.iter().map(|(_, count)| count).sum());
    let rest = [("Other", unexplained), ("Free", window.saturating_sub(used))];
    let rest = rest.into_iter().filter(|(_, count)| *count > 0);
    let rest = rest.map(|(name, count)| (name.into(), format!("{:>6}", tokens(count))));
    let remark = format!("{} of {} tokens. The parts are estimates.", tokens(used), tokens(window));
    let fields = parts.into_iter().map(field).chain(rest).collect();
    ui.events.post(UiEvent::Item(Item::Report { title: "Context".into(), remark, fields }));
    Ok(())
}
