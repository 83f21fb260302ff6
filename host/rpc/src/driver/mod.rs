//! Carries commands out on the open session.

mod commands;
mod entries;
mod listings;
mod models;
mod prompting;
mod rewind;
mod shell;
mod state;
mod switching;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use pinion::types::Event;
use pinion::{AgentSession, Error, Options, Result};
use tokio::sync::{RwLock, watch};

use crate::dialogs::Dialogs;
use crate::{Input, Record, Sink};

pub(crate) struct Driver {
    pub dialogs: Arc<Dialogs>,
    sink: Arc<dyn Sink>,
    session: Mutex<Arc<AgentSession>>,
    /// A change of session writes, so it waits for the commands before it, and those after it wait for it.
    turns: RwLock<()>,
    /// Keeps messages in order while hooks look at them.
    intake: tokio::sync::Mutex<()>,
    is_compacting: Arc<AtomicBool>,
    /// A prompt was queued behind something that may not take it, such as a compaction.
    owes_run: AtomicBool,
    shells_aborted: watch::Sender<()>,
    is_ending: watch::Sender<bool>,
}

impl Driver {
    pub fn open(options: Options, sink: Arc<dyn Sink>) -> Result<Self> {
        let dialogs = Arc::new(Dialogs::new(sink.clone()));
        let (elsewhere, to_client) = (options.notices.clone(), dialogs.clone());
        let notices = Arc::new(move |notice| {
            to_client.pass_on(&notice);
            elsewhere(notice);
        });
        let session = AgentSession::open(Options { ui: Some(dialogs.clone()), notices, ..options })?;
        let driver = Self {
            dialogs,
            sink,
            session: Mutex::new(Arc::new(session)),
            turns: RwLock::default(),
            intake: Default::default(),
            is_compacting: Arc::default(),
            owes_run: false.into(),
            shells_aborted: Default::default(),
            is_ending: Default::default(),
        };
        driver.listen();
        Ok(driver)
    }

    pub fn session(&self) -> Arc<AgentSession> {
        self.session.lock().unwrap().clone()
    }

    fn listen(&self) {
        let (sink, is_compacting) = (self.sink.clone(), self.is_compacting.clone());
        self.session().agent().subscribe(Arc::new(move |events| {
            for event in events {
                if let Event::CompactionStart { .. } | Event::CompactionEnd { .. } = event {
                    is_compacting.store(matches!(event, Event::CompactionStart { .. }), Ordering::Relaxed);
                }
            }
            sink.events(events);
        }));
    }

    pub async fn start(&self) {
        let _turn = self.turns.read().await;
        _ = self.unless_ending(self.session().start()).await;
    }

    /// Makes every command end soon.
    pub fn shut_down(&self) {
        self.is_ending.send_replace(true);
        self.dialogs.close();
        self.stop_work();
    }

    fn stop_work(&self) {
        self.owes_run.store(false, Ordering::Relaxed);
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

    pub async fn handle(&self, name: String, Input { id, command }: Input) {
        match self.carry_out(&id, command).await {
            Ok(None) => {}
            Ok(Some(answer)) => self.sink.record(Record::success(id, answer)),
            Err(error) => self.sink.record(Record::failure(id, &name, error.to_string())),
        }
        self.run_what_waits().await;
    }
}
