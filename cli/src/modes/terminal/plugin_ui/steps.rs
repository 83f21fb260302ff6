//! What a plugin does with the interface in the user's place.

use std::process::ExitCode;
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use pinion::NextSession;
use pinion::runtime::access::Step;

use crate::modes::terminal::app::App;
use crate::modes::terminal::commands::{self, Meaning};
use crate::modes::terminal::opening::switch;
use crate::modes::terminal::prompt::{self, Queue};

pub(super) async fn take(app: &Rc<App>, plugin: &str, step: Step) -> Result<()> {
    let chat = app.chat().context("No session is open.")?;
    let next = match step {
        Step::NewSession => NextSession::New,
        Step::Fork(id) => NextSession::Fork(id),
        Step::Open(session) => NextSession::Open(session),
        Step::Quit => {
            chat.session.agent().idle().await;
            app.end(Ok(ExitCode::SUCCESS));
            return Ok(());
        }
        Step::Enter(text) => {
            // Some of those write files, or change trust.
            let is_own = matches!(commands::meaning(&chat, &text), Meaning::Builtin(..));
            ensure!(!is_own, "Only the user can run pinion's own commands.");
            chat.spawn(async move |chat| prompt::carry_out(chat, &text, Vec::new(), Queue::FollowUp).await);
            return Ok(());
        }
        Step::AwaitIdle | Step::Reload | Step::Compact(_) => bail!("The session does that itself."),
    };
    let (_turn, chat) = chat.take_turn().await.context("The user has stopped that.")?;
    switch(&chat, next).await?.tell(format!("The plugin {plugin} has changed the session."));
    Ok(())
}
