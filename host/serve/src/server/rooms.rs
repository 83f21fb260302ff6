//! Which sessions are loaded: finding, loading and unloading them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use pinion::{AgentSession, Budget, Engine, NextSession, Options, SessionChoice, Sessions};
use pinion_rpc::{Ending, Front};
use tokio::sync::Mutex;

use super::room::{Room, Seat};
use crate::error::Doing;
use crate::protocol::{Position, Summary};
use crate::{Error, Result, Target};

const MAX_LOADED: usize = 1024;
/// So that a list still says how a detached run ended.
const MAX_UNLOADED_LISTED: usize = 100;
/// A session that was just unloaded, or whose server was just killed, can be locked for a moment longer.
const LOCK_WAITS: [Duration; 3] = [Duration::from_millis(20), Duration::from_millis(100), Duration::from_millis(400)];

pub(super) struct Rooms {
    /// What every session begins from.
    pub options: Options,
    home: PathBuf,
    /// By location. `None` once the server is ending.
    all: Mutex<Option<HashMap<String, Arc<Room>>>>,
}

impl Rooms {
    pub fn new(options: Options, home: PathBuf) -> Self {
        let engine = options.engine.clone().unwrap_or_else(|| Engine::new(&options));
        Self { options: Options { engine: Some(engine), ..options }, home, all: Mutex::new(Some(HashMap::new())) }
    }

    pub async fn enter(&self, target: Target, resume: Option<Position>) -> Result<Seat> {
        self.enter_with(target, resume, self.options.budget).await
    }

    /// `budget` counts if the session has to be loaded.
    pub async fn enter_with(&self, target: Target, resume: Option<Position>, budget: Budget) -> Result<Seat> {
        let workspace = self.options.resolve(target.workspace.as_deref().unwrap_or(&self.options.workspace));
        let trust_project = target.trust_project.or(self.options.trust_project);
        let mut options = Options { workspace, trust_project, budget, ..self.options.clone() };
        let location = match &target.session {
            Some(reference) => Some(self.locate(&options, reference).await?),
            None if target.new => None,
            None => self.latest(&options).await?,
        };
        let has_own_model = location.as_ref().is_some_and(|it| !it.ends_with(".jsonl") || Path::new(it).exists());
        // A key from the command line is for the provider that was named with it.
        if has_own_model && options.api_key.is_none() {
            (options.provider, options.model, options.thinking) = (None, None, None);
        }
        options.session = location.clone().map_or(SessionChoice::New, SessionChoice::Open);
        self.seat(location, resume, move |front| AgentSession::open(front.equip(options.clone()))).await
    }

    /// Goes from `session` to another, and leaves it as it is for its other clients.
    pub async fn enter_beside(&self, session: Arc<AgentSession>, next: NextSession) -> Result<Seat> {
        let location = match &next {
            NextSession::Open(reference) => Some(self.locate(&session.options(), reference).await?),
            _ => None,
        };
        let (next, notices) = (location.clone().map_or(next, NextSession::Open), self.options.notices.clone());
        let open = move |front: &Front| {
            session.open_beside(next.clone(), |options| front.equip(Options { notices: notices.clone(), ..options }))
        };
        self.seat(location, None, open).await
    }

    async fn seat(
        &self,
        location: Option<String>,
        resume: Option<Position>,
        open: impl Fn(&Front) -> pinion::Result<AgentSession> + Clone + Send + 'static,
    ) -> Result<Seat> {
        let mut waits = LOCK_WAITS.into_iter();
        loop {
            let mut guard = self.all.lock().await;
            let all = guard.as_mut().ok_or(Error::Io("The server is shutting down.".into()))?;
            let loaded = location.as_ref().and_then(|location| all.get(location)).filter(|room| is_loaded(room));
            if let Some(room) = loaded.cloned() {
                if room.ending.borrow().is_none() {
                    return Ok(room.seat(resume));
                }
                drop(guard);
                room.ended().await;
                continue;
            }
            if all.values().filter(|room| is_loaded(room)).count() >= MAX_LOADED {
                return Err(Error::Refused(format!("{MAX_LOADED} sessions are loaded. End some with `pinion stop`.")));
            }
            match (Room::open(&self.home, self.options.notices.clone(), open.clone()).await, waits.next()) {
                (Err(Error::Session(pinion::Error::Session(pinion::tree::Error::InUse { .. }))), Some(wait)) => {
                    drop(guard);
                    tokio::time::sleep(wait).await;
                }
                (opened, _) => {
                    let room = opened?;
                    all.insert(room.summary().location, room.clone());
                    return Ok(room.seat(None));
                }
            }
        }
    }

