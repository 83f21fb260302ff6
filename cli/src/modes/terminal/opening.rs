//! From the start to an open session, and from one session to the next.

use std::process::ExitCode;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use pinion::types::{Message, text_of};
use pinion::{AgentSession, CommandKind, Error, NextSession, ResourceChoice, SessionChoice};
use pinion_tui::Document;
use pinion_tui::keys::actions::NEW_LINE;

use super::actions::{EXIT, UNFOLD};
use super::app::{App, Chat};
use super::footer::{counted, shortened};
use super::inbox::{self, Mail};
use super::prompt::{self, Queue};
use super::settings::QUIET_STARTUP;
use super::transcript::Item;
use super::{commands, welcome};
use crate::input;
use crate::modes::Prompt;

/// What the command line asks of the interface.
pub struct Start {
    pub messages: Vec<String>,
    pub picks_session: bool,
    pub tui_mode: Option<String>,
    pub theme: Option<String>,
    pub themes: ResourceChoice,
    pub is_verbose: bool,
}

pub fn begin(app: &Rc<App>, start: Start) {
    app.spawn(async move |app| {
        let session = match open(app, &start).await {
            Ok(Some(session)) => session,
            unopened => {
                app.end(unopened.map(|_| ExitCode::SUCCESS));
                return Ok(());
            }
        };
        let chat = adopt(app, session, 0);
        commands::offer_project_packages(&chat).await.unwrap_or_else(|error| app.fail(error));
        for prompt in input::prompts(&chat.session, &start.messages).await? {
            if let Prompt::Typed(text, images) = prompt {
                prompt::carry_out(&chat, &text, images, Queue::FollowUp).await?;
            }
        }
        Ok(())
    });
}

/// `None` if the user chose none.
async fn open(app: &Rc<App>, start: &Start) -> Result<Option<AgentSession>> {
    if !app.options().agent_dir()?.join("settings.json").exists() {
        welcome::offer_import(app).await?;
    }
    welcome::ask_for_trust(app).await?;
    if start.picks_session {
        let Some(location) = commands::pick_session(app, None).await? else { return Ok(None) };
        app.options.borrow_mut().session = SessionChoice::Open(location);
    }
    loop {
        let lack = match AgentSession::open(app.options()) {
            Err(lack @ (Error::NoModel { .. } | Error::NoKey { .. })) => lack,
            opened => return Ok(Some(opened?)),
        };
        if !(welcome::offer_import(app).await? || welcome::set_up_model(app, &lack).await?) {
            return Err(lack.into());
        }
    }
}

pub async fn switch(chat: &Chat, next: NextSession) -> Result<Chat> {
    inbox::deliver(chat);
    let since = chat.state().transcript.items();
    let session = chat.during("Opening the session", chat.session.switch(next)).await?;
    inbox::deliver(chat);
    chat.state().exhibits = Default::default();
    Ok(adopt(chat, session, since))
}

/// The notes from entry `since` on are about the new session.
fn adopt(app: &Rc<App>, session: AgentSession, since: usize) -> Chat {
    let (chat, inbox) = (Chat { app: app.clone(), session: Arc::new(session) }, app.inbox.clone());
    chat.session.agent().subscribe(Arc::new(move |events| inbox.post(Mail::Events(events.into()))));
    let has_moved = app.options.replace(chat.session.options()).workspace != app.options().workspace;
    app.session.send_replace(Some(chat.session.clone()));
    if has_moved {
        app.reload_look();
    }
    for message in chat.session.messages() {
        if let Message::User(user) = &*message
            && !user.is_from_host()
        {
            app.state().editor.add_to_history(&text_of(&user.content.0));
        }
    }
    show_history(&chat, since);
    if chat.session.agent().can_resume() {
        app.tell("The last run did not finish. /continue goes on with it.");
    }
    chat.spawn(attend);
    chat
}

/// Shows the branch anew. The notes from entry `since` on stay.
pub fn show_history(chat: &Chat, since: usize) {
    let (greeting, mut state) = (greeting(chat), chat.state());
    let notes = state.transcript.clear(since);
    greeting.into_iter().for_each(|greeting| state.transcript.push(greeting));
    chat.session.messages().iter().for_each(|message| state.transcript.add_message(message));
    state.transcript.close_all();
    notes.into_iter().for_each(|note| state.transcript.push(note));
    (state.viewport, state.search, state.facts) = Default::default();
}

fn greeting(chat: &Chat) -> Option<Item> {
    let (look, workspace, commands) = (chat.look(), chat.options().workspace, chat.session.commands());
    let (quiet, key) =
        (Some(look.word(QUIET_STARTUP)).filter(|quiet| quiet != "true")?, |action| look.keymap.label(action));
    let files = chat.session.instruction_files().into_iter();
    let mut loaded: Vec<_> = files.map(|path| shortened(path.strip_prefix(&workspace).unwrap_or(&path), 40)).collect();
    let (skills, builtins) =
        (commands.iter().filter(|command| command.kind == CommandKind::Skill), chat.session.plugins());
    let templates = commands.iter().filter(|command| matches!(command.kind, CommandKind::Template { .. }));
    let added = builtins.iter().filter(|loaded| !loaded.is_builtin);
    let counts = [(skills.count(), "skill"), (templates.count(), "template"), (added.count(), "plugin")];
    loaded.extend(counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, noun)| counted(count, noun)));
    let mut fields = vec![
        ("Type".into(), "/ for commands · @ for files · ! for the shell".into()),
        (
            "Keys".into(),
            format!("{} new line · {} unfolds · {} quits · /hotkeys", key(NEW_LINE), key(UNFOLD), key(EXIT)),
        ),
    ];
    fields.extend((quiet == "false" && !loaded.is_empty()).then(|| ("Loaded".into(), loaded.join(" · "))));
    Some(Item::Report { title: "pinion".into(), remark: env!("CARGO_PKG_VERSION").into(), fields })
}

/// Serves the session for as long as it is the open one.
async fn attend(chat: &Chat) -> Result<()> {
    let (mut open, mut reloads) = (chat.app.session.subscribe(), chat.session.reloads());
    chat.spawn(async |chat| {
        chat.session.start().await;
        Ok(())
    });
    loop {
        tokio::select! {
            biased;
            _ = open.wait_for(|open| !open.as_ref().is_some_and(|open| Arc::ptr_eq(open, &chat.session))) => return Ok(()),
            Ok(()) = reloads.changed() => {
                chat.reload_look();
                let (plugins, mut state) = (chat.session.plugins(), chat.state());
                state.exhibits.keep_only(|name| plugins.iter().any(|loaded| loaded.plugin.manifest().name == name));
                state.facts = None;
            }
            () = chat.session.plugin_prompted() => {
                chat.spawn(async |chat| prompt::see_through(chat, chat.session.run_plugin_prompts()).await);
            }
        }
    }
}
