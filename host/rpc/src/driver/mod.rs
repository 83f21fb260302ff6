//! Carries commands out on the open session.

mod commands;
mod entries;
mod git_branch;
mod listings;
mod models;
mod paths;
mod prompting;
mod publishing;
mod receipts;
mod rewind;
mod shell;
mod state;
mod switching;

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub use entries::prompt_with_id;
use pinion::types::{Event, Message};
use pinion::{AgentSession, Error, Result};
use serde_json::Value;
use tokio::sync::{Notify, RwLock, watch};

use crate::answer::Answer;
use crate::dialogs::Dialogs;
use crate::{HistoryChange, Input, Record, Refusal};

pub(crate) struct Driver {
    pub dialogs: Arc<Dialogs>,
    session: RefCell<Arc<AgentSession>>,
    /// A change of session writes, so it waits for the commands before it, and those after it wait for it.
    turns: RwLock<()>,
    /// Keeps messages in order while hooks look at them.
    intake: tokio::sync::Mutex<()>,
    heard: Arc<Heard>,
    published: RefCell<publishing::Published>,
    receipts: receipts::Receipts,
    /// How many runs are awaited.
    runs: Cell<usize>,
    shells_begun: Cell<u64>,
    /// A prompt was queued behind something that may not take it, such as a compaction.
    owes_run: Cell<bool>,
    shells_aborted: watch::Sender<()>,
    interrupted: watch::Sender<()>,
    is_ending: watch::Sender<bool>,
}

/// What the session's events have said, from whichever thread.
#[derive(Default)]
struct Heard {
    is_compacting: AtomicBool,
    /// The status may have changed.
    stale: Notify,
    prompt_saved: Notify,
}

impl Driver {
    pub fn new(session: Arc<AgentSession>, dialogs: Arc<Dialogs>) -> Self {
        let driver = Self {
            dialogs,
            session: session.into(),
            turns: RwLock::default(),
            intake: Default::default(),
            heard: Arc::default(),
            published: RefCell::default(),
            receipts: Default::default(),
            runs: 0.into(),
            shells_begun: 0.into(),
            owes_run: false.into(),
            shells_aborted: Default::default(),
            interrupted: Default::default(),
            is_ending: Default::default(),
        };
        driver.adopt();
        driver
    }

    pub fn session(&self) -> Arc<AgentSession> {
        self.session.borrow().clone()
    }

    fn adopt(&self) {
        let (session, dialogs, heard) = (self.session(), self.dialogs.clone(), self.heard.clone());
        let compacted = Arc::downgrade(&session);
        session.agent().subscribe(Arc::new(move |events| {
            dialogs.sink.events(events);
            for event in events {
                heard.note(event);
                if let Event::CompactionEnd { result: Some(_), .. } = event
                    && let Some(session) = compacted.upgrade().filter(|_| dialogs.has_screens())
                {
                    dialogs
                        .sink
                        .record(Record::History { change: HistoryChange::Compacted, messages: session.messages() });
                }
            }
        }));
        self.published.take();
        self.publish_history(HistoryChange::Opened);
    }

    pub async fn start(&self) {
        let _turn = self.turns.read().await;
        _ = self.unless_ending(self.session().start()).await;
        self.heard.stale.notify_one();
    }

    /// Makes every command end soon.
    pub fn shut_down(&self) {
        self.is_ending.send_replace(true);
        self.dialogs.close();
        self.stop_work();
    }

    fn stop_work(&self) {
        self.owes_run.set(false);
        self.shells_aborted.send_replace(());
        self.session().agent().abort();
    }

    /// For work that an abort does not reach, and that has nothing to put in order.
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
        match self.carry_out(&id, command).await {
            Ok(None) => {}
            Ok(Some(answer)) => self.respond(&id, answer),
            Err(error) => {
                self.publish();
                self.dialogs.sink.record(Record::Response(Refusal::of(name, &error).answering(id)));
            }
        }
        self.run_what_waits().await;
    }

    /// A client that has its response has also been told what the command changed.
    fn respond(&self, id: &Option<Value>, answer: Answer) {
        self.publish();
        self.dialogs.sink.record(Record::Response(answer.answering(id.clone())));
    }

    fn tell_screens(&self, record: impl FnOnce() -> Record) {
        if self.dialogs.has_screens() {
            self.dialogs.sink.record(record());
        }
    }
}

impl Heard {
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
