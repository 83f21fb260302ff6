//! From the start to an open session, and from one session to the next.

use std::process::ExitCode;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Result, bail};
use pinion::{AgentSession, Error, Notice, Options, ResourceChoice, SessionChoice, UnknownFolder};
use pinion_rpc::answer::Answer;
use pinion_rpc::{Audience, Command, Front, Queue, Tone};
use pinion_serve::{Client, Target};
use pinion_tui::Document;

use super::app::{App, Chat};
use super::inbox::{self, Mail};
use super::link::{Link, Post};
use super::{commands, prompt, welcome};
use crate::input;
use crate::modes::Prompt;

/// What the command line asks of the interface.
#[derive(Default)]
pub struct Start {
    pub messages: Vec<String>,
    pub picks_session: bool,
    pub tui_mode: Option<String>,
    pub theme: Option<String>,
    pub themes: ResourceChoice,
    pub is_verbose: bool,
    pub served: Option<Served>,
}

/// A session in a server.
pub struct Served {
    pub client: Client,
    pub target: Target,
    /// The server has the same files as this process.
    pub is_near: bool,
}

pub fn begin(app: &Rc<App>, mut start: Start) {
    app.spawn(async move |app| {
        app.state().kept_notes = Some(0);
        let opened = match start.served.take() {
            Some(served) => attach(app, served).await.map(|()| None),
            None => open(app, &start).await,
        };
        let (Ok(session), Some(chat)) = (&opened, app.chat()) else {
            app.end(opened.map(|_| ExitCode::SUCCESS));
            return Ok(());
        };
        let session = session.as_ref().map(Arc::downgrade);
        drop(opened);
        inbox::deliver(app);
        commands::offer_project_packages(&chat).await.unwrap_or_else(|error| app.fail(error));
        let Some(session) = session.and_then(|session| session.upgrade()) else { return Ok(()) };
        let prompts = input::prompts(&session, &start.messages).await?;
        drop(session);
        for prompt in prompts {
            if let Prompt::Typed(typed) = prompt {
                prompt::carry_out(&chat, typed, Queue::FollowUp).await?;
                chat.until(|status| !status.is_running).await;
            }
        }
        Ok(())
    });
}

async fn attach(app: &Rc<App>, Served { client, mut target, is_near }: Served) -> Result<()> {
    if is_near && target.session.is_none() {
        welcome::ask_for_trust(app).await?;
    }
    target.trust_project = app.options().trust_project;
    let inbox = app.inbox.clone();
    client.attach(target, move |update| inbox.post(Mail::Update(update))).await?;
    _ = app.link.set(Link::Served { client, is_near }.into());
    Ok(())
}

/// `None` if the user chose none.
async fn open(app: &Rc<App>, start: &Start) -> Result<Option<Arc<AgentSession>>> {
    if !app.options().agent_dir()?.join("settings.json").exists() {
        welcome::offer_import(app).await?;
    }
    welcome::ask_for_trust(app).await?;
    if start.picks_session {
        let Some(location) = commands::pick_session(app, None).await? else { return Ok(None) };
        app.options.borrow_mut().session = SessionChoice::Open(location);
    }
    let (post, inbox, is_verbose) = (Post::new(app.inbox.clone()), app.inbox.clone(), start.is_verbose);
    let front = Front::new(post.clone(), Audience::Terminal);
    // The front passes the other notices on.
    let notices = Arc::new(move |notice| match notice {
        Notice::Debug(text) if is_verbose => inbox.note(Tone::Info, &text),
        _ => {}
    });
    loop {
        let lack = match AgentSession::open(front.equip(Options { notices: notices.clone(), ..app.options() })) {
            Err(lack @ (Error::NoModel { .. } | Error::NoKey { .. })) => lack,
            Err(Error::UnknownFolder(unknown)) => {
                if app.consent(UnknownFolder::QUESTION, &unknown.explanation(), &["No", "Yes, allow it"]).await == 0 {
                    return Err(unknown.into());
                }
                unknown.allow(&app.options())?;
                continue;
            }
            opened => {
                let session = Arc::new(opened?);
                _ = app.link.set(Link::own(front, post, session.clone())?.into());
                return Ok(Some(session));
            }
        };
        if !(welcome::offer_import(app).await? || welcome::set_up_model(app, &lack).await?) {
            return Err(lack.into());
        }
    }
}

/// Sends a command that shows the conversation anew. The notes that come meanwhile stay.
pub async fn move_on(chat: &Chat, label: &str, command: Command) -> Result<Answer, pinion_rpc::Refusal> {
    inbox::deliver(chat);
    let since = chat.state().transcript.items();
    chat.state().kept_notes = Some(since);
    let answer = chat.work(label, command).await;
    chat.state().kept_notes = None;
    answer
}

/// `command` is one that leaves the session. Returns the prompt that a fork begins before.
pub async fn switch(chat: &Chat, command: Command) -> Result<Option<String>> {
    use Answer::{Clone, Fork, ImportSession, NewSession, SwitchSession};
    match move_on(chat, "Opening the session", command).await? {
        NewSession(it) | SwitchSession(it) | Fork(it) | Clone(it) | ImportSession(it) if !it.cancelled => Ok(it.text),
        _ => bail!("The session stays the same."),
    }
}
