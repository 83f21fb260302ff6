//! The open session: it takes commands, and its records change the state.

mod connection;
mod earlier;
mod plugin_dialogs;
mod plugin_display;
mod plugin_editor;
mod records;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::{Rc, Weak};
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use pinion::types::{Model, ThinkingLevel, one_line};
use pinion_rpc::answer::{Answer, JobInfo};
use pinion_rpc::{Cause, Command, Offers, Refusal, Status, Step};
use pinion_widgets::{Document, Role};
use tokio::sync::{Mutex, MutexGuard, watch};

use crate::state::{Panel, Ui};

pub use connection::{Connection, LocalSink, Served};

/// Carries out a plugin's step, and answers the request with this id. It comes from above, since a step can run
/// commands.
pub type StepHandler = fn(session: &Session, id: String, plugin: String, Step);

/// Prompts and commands take turns, so that they count in the order typed.
pub type Turn<'a> = MutexGuard<'a, ()>;

pub struct Session {
    pub connection: Connection,
    /// Whether this user has queued a message or stopped the run, so that the queue is theirs to take back.
    pub owns_queue: Cell<bool>,
    /// The models that `/scoped-models` chose for this run.
    pub scope: RefCell<Option<Vec<ScopedModel>>>,
    ui: Rc<Ui>,
    this: Weak<Self>,
    status: watch::Sender<Arc<Status>>,
    offers: RefCell<Arc<Offers>>,
    turn: Mutex<()>,
    /// When the conversation is next shown anew, the notes from this item on stay.
    kept_notes: Cell<Option<usize>>,
    /// Plugins' open dialogs and surfaces by id, each with a surface's lines. Removing one closes it.
    open_requests: RefCell<HashMap<String, watch::Sender<Vec<String>>>>,
    on_step: StepHandler,
}

/// Ends a task whose dialog the user has cancelled. It is not reported.
#[derive(Debug, thiserror::Error)]
#[error("The user cancelled it.")]
struct Cancelled;

/// A model, and the thinking level that goes with it.
pub type ScopedModel = (Model, Option<ThinkingLevel>);

/// Awaits a command and unpacks its answer. It returns from the function if the command fails.
macro_rules! answer {
    ($asking:expr, $pattern:pat => $parts:expr) => {
        match $asking.await? {
            $pattern => $parts,
            _ => anyhow::bail!("Unexpected response from the session."),
        }
    };
}
pub(crate) use answer;

impl Session {
    pub fn new(ui: Rc<Ui>, connection: Connection, on_step: StepHandler) -> Rc<Self> {
        Rc::new_cyclic(|this| Self {
            connection,
            owns_queue: false.into(),
            scope: None.into(),
            ui,
            this: this.clone(),
            status: Default::default(),
            offers: RefCell::default(),
            turn: Mutex::new(()),
            kept_notes: Some(0).into(),
            open_requests: RefCell::default(),
            on_step,
        })
    }

    pub fn status(&self) -> Arc<Status> {
        self.status.borrow().clone()
    }

    pub fn offers(&self) -> Arc<Offers> {
        self.offers.borrow().clone()
    }

    pub fn is_served(&self) -> bool {
        matches!(self.connection, Connection::Served(_))
    }

    /// Returns whether the session has the same files as this process.
    pub fn is_local(&self) -> bool {
        !matches!(self.connection, Connection::Served(Served { is_local: false, .. }))
    }

    /// Returns whether the session's tools have the same files as this process.
    pub fn has_tools_here(&self) -> bool {
        self.is_local() && self.status().remote.is_none()
    }

    /// The folder that the tools work in, by the path that it has for them.
    pub fn tools_folder(&self) -> String {
        let status = self.status();
        status.remote.as_ref().map_or(&status.workspace, |remote| &remote.workspace).clone()
    }

    /// Guards what reads or changes the files in the agent directory.
    pub fn ensure_local(&self, what: &str) -> Result<()> {
        ensure!(self.is_local(), "{what} only works on the server's machine. Attach there: ssh -t HOST pinion attach");
        Ok(())
    }

    /// Starts a task on this thread. Its error goes to the transcript.
    pub fn spawn(&self, task: impl AsyncFnOnce(&Ui, &Self) -> Result<()> + 'static) {
        let Some(session) = self.this.upgrade() else { return };
        tokio::task::spawn_local(async move {
            task(&session.ui, &session)
                .await
                .or_else(|error| error.downcast().map(|Cancelled| ()))
                .unwrap_or_else(|error| session.ui.events.error(error));
            session.ui.events.request_frame();
        });
    }

