//! `/help` and `/init`, for a user who is new to pinion or to the project.

use anyhow::Result;
use pinion_rpc::{Command, Typed};

use super::{Offered, offered};
use crate::session::Session;
use crate::state::{Ui, UiEvent, WORKING};
use crate::transcript::Item;

const INIT_PROMPT: &str = "Study this project, and write AGENTS.md at its root for a coding agent that has never seen it. \
    Give the commands that build, test and lint it, the layout, and the conventions that the code follows. Check each \
    command and path, and keep it under 60 lines. If the file exists, correct it and keep what is still true.";

pub async fn help(ui: &Ui, session: &Session, _: &str) -> Result<()> {
    let field = |Offered { name, arguments, purpose }| (format!("/{name} {arguments}"), purpose);
    let fields = offered(&ui.settings, session).into_iter().map(field).collect();
    let remark = "/hotkeys lists keyboard shortcuts. !COMMAND runs a shell command, and @ mentions a file.".into();
    ui.events.post(UiEvent::Item(Item::Report { title: "Commands".into(), remark, fields }));
    Ok(())
}

pub async fn init(_: &Ui, session: &Session, _: &str) -> Result<()> {
    let typed = Typed { message: INIT_PROMPT.into(), ..Typed::default() };
    Ok(session.work(WORKING, Command::Prompt { typed, streaming_behavior: None }).await.map(drop)?)
}
