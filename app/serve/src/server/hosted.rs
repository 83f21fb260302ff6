//! One loaded session. It has a thread of its own, so that neither a panic nor a slow disk reaches the others.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};
use std::time::{Instant, SystemTime};

use pinion::types::{Event, Message, text_of};
use pinion::{AgentSession, Notice, NoticeSink};
use pinion_rpc::{Audience, Command, Dispatcher, Ending, Input, Record, Refusal, Response, Sink};
use serde_json::Value;
use tokio::sync::{mpsc, watch};

use super::journal::Journal;
use super::run_file::RunFile;
use super::saved::unix_ms;
use super::subscription::Subscription;
use crate::error::IoContext;
use crate::protocol::{Position, State, Summary};
use crate::{Result, Target};

pub const NOT_LOADED: &str = "The session is not loaded. Attach to it again.";
const WAITING_COMMANDS: usize = 64;
/// The session's thread gets as much stack as a main thread has.
const STACK_BYTES: usize = 8 << 20;
pub const TITLE_CHARS: usize = 200;

pub type Respond = Box<dyn FnOnce(Response) + Send>;

/// A command that is owed a response.
struct PendingCommand {
    name: &'static str,
    id: Option<Value>,
    respond: Respond,
}

pub struct HostedSession {
    inputs: mpsc::Sender<Input>,
    journal: Mutex<Journal>,
    /// Signals each change of the journal, and the session's end.
    changed: watch::Sender<()>,
    /// The commands that await a response, by number. It is `None` once no response can come any more.
    pending: Mutex<Option<HashMap<u64, PendingCommand>>>,
    count: AtomicU64,
    session: OnceLock<(Weak<AgentSession>, RunFile)>,
    title: OnceLock<String>,
    pub last_used: Mutex<Instant>,
    pub ending: watch::Sender<Option<Ending>>,
    /// Why the session is no longer loaded.
    pub end: watch::Sender<Option<String>>,
    /// When a run last began or ended, in milliseconds since 1970.
    modified: AtomicU64,
    listeners: Listeners,
}

/// Whom a session tells about itself, besides its clients.
#[derive(Clone)]
pub struct Listeners {
    pub log: NoticeSink,
    /// Signals that a summary may have changed.
    pub list: watch::Sender<()>,
}

impl HostedSession {
    /// The caller carries the commands out, gives the session its records, and calls `finish` at the end.
    pub fn new(listeners: Listeners) -> (Arc<Self>, mpsc::Receiver<Input>) {
        let (inputs, commands) = mpsc::channel(WAITING_COMMANDS);
        let hosted = Arc::new(Self {
            inputs,
            journal: Mutex::new(Journal::new()),
            changed: Default::default(),
            pending: Mutex::new(Some(HashMap::new())),
            count: 0.into(),
            session: OnceLock::new(),
            title: OnceLock::new(),
            last_used: Mutex::new(Instant::now()),
            ending: Default::default(),
            end: Default::default(),
            modified: 0.into(),
            listeners,
        });
        (hosted, commands)
    }

