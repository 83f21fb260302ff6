//! One loaded session. It has a thread of its own, so that neither a panic nor a slow disk reaches the others.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};
use std::time::Instant;

use pinion::types::{Event, Message, text_of};
use pinion::{AgentSession, Notice, NoticeSink};
use pinion_rpc::{Audience, Command, Ending, Front, Input, Record, Refusal, Response, Sink};
use serde_json::Value;
use tokio::sync::{mpsc, watch};

use super::journal::{Journal, Unread};
use super::marks::Mark;
use crate::error::Doing;
use crate::protocol::{Position, State, Summary};
use crate::{Result, Target};

const WAITING_COMMANDS: usize = 64;
/// As much as a main thread has.
const STACK_BYTES: usize = 8 << 20;
const TITLE_CHARS: usize = 200;

type Respond = Box<dyn FnOnce(Response) + Send>;

/// A command that is owed a response.
struct Ticket {
    name: &'static str,
    id: Option<Value>,
    respond: Respond,
}

pub(super) struct Room {
    inputs: mpsc::Sender<Input>,
    journal: Mutex<Journal>,
    /// Changes with the journal, and at the end.
    changed: watch::Sender<()>,
    /// `None` once no response can come any more.
    tickets: Mutex<Option<HashMap<u64, Ticket>>>,
    count: AtomicU64,
    session: OnceLock<(Weak<AgentSession>, Mark)>,
    title: OnceLock<String>,
    pub last_used: Mutex<Instant>,
    pub ending: watch::Sender<Option<Ending>>,
    /// Why it is no longer loaded.
    pub end: watch::Sender<Option<String>>,
    log: NoticeSink,
}

/// A client's place in a room, which it gives up by dropping this.
pub(super) struct Seat {
    pub room: Arc<Room>,
    pub changed: watch::Receiver<()>,
    number: u64,
}

impl Room {
    /// Returns once the session is open and its first snapshot is whole. `open` gets the front to equip it with.
    pub async fn open(
        home: &Path,
        log: NoticeSink,
        open: impl FnOnce(&Front) -> pinion::Result<AgentSession> + Send + 'static,
    ) -> Result<Arc<Self>> {
        let (inputs, mut commands) = mpsc::channel(WAITING_COMMANDS);
        let room = Arc::new(Self {
            inputs,
            journal: Mutex::new(Journal::new()),
            changed: Default::default(),
            tickets: Mutex::new(Some(HashMap::new())),
            count: 0.into(),
            session: OnceLock::new(),
            title: OnceLock::new(),
            last_used: Mutex::new(Instant::now()),
            ending: Default::default(),
            end: Default::default(),
            log,
        });
        let front = Front::new(room.clone(), Audience::Attached);
        let opened = tokio::task::spawn_blocking(move || (open(&front), front)).await;
        let (session, front) = opened.doing("The session cannot be opened")?;
        let session = Arc::new(session?);
        let target = Target {
            session: Some(session.location()),
            trust_project: session.options().trust_project,
            ..Target::latest_in(session.workspace())
        };
        _ = room.session.set((Arc::downgrade(&session), Mark::new(home, target, session.options().budget)));

        let (own, runtime, (ready, readied)) =
            (room.clone(), tokio::runtime::Handle::current(), tokio::sync::oneshot::channel());
        let serve = move || {
            let (input, mut ending) = (
                futures::stream::poll_fn(|context| commands.poll_recv(context).map(|next| next.map(Ok))),
                own.ending.subscribe(),
            );
            // The front has published the session by the time it first looks at this.
            let stop = async move {
                _ = ready.send(());
                ending.wait_for(Option::is_some).await.ok().and_then(|ending| *ending).unwrap_or(Ending::Abort)
            };
            let served = catch_unwind(AssertUnwindSafe(|| runtime.block_on(front.drive(session, input, stop))));
            own.finish(match served {
                Ok(closed) => closed.err().map(|error| error.to_string()),
                Err(_) => {
                    Some("pinion has failed in this session. All that was saved is intact: attach to it again.".into())
                }
            });
        };
        let thread = std::thread::Builder::new().name("session".into()).stack_size(STACK_BYTES);
        thread.spawn(serve).doing("The session gets no thread")?;
        readied.await.doing("The session failed as it began")?;
        Ok(room)
    }

    fn finish(&self, failure: Option<String>) {
        let ending = self.ending.send_replace(Some(Ending::Abort));
        if let Some((_, mark)) = self.session.get().filter(|_| ending != Some(Ending::Suspend)) {
            mark.clear();
        }
        {
            let mut journal = self.journal();
            let last = Some(journal.picture.state()).filter(|state| !matches!(state, State::Running | State::Asking));
            journal.picture.last_run = Some(failure.as_ref().map_or(last.unwrap_or(State::Stopped), |_| State::Failed));
        }
        failure.iter().for_each(|failure| (self.log)(Notice::Warning(format!("{}: {failure}", self.summary().id))));
        let reason = failure.unwrap_or_else(|| "The session was stopped.".into());
        let owed = self.tickets.lock().unwrap_or_else(PoisonError::into_inner).take().unwrap_or_default();
        owed.into_values().for_each(|Ticket { name, id, respond }| respond(Refusal::new(name, &reason).answering(id)));
        self.end.send_replace(Some(reason));
        self.changed.send_replace(());
    }

