//! What becomes of the editor's text: a prompt, a queued message, a command, or a line for the shell.

use anyhow::{Result, bail};
use pinion::ShellCommand;
use pinion::agent::{Outcome, Progress};
use pinion::types::{Image, UserMessage, text_of};

use super::activity::WORKING;
use super::app::{Chat, Turn};
use super::commands::{self, Meaning};
use super::inbox;
use super::transcript::{Call, Item};

/// What a command and a line for the shell begin with.
const MARKS: [char; 2] = ['/', '!'];

/// Where a prompt waits if the agent is busy.
#[derive(Clone, Copy)]
pub enum Queue {
    Steering,
    FollowUp,
}

pub fn submit(chat: &Chat, queue: Queue) {
    let mut state = chat.state();
    let mut text = state.editor.expanded();
    if text.trim().is_empty() || state.exhibits.has_just_typed() {
        return;
    }
    // Only a mark that the user can see counts, and none inside a folded paste.
    if text.starts_with(MARKS) && !state.editor.text().starts_with(MARKS) {
        text.insert(0, ' ');
    }
    state.viewport.follow();
    state.menu.close();
    state.typed_at = None;
    state.editor.submit();
    chat.spawn(async move |chat| match text.strip_prefix('!') {
        Some(line) => shell(chat, line.trim_start_matches('!').trim(), line.starts_with('!')).await,
        None => carry_out(chat, &text, Vec::new(), queue).await,
    });
}

/// Runs a command or sends a prompt. Returns once what it began has ended, or once it is queued.
pub async fn carry_out(chat: &Chat, text: &str, images: Vec<Image>, queue: Queue) -> Result<()> {
    let Some((turn, chat)) = chat.take_turn().await else {
        put_back(chat, text);
        return Ok(());
    };
    // Extensions say which commands they have once they have loaded.
    if text.starts_with('/') && matches!(commands::meaning(&chat, text), Meaning::Mistake(_)) {
        chat.unless_interrupted("Loading", chat.session.start()).await;
    }
    match commands::meaning(&chat, text) {
        Meaning::Builtin(command, arguments) => commands::run(&chat, turn, command, &arguments).await,
        Meaning::Plugin => {
            drop(turn);
            let label = format!("Running {}", text.split_whitespace().next().unwrap_or_default());
            let ran = chat.unless_interrupted(label, chat.session.interpret(text, images)).await.transpose()?;
            let Some(message) = ran.flatten() else { return Ok(()) };
            let Some((turn, chat)) = chat.take_turn().await else { return Ok(()) };
            hand_over(&chat, turn, text, message, queue).await
        }
        Meaning::Mistake(advice) => {
            // One word is typed again sooner than it is mended.
            if text.trim_end().contains(char::is_whitespace) {
                put_back(&chat, text);
            }
            bail!(advice)
        }
        Meaning::Other => send(&chat, turn, text, images, queue).await,
    }
}

/// As if it had been typed.
pub fn run_command(chat: &Chat, name: &str) {
    let text = format!("/{name}");
    chat.state().typed_at = None;
    chat.spawn(async move |chat| carry_out(chat, &text, Vec::new(), Queue::Steering).await);
}

/// Without the blanks around it, but for those that indent its first line or say that it is no command.
fn trimmed(text: &str) -> &str {
    let (text, words) = (text.trim_end(), text.trim());
    let first_line = text[..text.len() - words.len()].rfind('\n').map_or(0, |end| end + 1);
    match () {
        () if words.starts_with('/') => text,
        () if words.contains('\n') && !words.starts_with(MARKS) => &text[first_line..],
        () => words,
    }
}

async fn send(chat: &Chat, turn: Turn<'_>, text: &str, images: Vec<Image>, queue: Queue) -> Result<()> {
    let message = match chat.unless_interrupted(WORKING, chat.session.interpret(trimmed(text), images)).await {
        Some(Ok(Some(message))) => message,
        Some(Ok(None)) => return Ok(()),
        unsent => {
            put_back(chat, text);
            return Ok(unsent.transpose().map(drop)?);
        }
    };
    hand_over(chat, turn, text, message, queue).await
}

/// `text` is what was typed for `message`.
async fn hand_over(chat: &Chat, turn: Turn<'_>, text: &str, message: UserMessage, queue: Queue) -> Result<()> {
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
        while !outcome.as_ref().is_some_and(Outcome::is_cut_short) {
            let (steering, follow_ups) = chat.session.agent().queued();
            if chat.session.agent().is_busy() || steering.iter().chain(&follow_ups).all(UserMessage::is_from_host) {
                return Ok(true);
            }
            outcome = chat.session.resume().await?;
        }
        match outcome.filter(|outcome| !outcome.aborted).map(|outcome| outcome.limit) {
            Some(Some(limit)) => chat.tell(format!("{} /continue goes on.", chat.options().budget.explain(limit))),
            Some(None) => chat.tell("/continue tries again, and /model chooses another model."),
            None => {}
        }
        pinion::Result::Ok(false)
    };
    let finished = chat.during(WORKING, all).await;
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

async fn shell(chat: &Chat, line: &str, is_private: bool) -> Result<()> {
    if line.is_empty() {
        chat.flash("Put a shell command after the !");
        return Ok(());
    }
    let Some(chat) = &chat.take_turn().await.map(|(_, chat)| chat) else { return Ok(()) };
    let (progress, call) = (Progress::default(), Call::of_user(line, is_private));
    let (mut updates, id) = (progress.updates(), call.id.clone());
    chat.add(Item::Call(call.into()));
    inbox::deliver(chat);
    let command = ShellCommand { command: line.into(), exclude_from_context: is_private, progress, output: None };
    let running = chat.session.run_shell(command, chat.interrupted.notified());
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