    /// Returns once the session is open and its first snapshot is whole. `open` has to use the dispatcher's options.
    pub async fn open(
        directory: &Path,
        listeners: Listeners,
        open: impl FnOnce(&Dispatcher) -> pinion::Result<AgentSession> + Send + 'static,
    ) -> Result<Arc<Self>> {
        let (hosted, mut commands) = Self::new(listeners);
        let dispatcher = Dispatcher::new(hosted.clone(), Audience::Attached);
        let opened = tokio::task::spawn_blocking(move || (open(&dispatcher), dispatcher)).await;
        let (session, dispatcher) = opened.context("Cannot open the session")?;
        let session = Arc::new(session?);
        let target = Target {
            session: Some(session.location()),
            trust_project: session.options().trust_project,
            ..Target::latest_in(session.workspace())
        };
        let saved = session.with_tree(|tree, _| tree.nodes().next_back().map(|last| tree.entry(last)).transpose());
        hosted.touch(saved.ok().flatten().flatten().map(|last| last.unix_ms()));
        _ = hosted.session.set((Arc::downgrade(&session), RunFile::new(directory, target, session.options().budget)));

        let (own, runtime, (ready, readied)) =
            (hosted.clone(), tokio::runtime::Handle::current(), tokio::sync::oneshot::channel());
        let serve = move || {
            let input = futures::stream::poll_fn(|context| commands.poll_recv(context).map(|next| next.map(Ok)));
            let mut ending = own.ending.subscribe();
            // The dispatcher has published the session by the time it first looks at this.
            let stop = async move {
                _ = ready.send(());
                ending.wait_for(Option::is_some).await.ok().and_then(|ending| *ending).unwrap_or(Ending::Abort)
            };
            let served = catch_unwind(AssertUnwindSafe(|| runtime.block_on(dispatcher.drive(session, input, stop))));
            own.finish(match served {
                Ok(closed) => closed.err().map(|error| error.to_string()),
                Err(_) => Some("pinion crashed in this session. Saved data is intact: attach to it again.".into()),
            });
        };
        let thread = std::thread::Builder::new().name("session".into()).stack_size(STACK_BYTES);
        thread.spawn(serve).context("Cannot start a thread for the session")?;
        readied.await.context("The session failed to start")?;
        Ok(hosted)
    }

    pub fn finish(&self, failure: Option<String>) {
        let ending = self.ending.send_replace(Some(Ending::Abort));
        if let Some((_, run_file)) = self.session.get().filter(|_| ending != Some(Ending::Suspend)) {
            run_file.clear();
        }
        {
            let mut journal = self.journal();
            let last = Some(journal.replica.state()).filter(|state| !matches!(state, State::Running | State::Asking));
            journal.replica.last_run = Some(failure.as_ref().map_or(last.unwrap_or(State::Stopped), |_| State::Failed));
        }
        failure
            .iter()
            .for_each(|failure| (self.listeners.log)(Notice::Warning(format!("{}: {failure}", self.summary().id))));
        let reason = failure.unwrap_or_else(|| "The session was stopped.".into());
        let unanswered = self.pending().take().unwrap_or_default();
        for PendingCommand { name, id, respond } in unanswered.into_values() {
            respond(Refusal::new(name, &reason).answering(id));
        }
        self.end.send_replace(Some(reason));
        self.changed.send_replace(());
        self.listeners.list.send_replace(());
    }

    /// A panic of the session must not spread through the lock.
    pub fn journal(&self) -> MutexGuard<'_, Journal> {
        self.journal.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn pending(&self) -> MutexGuard<'_, Option<HashMap<u64, PendingCommand>>> {
        self.pending.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn session(&self) -> Option<Arc<AgentSession>> {
        self.session.get()?.0.upgrade()
    }

    /// Returns whether the session runs in a terminal, and only its records come here.
    pub fn is_shared(&self) -> bool {
        self.session.get().is_none()
    }

    pub fn is_loaded(&self) -> bool {
        self.end.borrow().is_none()
    }

    pub async fn ended(&self) {
        _ = self.end.subscribe().wait_for(Option::is_some).await;
    }

    pub fn subscribe(self: &Arc<Self>, resume: Option<Position>) -> Subscription {
        let number = self.count.fetch_add(1, Ordering::Relaxed);
        self.journal().add_reader(number, resume);
        Subscription::new(self.clone(), self.changed.subscribe(), number)
    }

    /// Passes a command on. Clients choose their ids freely, so the session is given a number in place of the id.
    pub async fn submit(&self, Input { mut id, command }: Input, respond: Respond) {
        if !matches!(command, Command::ExtensionUiResponse(_)) {
            let (number, name) = (self.count.fetch_add(1, Ordering::Relaxed), command.name());
            let entry = PendingCommand { name, id: id.replace(number.into()), respond };
            match &mut *self.pending() {
                Some(pending) => _ = pending.insert(number, entry),
                None => return (entry.respond)(Refusal::new(name, NOT_LOADED).answering(entry.id)),
            }
        }
        // If the session has ended, `finish` has answered its pending commands.
        _ = self.inputs.send(Input { id, command }).await;
    }