    /// A panic of the session must not spread through the lock.
    pub fn journal(&self) -> MutexGuard<'_, Journal> {
        self.journal.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn session(&self) -> Option<Arc<AgentSession>> {
        self.session.get()?.0.upgrade()
    }

    pub async fn ended(&self) {
        _ = self.end.subscribe().wait_for(Option::is_some).await;
    }

    pub fn seat(self: &Arc<Self>, resume: Option<Position>) -> Seat {
        let number = self.count.fetch_add(1, Ordering::Relaxed);
        self.journal().add_reader(number, resume);
        Seat { room: self.clone(), changed: self.changed.subscribe(), number }
    }

    /// Clients choose their ids freely, so the session is given a ticket's number in its place.
    pub async fn submit(&self, Input { mut id, command }: Input, respond: Respond) {
        if !matches!(command, Command::ExtensionUiResponse(_)) {
            let (number, name) = (self.count.fetch_add(1, Ordering::Relaxed), command.name());
            let ticket = Ticket { name, id: id.replace(number.into()), respond };
            match &mut *self.tickets.lock().unwrap_or_else(PoisonError::into_inner) {
                Some(tickets) => _ = tickets.insert(number, ticket),
                None => {
                    return (ticket.respond)(
                        Refusal::new(name, "The session is not loaded. Attach to it again.").answering(ticket.id),
                    );
                }
            }
        }
        // If the session has ended, its tickets are answered for it.
        _ = self.inputs.send(Input { id, command }).await;
    }

    /// Whether nothing would be lost or noticed if it were unloaded.
    pub fn is_idle(&self) -> bool {
        let journal = self.journal();
        let is_active = matches!(journal.picture.state(), State::Running | State::Asking);
        !is_active && journal.readers() == 0 && journal.picture.status.running_jobs == 0
    }

    pub fn summary(&self) -> Summary {
        let (journal, is_loaded) = (self.journal(), self.end.borrow().is_none());
        let (picture, status) = (&journal.picture, &journal.picture.status);
        Summary {
            id: status.session_id.clone(),
            location: status.location.clone(),
            workspace: status.workspace.clone(),
            title: status.name.as_ref().or(self.title.get()).cloned().unwrap_or_default(),
            model: status.model.reference(),
            state: picture.last_run.filter(|_| !is_loaded).unwrap_or(picture.state()),
            is_loaded,
            clients: journal.readers(),
            cost: status.cost,
        }
    }

    fn write(&self, change: impl FnOnce(&mut Journal)) {
        let mut journal = self.journal();
        change(&mut journal);
        if self.title.get().is_none() {
            let prompt = journal.picture.messages.iter().find_map(|message| match &**message {
                Message::User(user) if !user.is_from_host() => Some(text_of(&user.content.0)),
                _ => None,
            });
            prompt.into_iter().for_each(|prompt| _ = self.title.set(prompt.chars().take(TITLE_CHARS).collect()));
        }
        drop(journal);
        self.changed.send_replace(());
    }

    /// It is marked before any client hears of the run.
    fn note_running(&self, is_running: bool) {
        let has_changed = self.journal().picture.status.is_running != is_running;
        let Some((_, mark)) = self.session.get().filter(|_| has_changed) else { return };
        *self.last_used.lock().unwrap() = Instant::now();
        if !is_running {
            mark.clear();
        } else if let Err(cause) = mark.set() {
            (self.log)(Notice::Warning(format!("A restart would not pick this run up: {cause}.")));
        }
    }

    fn with_ticket<T>(
        &self,
        id: &Option<Value>,
        use_it: impl FnOnce(&mut HashMap<u64, Ticket>, u64) -> Option<T>,
    ) -> Option<T> {
        use_it(self.tickets.lock().unwrap_or_else(PoisonError::into_inner).as_mut()?, id.as_ref()?.as_u64()?)
    }
}

impl Sink for Room {
    fn has_clients(&self) -> bool {
        self.journal().readers() > 0
    }

    fn events(&self, events: &[Event]) {
        self.write(|journal| {
            journal.add(events);
            events.iter().for_each(|event| journal.picture.hear(event));
        });
    }

    fn record(&self, mut record: Record) {
        match &mut record {
            Record::Status(status) => self.note_running(status.is_running),
            Record::BashExecutionUpdate { id, .. } => {
                *id = self.with_ticket(id, |all, number| all.get(&number)?.id.clone())
            }
            _ => {}
        }
        let Record::Response(mut response) = record else {
            return self.write(|journal| {
                journal.add(std::slice::from_ref(&record));
                journal.picture.take_in(record, journal.readers() > 0);
            });
        };
        if let Some(Ticket { id, respond, .. }) = self.with_ticket(&response.id, |all, number| all.remove(&number)) {
            response.id = id;
            respond(response);
        }
    }
}

impl Seat {
    /// The number of the last change so far.
    pub fn end(&self) -> u64 {
        self.room.journal().position.seq
    }

    pub fn take(&self, end: u64) -> Option<Unread> {
        self.room.journal().take(self.number, end)
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        *self.room.last_used.lock().unwrap() = Instant::now();
        self.room.journal().remove_reader(self.number);
    }
}
