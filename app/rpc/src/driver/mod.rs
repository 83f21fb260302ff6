//! Carries commands out on the open session.

mod commands;
mod dedup;
mod entries;
mod jobs;
mod listings;
mod models;
mod packages;
mod prompting;
mod publishing;
mod rewind;
mod shell;
mod state;
mod steps;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use pinion::packages::Offer;
use pinion::types::{Event, Message};
use pinion::{AgentSession, Error, ExternalFeed, NextSession, Notice, Result};
use serde_json::Value;
use tokio::sync::{Notify, RwLock, watch};

use crate::answer::{Answer, Switched};
use crate::dialogs::Dialogs;
use crate::{HistoryChange, Input, Record, Refusal};

pub use dedup::KEY_FIELD;
pub use entries::prompt_with_id;

pub(crate) struct Driver {
    pub dialogs: Arc<Dialogs>,
    /// Is notified when a plugin wants the program to end.
    pub quit: Notify,
    session: RefCell<Arc<AgentSession>>,
    /// A change of session takes this lock to write, so it waits for the commands before it, and those after it wait
    /// for it.
    turns: RwLock<()>,
    /// Keeps messages in order while hooks look at them.
    prompt_order: tokio::sync::Mutex<()>,
    flags: Arc<EventFlags>,
    published: RefCell<publishing::Published>,
    seen_keys: dedup::SeenKeys,
    /// How many runs are awaited.
    runs: Cell<usize>,
    shells_begun: Cell<u64>,
    /// The commands that clients run themselves, by their keys.
    feeds: RefCell<HashMap<String, Rc<ExternalFeed>>>,
    /// The package that was last reviewed, and how many have been.
    reviewed: RefCell<Option<Offer>>,
    reviews_begun: Cell<u64>,
    /// A prompt was queued behind something that may not take it, such as a compaction.
    needs_run: Cell<bool>,
    shells_aborted: watch::Sender<()>,
    interrupted: watch::Sender<()>,
    is_ending: watch::Sender<bool>,
}

/// What the session's events have said, from whichever thread.
#[derive(Default)]
struct EventFlags {
    is_compacting: AtomicBool,
    /// The status may have changed.
    stale: Notify,
    prompt_saved: Notify,
}

impl Driver {
    pub fn new(session: Arc<AgentSession>, dialogs: Arc<Dialogs>) -> Self {
        let driver = Self {
            dialogs,
            quit: Notify::new(),
            session: session.into(),
            turns: RwLock::default(),
            prompt_order: Default::default(),
            flags: Arc::default(),
            published: RefCell::default(),
            seen_keys: Default::default(),
            runs: 0.into(),
            shells_begun: 0.into(),
            feeds: RefCell::default(),
            reviewed: RefCell::default(),
            reviews_begun: 0.into(),
            needs_run: false.into(),
            shells_aborted: Default::default(),
            interrupted: Default::default(),
            is_ending: Default::default(),
        };
        driver.subscribe();
        driver
    }

    pub fn session(&self) -> Arc<AgentSession> {
        self.session.borrow().clone()
    }

    fn subscribe(&self) {
        let (session, dialogs, flags) = (self.session(), self.dialogs.clone(), self.flags.clone());
        let compacted = Arc::downgrade(&session);
        session.agent().subscribe(Arc::new(move |events| {
            dialogs.sink.events(events);
            for event in events {
                flags.note(event);
                if let Event::CompactionEnd { result: Some(_), .. } = event
                    && let Some(session) = compacted.upgrade().filter(|_| dialogs.has_screens())
                {
                    let messages = session.messages();
                    dialogs.sink.record(Record::History { change: HistoryChange::Compacted, messages });
                }
            }
        }));
        self.published.take();
        self.publish_history(HistoryChange::Opened);
    }

    pub async fn start(&self) {
        let _turn = self.turns.read().await;
        _ = self.unless_ending(self.session().start()).await;
        self.flags.stale.notify_one();
    }

    /// Goes on in another session.
    pub async fn switch(&self, next: NextSession) -> Result<Switched> {
        // A mistake in the command is no reason to stop the run.
        if let (NextSession::Fork(id), Ok(_)) = (&next, self.turns.try_read()) {
            entries::prompt_with_id(&self.session(), id)?;
        }
        self.stop_work();
        let _turn = self.turns.write().await;
        let session = self.session();
        let text = match &next {
            NextSession::Fork(id) => Some(entries::prompt_with_id(&session, id)?),
            NextSession::Open(target) if session.options().sessions()?.find(target)? == session.location() => {
                return Ok(Switched { cancelled: false, text: None });
            }
            _ => None,
        };
        match self.unless_ending(session.switch(next)).await? {
            Ok(next) => *self.session.borrow_mut() = Arc::new(next),
            Err(Error::Blocked(reason)) => {
                self.dialogs.forward(&Notice::Warning(reason));
                return Ok(Switched { cancelled: true, text: None });
            }
            Err(error) => return Err(error),
        }
        self.subscribe();
        drop(session);
        self.unless_ending(self.session().start()).await?;
        Ok(Switched { cancelled: false, text })
    }

    /// Makes every command end soon.
    pub fn shut_down(&self) {
        self.is_ending.send_replace(true);
        self.dialogs.close();
        self.stop_work();
    }

    fn stop_work(&self) {
        self.needs_run.set(false);
        self.shells_aborted.send_replace(());
        self.session().agent().abort();
    }

    /// Drops `work` at shutdown. It is for work that an abort does not reach, and that needs no clean-up.
    async fn unless_ending<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let mut is_ending = self.is_ending.subscribe();
        tokio::select! {
            biased;
            _ = is_ending.wait_for(|is_ending| *is_ending) => Err(Error::Invalid("pinion is shutting down.".into())),
            done = work => Ok(done),
        }
    }

    pub async fn handle(&self, Input { id, command }: Input) {
        let name = command.name();
        match self.execute(&id, command).await {
            Ok(None) => {}
            Ok(Some(answer)) => self.respond(&id, answer),
            Err(error) => {
                self.publish();
                self.dialogs.sink.record(Record::Response(Refusal::of(name, &error).answering(id)));
            }
        }
        self.run_pending().await;
    }

    /// A client that has its response has also been told what the command changed.
    fn respond(&self, id: &Option<Value>, answer: Answer) {
        self.publish();
        self.dialogs.sink.record(Record::Response(answer.answering(id.clone())));
    }

    fn send_to_screens(&self, record: impl FnOnce() -> Record) {
        if self.dialogs.has_screens() {
            self.dialogs.sink.record(record());
        }
    }
}

impl EventFlags {
    fn note(&self, event: &Event) {
        match event {
            Event::MessageUpdate { .. } | Event::ToolExecutionUpdate { .. } => return,
            Event::CompactionStart { .. } => self.is_compacting.store(true, Ordering::Relaxed),
            Event::CompactionEnd { .. } => self.is_compacting.store(false, Ordering::Relaxed),
            Event::MessageEnd { message } if matches!(**message, Message::User(_)) => {
                self.prompt_saved.notify_waiters()
            }
            _ => {}
        }
        self.stale.notify_one();
    }
}