    /// Returns whether the session could be unloaded with nothing lost or noticed.
    pub fn is_idle(&self) -> bool {
        let journal = self.journal();
        let is_active = matches!(journal.replica.state(), State::Running | State::Asking);
        !is_active && !self.is_shared() && journal.readers() == 0 && journal.replica.status.running_jobs == 0
    }

    pub fn summary(&self) -> Summary {
        let (journal, is_loaded) = (self.journal(), self.is_loaded());
        let (replica, status) = (&journal.replica, &journal.replica.status);
        Summary {
            id: status.session_id.clone(),
            location: status.location.clone(),
            workspace: status.workspace.clone(),
            title: status.name.as_ref().or(self.title.get()).cloned().unwrap_or_default(),
            model: status.model.reference(),
            state: replica.last_run.filter(|_| !is_loaded).unwrap_or(replica.state()),
            is_loaded,
            clients: journal.readers(),
            cost: status.cost,
            modified: self.modified.load(Ordering::Relaxed),
        }
    }

    fn write(&self, change: impl FnOnce(&mut Journal)) {
        let mut journal = self.journal();
        change(&mut journal);
        if self.title.get().is_none() {
            let prompt = journal.replica.messages.iter().find_map(|message| match &**message {
                Message::User(user) if !user.is_from_host() => Some(text_of(&user.content.0)),
                _ => None,
            });
            if let Some(prompt) = prompt {
                _ = self.title.set(prompt.chars().take(TITLE_CHARS).collect());
                self.listeners.list.send_replace(());
            }
        }
        drop(journal);
        self.changed.send_replace(());
    }

    /// Sets when the session was last worked in, by default to now.
    pub fn touch(&self, time: Option<u64>) {
        self.modified.store(time.unwrap_or_else(|| unix_ms(SystemTime::now())), Ordering::Relaxed);
    }

    /// Writes or removes the run file, before any client learns of the run.
    fn note_running(&self, is_running: bool) {
        if self.journal().replica.status.is_running == is_running {
            return;
        }
        *self.last_used.lock().unwrap() = Instant::now();
        self.touch(None);
        let Some((_, run_file)) = self.session.get() else { return };
        if !is_running {
            run_file.clear();
        } else if let Err(cause) = run_file.set() {
            (self.listeners.log)(Notice::Warning(format!("This run will not resume after a restart: {cause}.")));
        }
    }
}

impl Sink for HostedSession {
    fn has_clients(&self) -> bool {
        self.journal().readers() > 0
    }

    fn events(&self, events: &[Event]) {
        self.write(|journal| {
            journal.add(events);
            events.iter().for_each(|event| journal.replica.handle(event));
        });
    }

    fn record(&self, mut record: Record) {
        match &mut record {
            Record::Status(status) => self.note_running(status.is_running),
            Record::BashExecutionUpdate { id, .. } => {
                let own_id = |number| self.pending().as_ref()?.get(&number)?.id.clone();
                *id = id.as_ref().and_then(Value::as_u64).and_then(own_id);
            }
            _ => {}
        }
        let Record::Response(mut response) = record else {
            self.write(|journal| {
                journal.add(std::slice::from_ref(&record));
                journal.replica.apply(record, journal.readers() > 0);
            });
            return self.listeners.list.send_replace(());
        };
        let number = response.id.as_ref().and_then(Value::as_u64);
        if let Some(PendingCommand { id, respond, .. }) = number.and_then(|it| self.pending().as_mut()?.remove(&it)) {
            response.id = id;
            respond(response);
        }
    }
}
