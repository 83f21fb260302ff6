//! What becomes of the editor's text: a prompt, a queued message, a command, or a line for the shell.

use anyhow::{Result, bail};
use pinion_rpc::answer::{Answer, Disposition};
use pinion_rpc::{Cause, Command, Queue, Refusal, Typed};

use super::activity::WORKING;
use super::app::{Chat, answer};
use super::commands::{self, Meaning};

/// What a command and a line for the shell begin with.
const MARKS: [char; 2] = ['/', '!'];

/// `queue` is where a prompt waits if the agent is busy.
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
        None => carry_out(chat, Typed { message: text, ..Typed::default() }, queue).await,
    });
}

/// Runs a command, or sends a prompt and returns once that is taken.
pub async fn carry_out(chat: &Chat, typed: Typed, queue: Queue) -> Result<()> {
    let text = &*typed.message.clone();
    let Some(turn) = chat.take_turn().await else {
        put_back(chat, text);
        return Ok(());
    };
    // Extensions say which commands they have once they have loaded.
    if text.starts_with('/') && matches!(commands::meaning(chat, text), Meaning::Mistake(_)) {
        chat.unless_interrupted("Loading", chat.command(Command::Refresh { await_start: Some(true) })).await;
    }
    match commands::meaning(chat, text) {
        Meaning::Builtin(command, arguments) => commands::run(chat, turn, command, &arguments).await,
        Meaning::Plugin => {
            drop(turn);
            let label = format!("Running {}", text.split_whitespace().next().unwrap_or_default());
            unless_aborted(send(chat, &label, typed, queue).await)
        }
        Meaning::Mistake(advice) => {
            // One word is typed again sooner than it is mended.
            if text.trim_end().contains(char::is_whitespace) {
                put_back(chat, text);
            }
            bail!(advice)
        }
        Meaning::Other => unless_aborted(
            send(chat, WORKING, Typed { message: trimmed(text).into(), ..typed }, queue)
                .await
                .inspect_err(|_| put_back(chat, text)),
        ),
    }
}

/// As if it had been typed.
pub fn run_command(chat: &Chat, name: &str) {
    let text = format!("/{name}");
    chat.state().typed_at = None;
    chat.spawn(async move |chat| carry_out(chat, Typed { message: text, ..Typed::default() }, Queue::Steer).await);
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

async fn send(chat: &Chat, label: &str, typed: Typed, queue: Queue) -> Result<(), Refusal> {
    let answer = chat.work(label, Command::Prompt { typed, streaming_behavior: Some(queue) }).await?;
    chat.state().owns_queue |= matches!(answer, Answer::Prompt { disposition: Disposition::Queued });
    Ok(())
}

/// The user knows that they have stopped it.
fn unless_aborted(done: Result<(), Refusal>) -> Result<()> {
    done.or_else(|refusal| if refusal.cause == Some(Cause::Aborted) { Ok(()) } else { Err(refusal.into()) })
}

/// After work that held the agent and failed, what was typed meanwhile goes back to the editor.
pub fn after_holding(chat: &Chat, done: Result<Answer, Refusal>) -> Result<()> {
    unless_aborted(done.map(drop).inspect_err(|_| take_back_own_queue(chat)))
}

/// What another client has queued is left for that one to take.
pub fn take_back_own_queue(chat: &Chat) {
    let is_own = std::mem::take(&mut chat.state().owns_queue) || !chat.link.is_served();
    if is_own && !chat.status().is_busy {
        take_back_queue(chat);
    }
}

pub fn take_back_queue(chat: &Chat) {
    let clearing = chat.command(Command::ClearQueue);
    chat.spawn(async |chat| {
        let texts = answer!(clearing, Answer::ClearQueue { steering, follow_up } => [steering, follow_up].concat());
        put_back(chat, &texts.join("\n\n"));
        Ok(())
    });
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
    let Some(turn) = chat.take_turn().await else { return Ok(()) };
    let running =
        chat.command(Command::Bash { command: line.into(), exclude_from_context: Some(is_private), quiet: Some(true) });
    let seeing_through = async {
        // What is typed next has to find it running.
        chat.command(Command::Refresh { await_start: None }).await?;
        drop(turn);
        running.await
    };
    Ok(chat.during("Running your command", seeing_through).await.map(drop)?)
}
