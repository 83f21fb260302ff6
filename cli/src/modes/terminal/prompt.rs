//! What becomes of the editor's text: a prompt, a queued message, a command, or a line for the shell.

use anyhow::Result;
use pinion::agent::{Outcome, Progress};
use pinion::types::{Image, StopReason, UserMessage, text_of};

use super::app::Chat;
use super::commands::{self, Meaning};
use super::inbox;
use super::transcript::{Call, Item};

/// Where a prompt waits if the agent is busy.
#[derive(Clone, Copy)]
pub enum Queue {
    Steering,
    FollowUp,
}

pub fn submit(chat: &Chat, queue: Queue) {
    let mut state = chat.state();
    let text = state.editor.expanded();
    if text.trim().is_empty() || state.exhibits.has_just_typed() {
        return;
    }
    state.viewport.follow();
    state.menu.close();
    state.typed_at = None;
    let meaning = commands::meaning(chat, &text);
    if let Meaning::Mistake(advice) = meaning {
        return chat.fail(anyhow::anyhow!(advice));
    }
    state.editor.submit();
    drop(state);
    match (
        meaning,
        text.strip_prefix('!').map(|line| (line.trim_start_matches('!').trim().to_owned(), line.starts_with('!'))),
    ) {
        (Meaning::Builtin(command, arguments), _) => commands::run(chat, command, arguments),
        (Meaning::Plugin, _) => run_plugin_command(chat, text),
        (_, Some((line, _))) if line.is_empty() => chat.flash("Put a shell command after the !"),
        (_, Some((line, is_private))) => chat.spawn(async move |chat| shell(chat, line, is_private).await),
        _ => chat.spawn(async move |chat| send(chat, &text, Vec::new(), queue).await),
    }
}

pub fn run_plugin_command(chat: &Chat, text: String) {
    chat.state().typed_at = None;
    chat.spawn(async move |chat| {
        let label = format!("Running {}", text.split_whitespace().next().unwrap_or_default());
        chat.unless_interrupted(label, chat.session.interpret(&text, Vec::new())).await.transpose()?;
        Ok(())
    });
}

/// Returns once the run that it began has ended, or once it is queued.
pub async fn send(chat: &Chat, text: &str, images: Vec<Image>, queue: Queue) -> Result<()> {
    // A blank before a slash says that it is no command.
    let trimmed = if text.trim_start().starts_with('/') { text.trim_end() } else { text.trim() };
    let interpreting = async {
        let turn = chat.turn.lock().await;
        chat.session.interpret(trimmed, images).await.map(|message| (turn, message))
    };
    let (turn, message) = match chat.unless_interrupted("Working", interpreting).await {
        Some(Ok((turn, Some(message)))) => (turn, message),
        Some(Ok((_, None))) => return Ok(()),
        unsent => {
            put_back(chat, text);
            return Ok(unsent.transpose().map(drop)?);
        }
    };
    let agent = chat.session.agent();
    if agent.is_busy() {
        let queued = if let Queue::Steering = queue { agent.steer(message) } else { agent.follow_up(message) };
        return Ok(queued.inspect_err(|_| put_back(chat, text))?);
    }
    let running = chat.session.begin(message)?;
    drop(turn);
    see_through(chat, async { running.await.map(Some) }).await
}

/// Awaits a run, and then deals with what was queued too late for it.
pub async fn see_through(chat: &Chat, run: impl Future<Output = pinion::Result<Option<Outcome>>>) -> Result<()> {
    let all = async {
        let mut outcome = run.await?;
        let is_cut_short = |outcome: &Outcome| outcome.aborted || outcome.reply().stop_reason == StopReason::Error;
        while !outcome.as_ref().is_some_and(is_cut_short) {
            let (steering, follow_ups) = chat.session.agent().queued();
            if chat.session.agent().is_busy() || steering.iter().chain(&follow_ups).all(UserMessage::is_from_host) {
                return Ok(true);
            }
            outcome = chat.session.resume().await?;
        }
        pinion::Result::Ok(false)
    };
    let finished = chat.during("Working", all).await;
    if !matches!(finished, Ok(true)) && !chat.session.agent().is_busy() {
        take_back_queue(chat);
    }
    Ok(finished.map(drop)?)
}

/// After work that held the agent, sends what was typed meanwhile. If it failed, that goes back to the editor.
pub async fn after_holding<T>(chat: &Chat, done: Result<T, impl Into<pinion::Error>>) -> Result<()> {
    match done.map_err(Into::into) {
        Ok(_) => see_through(chat, async { Ok(None) }).await,
        Err(error) => {
            take_back_queue(chat);
            let is_wanted = matches!(error, pinion::Error::Agent(pinion::agent::Error::Aborted));
            if is_wanted { Ok(()) } else { Err(error.into()) }
        }
    }
}

pub fn take_back_queue(chat: &Chat) {
    let agent = chat.session.agent();
    let taken = agent.clear_queues().and_then(|(steering, follow_ups)| {
        let (told, typed): (Vec<_>, Vec<_>) =
            steering.into_iter().chain(follow_ups).partition(UserMessage::is_from_host);
        put_back(chat, &typed.iter().map(|message| text_of(&message.content.0)).collect::<Vec<_>>().join("\n\n"));
        told.into_iter().try_for_each(|message| agent.steer(message))
    });
    taken.unwrap_or_else(|error| chat.fail(error));
}

/// Puts text into the editor, before whatever is there.
pub fn put_back(chat: &Chat, text: &str) {
    let editor = &mut chat.state().editor;
    match editor.text() {
        _ if text.is_empty() => {}
        "" => editor.set_text(text),
        _ => editor.set_text(&format!("{text}\n\n{}", editor.expanded())),
    }
}

async fn shell(chat: &Chat, line: String, is_private: bool) -> Result<()> {
    let (progress, call) = (Progress::default(), Call::of_user(&line, is_private));
    let (mut updates, id) = (progress.updates(), call.id.clone());
    chat.add(Item::Call(call.into()));
    inbox::deliver(chat);
    let running = chat.session.run_shell(&line, is_private, progress, chat.interrupted.notified());
    let mut running = std::pin::pin!(chat.during("Running your command", running));
    let ran = loop {
        tokio::select! {
            ran = &mut running => break ran,
            Ok(()) = updates.changed() => {
                let output = updates.borrow().clone();
                chat.state().transcript.change_call(&id, |call| call.output = output);
            }
        }
    };
    chat.state().transcript.change_call(&id, |call| call.end_as(ran.as_ref().ok()));
    Ok(ran.map(drop)?)
}
