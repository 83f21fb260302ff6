//! What a plugin does with the interface in the user's place.

use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use pinion_rpc::{Command, Queue, Step, Typed};

use crate::modes::terminal::app::Chat;
use crate::modes::terminal::commands::{self, Meaning};
use crate::modes::terminal::opening::switch;
use crate::modes::terminal::prompt;

pub(super) async fn take(chat: &Chat, plugin: &str, step: Step) -> Result<()> {
    match step {
        Step::Quit => {
            chat.command(Command::Refresh { await_start: None }).await?;
            chat.until(|status| !status.is_busy).await;
            chat.end(Ok(ExitCode::SUCCESS));
        }
        Step::Enter(text) => {
            // Some of those write files, or change trust.
            let is_own = matches!(commands::meaning(chat, &text), Meaning::Builtin(..));
            ensure!(!is_own, "Only the user can run pinion's own commands.");
            // A path that a plugin names is not one that the user has opened.
            let typed = Typed { message: text, own_words: Some(String::new()), ..Typed::default() };
            chat.spawn(async move |chat| prompt::carry_out(chat, typed, Queue::FollowUp).await);
        }
        Step::Leave(command) => {
            let _turn = chat.take_turn().await.context("The user has stopped that.")?;
            chat.command(Command::Refresh { await_start: None }).await?;
            // A change of session waits for the run, and that for its hooks.
            ensure!(!chat.status().is_busy && !chat.status().is_running, pinion::agent::Error::Busy);
            switch(chat, *command).await?;
            chat.tell(format!("The plugin {plugin} has changed the session."));
        }
    }
    Ok(())
}
