//! The short commands on the open session.

use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use pinion::types::{Message, text_of};
use pinion::{AgentSession, NextSession, RewindPoint, Sessions};
use pinion_tui::{Choice, List};

use super::path_in;
use crate::modes::terminal::app::Chat;
use crate::modes::terminal::dialog::Panel;
use crate::modes::terminal::opening::switch;
use crate::modes::terminal::{outside, prompt};
use crate::output::one_line;

/// What `--session` takes to find it, fit for a shell.
pub fn reference(session: &AgentSession) -> String {
    let (id, location) = (session.header().id, session.location());
    let is_found = |name: &&str| {
        Sessions::new(&session.options()).and_then(|all| all.find(name)).is_ok_and(|found| found == location)
    };
    let name = Some(crate::commands::sessions::short_id(&id)).filter(is_found).unwrap_or(&location);
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c));
    if is_plain { name.into() } else { format!("'{}'", name.replace('\'', r"'\''")) }
}

pub async fn new(chat: &Chat, _: &str) -> Result<()> {
    switch(chat, NextSession::New).await?.tell("This is a new session.");
    Ok(())
}

pub async fn clone(chat: &Chat, _: &str) -> Result<()> {
    ensure!(
        chat.session.messages().iter().any(|message| matches!(**message, Message::User(_))),
        "There is nothing to copy yet."
    );
    switch(chat, NextSession::Clone).await?.tell("This is a copy. The original stays as it was.");
    Ok(())
}

pub async fn fork(chat: &Chat, _: &str) -> Result<()> {
    let points = prompts(chat).await?;
    let Some(point) = pick_prompt(chat, "Begin a new session from", &points).await else { return Ok(()) };
    switch(chat, NextSession::Fork(point.id.clone()))
        .await?
        .tell("This is a new session, from just before that prompt.");
    prompt::put_back(chat, &text_of(&point.prompt.content.0));
    Ok(())
}

/// Those of the branch, of which there is at least one.
pub(super) async fn prompts(chat: &Chat) -> Result<Vec<RewindPoint>> {
    let points = chat.aside("Reading the session", |session| session.rewinder().points()).await?;
    ensure!(!points.is_empty(), "There is no prompt to go back to yet.");
    Ok(points)
}

pub(super) async fn pick_prompt<'a>(chat: &Chat, title: &str, points: &'a [RewindPoint]) -> Option<&'a RewindPoint> {
    let choice = |(number, point): (usize, &RewindPoint)| Choice {
        aside: crate::commands::local_time_ms(point.prompt.timestamp),
        ..Choice::new(format!("{number:2}  {}", one_line(&text_of(&point.prompt.content.0), 500)), "")
    };
    let panel = Panel::new(title).searching(List::in_order((1..).zip(points).map(choice).collect()), "");
    points.get(chat.choose(panel.selecting(Some(points.len()))).await?)
}

pub async fn import(chat: &Chat, file: &str) -> Result<()> {
    ensure!(!file.is_empty(), "Name the session's file, as in /import session.jsonl");
    switch(chat, NextSession::Import(path_in(file))).await?.tell("This is a copy. The file stays as it was.");
    Ok(())
}

pub async fn export(chat: &Chat, file: &str) -> Result<()> {
    let path = (!file.is_empty()).then(|| path_in(file));
    let written = chat.aside("Writing", move |session| session.export(path.as_deref())).await?;
    chat.tell(format!("Wrote {}", written.display()));
    Ok(())
}

pub async fn name(chat: &Chat, name: &str) -> Result<()> {
    let before = chat.session.with_tree(|tree, _| tree.name())?.unwrap_or_default();
    let panel = Panel::new("Name this session").editing(&before, "No name");
    let Some(name) = (if name.is_empty() { chat.ask(panel).await } else { Some(name.into()) }) else { return Ok(()) };
    chat.session.set_name(&name)?;
    chat.tell(if name.trim().is_empty() {
        "This session has no name.".into()
    } else {
        format!("This session is named {}.", name.trim())
    });
    Ok(())
}

pub async fn copy(chat: &Chat, _: &str) -> Result<()> {
    let text = |message: &std::sync::Arc<Message>| match &**message {
        Message::Assistant(reply) => Some(reply.text()).filter(|text| !text.is_empty()),
        _ => None,
    };
    outside::copy(chat, chat.session.messages().iter().rev().find_map(text).context("There is no reply to copy yet.")?);
    Ok(())
}

pub async fn compact(chat: &Chat, instructions: &str) -> Result<()> {
    let has_reply = chat.session.messages().iter().any(|message| matches!(**message, Message::Assistant(_)));
    ensure!(has_reply, "There is nothing to compact yet.");
    let instructions = Some(instructions.to_owned()).filter(|text| !text.is_empty());
    match chat.during("Compacting", chat.session.agent().compact(instructions)).await {
        // Its event has said why.
        Err(pinion::agent::Error::Compaction(_)) => {
            prompt::after_holding(chat, Err::<(), _>(pinion::agent::Error::Aborted)).await
        }
        done => prompt::after_holding(chat, done).await,
    }
}

pub async fn go_on(chat: &Chat, _: &str) -> Result<()> {
    ensure!(chat.session.agent().can_resume(), "The last run has finished, so there is nothing to go on with.");
    prompt::see_through(chat, chat.session.resume()).await
}

pub async fn reload(chat: &Chat, _: &str) -> Result<()> {
    chat.during("Reloading", chat.session.reload()).await?;
    chat.tell("Reloaded the plugins, settings, keys, themes, skills and templates.");
    Ok(())
}

pub async fn quit(chat: &Chat, _: &str) -> Result<()> {
    chat.end(Ok(ExitCode::SUCCESS));
    Ok(())
}