    /// Waits for the commands before this one. Returns `None` if Esc comes first.
    pub async fn take_turn(&self) -> Option<Turn<'_>> {
        self.ui.activity.unless_interrupted("Waiting for the last command", self.turn.lock()).await
    }

    /// Sends a command at once. By the time its answer comes, all that it has changed is in the state.
    pub fn command(&self, command: Command) -> impl Future<Output = Result<Answer, Refusal>> + use<> {
        let (this, answer) = (self.this.clone(), self.connection.send(command));
        async move {
            let answer = answer.await;
            this.upgrade().inspect(|session| session.apply_events());
            answer
        }
    }

    /// Sends a command whose outcome does not matter.
    pub fn notify(&self, command: Command) {
        drop(self.connection.send(command));
    }

    /// Sends a command, and shows `label` until it is answered.
    pub async fn work(&self, label: impl Into<String>, command: Command) -> Result<Answer, Refusal> {
        self.ui.activity.during(label, self.command(command)).await
    }

    /// Brings the status up to date.
    pub async fn refresh(&self) -> Result<Answer, Refusal> {
        self.command(Command::Refresh { await_start: None }).await
    }

    pub fn send_size(&self) {
        let (columns, rows) = *self.ui.screen.size.borrow();
        self.notify(Command::SetTerminalSize { columns: columns.into(), rows: rows.into() });
    }

    /// Stops all that the user may be waiting for.
    pub fn interrupt(&self) -> impl Future + use<> {
        self.ui.activity.interrupted.notify_waiters();
        self.command(Command::Interrupt)
    }

    /// Returns once the status is as wanted.
    pub async fn until(&self, is_wanted: impl Fn(&Status) -> bool) {
        _ = self.status.subscribe().wait_for(|status| is_wanted(status)).await;
    }

    /// Sends a command that shows the conversation anew. The notes that come meanwhile stay.
    pub async fn navigate(&self, label: &str, command: Command) -> Result<Answer, Refusal> {
        self.apply_events();
        self.kept_notes.set(Some(self.ui.conversation.get().transcript.items()));
        let answer = self.work(label, command).await;
        self.kept_notes.set(None);
        answer
    }

    pub async fn jobs(&self) -> Result<Vec<JobInfo>> {
        Ok(answer!(self.command(Command::GetJobs), Answer::GetJobs { jobs } => jobs))
    }

    /// Asks before a change of session ends the jobs. A served session keeps its jobs.
    async fn confirm_stopping_jobs(&self) -> Result<()> {
        let jobs = if self.is_served() { Vec::new() } else { self.jobs().await? };
        let running = jobs.iter().filter(|job| job.is_running);
        let listed: String = running.map(|job| format!("\n  {}", one_line(&job.command, 100))).collect();
        let panel =
            Panel::new("Stop the background jobs?").saying(Role::Text, format!("Leaving this session stops:{listed}"));
        let panel = panel.listing(&["Stop them and continue", "Stay in this session"]);
        ensure!(listed.is_empty() || self.ui.dialogs.choose(panel).await == Some(0), Cancelled);
        Ok(())
    }

    /// Sends a command that leaves the session. Returns the prompt that a fork begins before.
    pub async fn switch(&self, command: Command) -> Result<Option<String>> {
        use Answer::{Clone, Fork, ImportSession, NewSession, SwitchSession};
        self.confirm_stopping_jobs().await?;
        match self.navigate("Opening the session", command).await? {
            NewSession(it) | SwitchSession(it) | Fork(it) | Clone(it) | ImportSession(it) if !it.cancelled => {
                Ok(it.text)
            }
            _ => bail!("The session was not switched."),
        }
    }

    /// Ends work that held the agent. If it failed, what was typed meanwhile goes back to the editor.
    pub fn after_holding(&self, done: Result<Answer, Refusal>) -> Result<()> {
        unless_aborted(done.map(drop).inspect_err(|_| self.take_back_own_queue()))
    }

    /// Leaves what another client has queued for that one to take.
    fn take_back_own_queue(&self) {
        if (self.owns_queue.take() || !self.is_served()) && !self.status().is_busy {
            self.take_back_queue();
        }
    }

    /// Moves the queued messages into the editor.
    pub fn take_back_queue(&self) {
        let clearing = self.command(Command::ClearQueue);
        self.spawn(async |ui, _| {
            let texts = answer!(clearing, Answer::ClearQueue { steering, follow_up } => [steering, follow_up].concat());
            ui.composer.edit().put_back(&texts.join("\n\n"));
            Ok(())
        });
    }
}

/// Drops the error of an abort, since the user knows that they have stopped the work.
pub fn unless_aborted(done: Result<(), Refusal>) -> Result<()> {
    done.or_else(|refusal| if refusal.cause == Some(Cause::Aborted) { Ok(()) } else { Err(refusal.into()) })
}
