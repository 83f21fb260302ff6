//! Handles what the user or a plugin enters: a prompt, a queued message, a command, or a line for the shell.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use pinion_rpc::answer::{Answer, Disposition};
use pinion_rpc::{Command, DialogAnswer, Queue, Refusal, Step, Typed};

use super::shell;
use crate::commands::{self, Meaning};
use crate::session::{Session, unless_aborted};
use crate::state::{Dialogs, EventQueue, PREFIXES, Ui, WORKING};

/// Enter sends nothing this soon after a plugin changed the editor, since the user has not seen what it would send.
const READING_TIME: Duration = Duration::from_millis(400);

/// Submits the editor's text. `queue` is where a prompt waits if the agent is busy.
pub fn submit(ui: &Ui, session: &Session, queue: Queue) {
    let mut draft = ui.composer.edit();
    let mut text = draft.editor.expanded();
    if text.trim().is_empty() || ui.plugin_content.get().typed_at.is_some_and(|at| at.elapsed() < READING_TIME) {
        return;
    }
    // Only a prefix that the user can see counts, and none inside a folded paste.
    if text.starts_with(PREFIXES) && !draft.editor.text().starts_with(PREFIXES) {
        text.insert(0, ' ');
    }
    ui.conversation.edit().viewport.follow();
    draft.menu.open = None;
    ui.dialogs.typed_at.set(None);
    draft.editor.submit();
    let is_typed = !std::mem::take(&mut draft.has_plugin_text);
    let own_words = ui.editor_plugins.edit().take_own_words(&text);
    session.spawn(async move |ui, session| match text.strip_prefix('!') {
        Some(line) => {
            shell::run(ui, session, line.trim_start_matches('!').trim(), line.starts_with('!'), is_typed).await
        }
        None => run_or_send(ui, session, Typed { message: text, own_words, ..Typed::default() }, queue).await,
    });
}

/// Runs a command, or sends a prompt and returns once that is taken.
pub async fn run_or_send(ui: &Ui, session: &Session, typed: Typed, queue: Queue) -> Result<()> {
    let text = &*typed.message.clone();
    let Some(turn) = session.take_turn().await else {
        ui.composer.edit().put_back(text);
        return Ok(());
    };
    // Extensions say which commands they have once they have loaded.
    if text.starts_with('/') && matches!(commands::meaning(session, text), Meaning::Mistake(_)) {
        ui.activity.unless_interrupted("Loading", session.command(Command::Refresh { await_start: Some(true) })).await;
    }
    match commands::meaning(session, text) {
        Meaning::Builtin(command, arguments) => commands::run_builtin(ui, session, turn, command, &arguments).await,
        Meaning::Plugin => {
            drop(turn);
            let label = format!("Running {}", text.split_whitespace().next().unwrap_or_default());
            unless_aborted(send(session, &label, typed, queue).await)
        }
        Meaning::Mistake(advice) => {
            // A single word is quicker to type again than to correct.
            if text.trim_end().contains(char::is_whitespace) {
                ui.composer.edit().put_back(text);
            }
            bail!(advice)
        }
        Meaning::Other => {
            ui.composer.edit().sending = Some(text.into());
            let sent = send(session, WORKING, Typed { message: trimmed(text).into(), ..typed }, queue).await;
            ui.composer.edit().sending = None;
            unless_aborted(sent.inspect_err(|_| ui.composer.edit().put_back(text)))
        }
    }
}

/// Runs a command as if it had been typed.
pub fn run_command(dialogs: &Dialogs, session: &Session, name: &str) {
    let typed = Typed { message: format!("/{name}"), ..Typed::default() };
    dialogs.typed_at.set(None);
    session.spawn(async move |ui, session| run_or_send(ui, session, typed, Queue::Steer).await);
}

/// Trims the blanks around a prompt, except those that indent its first line or say that it is no command.
fn trimmed(text: &str) -> &str {
    let (text, words) = (text.trim_end(), text.trim());
    let first_line = text[..text.len() - words.len()].rfind('\n').map_or(0, |end| end + 1);
    let keeps_indent = words.contains('\n') && !words.starts_with(PREFIXES);
    let prompt = if keeps_indent { &text[first_line..] } else { words };
    if words.starts_with('/') { text } else { prompt }
}

async fn send(session: &Session, label: &str, typed: Typed, queue: Queue) -> Result<(), Refusal> {
    let answer = session.work(label, Command::Prompt { typed, streaming_behavior: Some(queue) }).await?;
    session.owns_queue.update(|owns| owns || matches!(answer, Answer::Prompt { disposition: Disposition::Queued }));
    Ok(())
}

/// Does what a plugin asks in the user's place, and answers its request with the error, if there is one.
pub fn handle_step(session: &Session, id: String, plugin: String, step: Step) {
    session.spawn(async move |ui, session| {
        let value = take_step(&ui.events, session, &plugin, step).await.err().map(|error| format!("{error:#}"));
        session.connection.answer(&id, DialogAnswer { value, ..DialogAnswer::default() });
        Ok(())
    });
}

async fn take_step(events: &EventQueue, session: &Session, plugin: &str, step: Step) -> Result<()> {
    match step {
        Step::Quit => {
            session.refresh().await?;
            session.until(|status| !status.is_busy).await;
            events.exit(Ok(ExitCode::SUCCESS));
        }
        Step::Enter(text) => {
            // Some of pinion's own commands write files, or change trust.
            let is_own = matches!(commands::meaning(session, &text), Meaning::Builtin(..));
            ensure!(!is_own, "Only the user can run pinion's own commands.");
            let typed = Typed::not_by_user(text);
            session.spawn(async move |ui, session| run_or_send(ui, session, typed, Queue::FollowUp).await);
        }
        Step::Leave(command) => {
            let _turn = session.take_turn().await.context("Cancelled by the user.")?;
            session.refresh().await?;
            // A change of session waits for the run, and that for its hooks.
            ensure!(!session.status().is_busy && !session.status().is_running, pinion::agent::Error::Busy);
            match *command {
                command @ Command::Navigate { .. } => _ = session.navigate("Switching branch", command).await?,
                command => _ = session.switch(command).await?,
            }
            events.info(format!("The plugin {plugin} switched the session."));
        }
    }
    Ok(())
}
