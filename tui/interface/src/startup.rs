//! Goes from the command line to an open session, and sends the first prompts.

use std::process::ExitCode;
use std::rc::Rc;
use std::sync::{Arc, Weak};

use anyhow::Result;
use pinion::{AgentSession, Error, Mirror, Notice, Options, SessionChoice, UnknownFolder};
use pinion_headless::{Prompt, arguments};
use pinion_rpc::{Audience, Dispatcher, Queue};
use tokio::sync::watch;

use crate::session::{Connection, LocalSink, Served, Session};
use crate::state::{Ui, UiEvent};
use crate::{commands, input, onboarding};

/// What the command line asks of the interface.
#[derive(Default)]
pub struct Start {
    /// The first prompts, and the files to attach.
    pub messages: Vec<String>,
    /// Whether the user chooses a session from a list first.
    pub picks_session: bool,
    /// Whether what plugins log is shown.
    pub is_verbose: bool,
    /// The served session to attach to, in place of opening one.
    pub served: Option<Served>,
}

/// Holds the session once it is open.
pub type SessionSlot = watch::Sender<Option<Rc<Session>>>;

/// Opens the session and puts it into `slot`, or else ends the interface.
pub async fn run(ui: Rc<Ui>, mut start: Start, slot: SessionSlot) {
    let opened = match start.served.take() {
        Some(served) => attach(&ui, served).await.map(|connection| Some((connection, Weak::new()))),
        None => open_local(&ui, &start).await,
    };
    let (connection, agent) = match opened {
        Ok(Some(opened)) => opened,
        other => return ui.events.exit(other.map(|_| ExitCode::SUCCESS)),
    };
    let session = Session::new(ui.clone(), connection, input::handle_step);
    slot.send_replace(Some(session.clone()));
    session.apply_events();
    commands::offer_project_packages(&ui, &session).await.unwrap_or_else(|error| ui.events.error(error));
    send_first_prompts(&ui, &session, agent, &start.messages).await.unwrap_or_else(|error| ui.events.error(error));
}

/// `agent` is weak, since a change of session has to release the file of this one.
async fn send_first_prompts(ui: &Ui, session: &Session, agent: Weak<AgentSession>, messages: &[String]) -> Result<()> {
    let Some(agent) = agent.upgrade() else { return Ok(()) };
    let prompts = arguments::prompts(&agent, messages).await?;
    drop(agent);
    for prompt in prompts {
        if let Prompt::Typed(typed) = prompt {
            input::run_or_send(ui, session, typed, Queue::FollowUp).await?;
            session.until(|status| !status.is_running).await;
        }
    }
    Ok(())
}

async fn attach(ui: &Ui, mut served: Served) -> Result<Connection> {
    if served.is_local && served.target.session.is_none() {
        onboarding::ask_for_trust(ui).await?;
    }
    served.target.trust_project = ui.settings.options().trust_project;
    let events = ui.events.clone();
    served.client.attach(served.target.clone(), move |update| events.post(UiEvent::Update(update))).await?;
    Ok(Connection::Served(served))
}

/// Opens a session in this process. Returns `None` if the user chose none.
async fn open_local(ui: &Ui, start: &Start) -> Result<Option<(Connection, Weak<AgentSession>)>> {
    if !ui.settings.options().agent_dir()?.join("settings.json").exists() {
        onboarding::offer_import(ui).await?;
    }
    onboarding::ask_for_trust(ui).await?;
    if start.picks_session {
        let Some(location) = commands::pick_session(ui, None).await? else { return Ok(None) };
        ui.settings.options.borrow_mut().session = SessionChoice::Open(location);
    }
    let (sink, events, is_verbose) = (LocalSink::new(ui.events.clone()), ui.events.clone(), start.is_verbose);
    let dispatcher = Dispatcher::new(sink.clone(), Audience::Terminal);
    // The dispatcher passes the other notices on.
    let notices = Arc::new(move |notice| match notice {
        Notice::Debug(text) if is_verbose => events.info(text),
        _ => {}
    });
    loop {
        // Opening would block this thread, which has to show ssh's prompts.
        let chosen = ui.settings.options();
        let _remote =
            match matches!(chosen.session, SessionChoice::Open(_)) || Mirror::split(&chosen.workspace).is_some() {
                true => tokio::task::spawn_blocking(move || chosen.connect_for_session()).await??,
                false => None,
            };
        let options = dispatcher.configure(Options { notices: notices.clone(), ..ui.settings.options() });
        let missing = match AgentSession::open(options) {
            Err(missing @ (Error::NoModel { .. } | Error::NoKey { .. })) => missing,
            Err(Error::UnknownFolder(unknown)) => {
                let answers = ["No", "Yes, allow it"];
                if ui.dialogs.consent(UnknownFolder::QUESTION, &unknown.explanation(), &answers).await == 0 {
                    return Err(unknown.into());
                }
                ui.settings.options().allow_folder(&unknown)?;
                continue;
            }
            opened => {
                let agent = Arc::new(opened?);
                return Ok(Some((Connection::in_process(dispatcher, sink, agent.clone())?, Arc::downgrade(&agent))));
            }
        };
        if !(onboarding::offer_import(ui).await? || onboarding::set_up_model(ui, &missing).await?) {
            return Err(missing.into());
        }
    }
}