    /// The last used first.
    async fn listed(&self) -> Vec<Arc<Room>> {
        let mut rooms: Vec<_> = self.all.lock().await.iter().flat_map(HashMap::values).cloned().collect();
        rooms.sort_by_cached_key(|room| std::cmp::Reverse(*room.last_used.lock().unwrap()));
        rooms
    }

    /// No store knows of a session before its first prompt.
    async fn unsaved(&self) -> impl Iterator<Item = Summary> {
        let is_unsaved = |room: &Arc<Room>| is_loaded(room) && !room.journal().picture.status.is_saved;
        self.listed().await.into_iter().filter(is_unsaved).map(|room| room.summary())
    }

    async fn locate(&self, options: &Options, reference: &str) -> Result<String> {
        let (options, wanted) = (options.clone(), reference.to_owned());
        let stored = tokio::task::spawn_blocking(move || Sessions::new(&options)?.find(&wanted)).await;
        match stored.doing("The sessions cannot be searched")? {
            Err(error) => {
                let unsaved = self.unsaved().await.find(|summary| is_named(summary, reference));
                unsaved.map(|summary| summary.location).ok_or(error.into())
            }
            found => Ok(found?),
        }
    }

    async fn latest(&self, options: &Options) -> Result<Option<String>> {
        let (options, real) = (options.clone(), options.workspace.canonicalize().unwrap_or_default());
        let stored = tokio::task::spawn_blocking(move || Sessions::new(&options)?.here()).await;
        let stored = stored.doing("The sessions cannot be listed")??.into_iter().next().map(|listed| listed.location);
        let is_newest = |summary: &Summary| real == *summary.workspace && (stored.is_none() || summary.clients > 0);
        Ok(self.unsaved().await.find(is_newest).map(|summary| summary.location).or(stored))
    }

    pub async fn summaries(&self) -> Vec<Summary> {
        self.listed().await.iter().map(|room| room.summary()).collect()
    }

    pub async fn stop(&self, reference: &str) -> Result<()> {
        let mut rooms = self.listed().await;
        rooms.retain(|room| is_loaded(room) && is_named(&room.summary(), reference));
        let [room] = &rooms[..] else {
            let count = if rooms.is_empty() { "No" } else { "More than one" };
            return Err(Error::Refused(format!(
                "{count} loaded session matches {reference:?}. `pinion ps` lists them."
            )));
        };
        room.ending.send_replace(Some(Ending::Abort));
        room.ended().await;
        Ok(())
    }

    /// Unloads those that have been idle for `patience`. Returns whether any is left.
    pub async fn sweep(&self, patience: Duration) -> bool {
        let (rooms, mut listed_unloaded) = (self.listed().await, 0);
        let Some(all) = &mut *self.all.lock().await else { return false };
        for room in rooms.iter().filter(|room| room.is_idle() || !is_loaded(room)) {
            if !is_loaded(room) {
                listed_unloaded += 1;
                let mut journal = room.journal();
                if journal.readers() == 0 {
                    journal.forget_frames();
                    journal.picture.messages = Vec::new();
                }
                if listed_unloaded > MAX_UNLOADED_LISTED || !journal.picture.status.is_saved {
                    all.retain(|_, other| !Arc::ptr_eq(other, room));
                }
            } else if room.last_used.lock().unwrap().elapsed() >= patience {
                room.ending.send_replace(Some(Ending::Abort));
            }
        }
        all.values().any(|room| is_loaded(room))
    }

    /// Closes every session, and leaves its run for the next server.
    pub async fn suspend(&self) {
        let rooms = self.all.lock().await.take().unwrap_or_default();
        for room in rooms.values() {
            room.ending.send_modify(|ending| _ = ending.get_or_insert(Ending::Suspend));
        }
        futures::future::join_all(rooms.values().map(|room| room.ended())).await;
    }
}

fn is_loaded(room: &Room) -> bool {
    room.end.borrow().is_none()
}

fn is_named(summary: &Summary, reference: &str) -> bool {
    let (id, part) = (summary.id.to_lowercase(), reference.to_lowercase());
    summary.location == reference || !part.is_empty() && (id.starts_with(&part) || id.ends_with(&part))
}
