//! Finds, loads and unloads sessions.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use pinion::{AgentSession, Budget, Engine, NextSession, Options, SessionChoice};
use pinion_rpc::{Dispatcher, Ending};
use tokio::sync::Mutex;

use super::Web;
use super::hosted::{HostedSession, Listeners};
use super::saved::Overviews;
use super::subscription::Subscription;
use crate::error::IoContext;
use crate::protocol::{Position, Summary};
use crate::{Error, Result, Target};

const MAX_LOADED: usize = 1024;
/// Unloaded sessions stay listed, so that a list still says how a detached run ended.
const MAX_UNLOADED_LISTED: usize = 100;
/// A session that was just unloaded, or whose server was just killed, can be locked for a moment longer.
const LOCK_WAITS: [Duration; 3] = [Duration::from_millis(20), Duration::from_millis(100), Duration::from_millis(400)];

/// The sessions of a server.
pub struct Registry {
    /// The options that every session begins from.
    pub options: Options,
    pub(super) listeners: Listeners,
    pub(super) web: OnceLock<Box<dyn Web>>,
    pub(super) overviews: Arc<Overviews>,
    directory: PathBuf,
    /// The sessions by location, or `None` once the server is ending.
    all: Mutex<Option<HashMap<String, Arc<HostedSession>>>>,
}

impl Registry {
    pub(super) fn new(options: Options, directory: PathBuf) -> Self {
        let engine = options.engine.clone().unwrap_or_else(|| Engine::new(&options));
        Self {
            listeners: Listeners { log: options.notices.clone(), list: Default::default() },
            options: Options { engine: Some(engine), ..options },
            web: OnceLock::new(),
            overviews: Arc::default(),
            directory,
            all: Mutex::new(Some(HashMap::new())),
        }
    }

    /// Follows a session, which is loaded if need be. With `resume`, it goes on after that change if it can.
    pub async fn attach(&self, target: Target, resume: Option<Position>) -> Result<Subscription> {
        self.attach_within(target, resume, self.options.budget).await
    }

    /// `budget` counts if the session has to be loaded.
    pub(super) async fn attach_within(
        &self,
        target: Target,
        resume: Option<Position>,
        budget: Budget,
    ) -> Result<Subscription> {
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
        self.subscribe(location, resume, move |dispatcher| AgentSession::open(dispatcher.configure(options.clone())))
            .await
    }

    /// Goes from `session` to another, and leaves it as it is for its other clients.
    pub(super) async fn attach_beside(&self, session: Arc<AgentSession>, next: NextSession) -> Result<Subscription> {
        let location = match &next {
            NextSession::Open(reference) => Some(self.locate(&session.options(), reference).await?),
            _ => None,
        };
        let (next, notices) = (location.clone().map_or(next, NextSession::Open), self.options.notices.clone());
        let open = move |dispatcher: &Dispatcher| {
            session.open_beside(next.clone(), |options| {
                dispatcher.configure(Options { notices: notices.clone(), ..options })
            })
        };
        self.subscribe(location, None, open).await
    }

    async fn subscribe(
        &self,
        location: Option<String>,
        resume: Option<Position>,
        open: impl Fn(&Dispatcher) -> pinion::Result<AgentSession> + Clone + Send + 'static,
    ) -> Result<Subscription> {
        let mut waits = LOCK_WAITS.into_iter();
        loop {
            let mut guard = self.all.lock().await;
            let all = guard.as_mut().ok_or_else(shutting_down)?;
            let loaded = location.as_ref().and_then(|location| all.get(location)).filter(|hosted| hosted.is_loaded());
            if let Some(hosted) = loaded.cloned() {
                if hosted.ending.borrow().is_none() {
                    return Ok(hosted.subscribe(resume));
                }
                drop(guard);
                hosted.ended().await;
                continue;
            }
            if all.values().filter(|hosted| hosted.is_loaded()).count() >= MAX_LOADED {
                return Err(Error::Refused(format!(
                    "{MAX_LOADED} sessions are loaded, which is the limit. Unload one with `pinion stop SESSION`."
                )));
            }
            match (HostedSession::open(&self.directory, self.listeners.clone(), open.clone()).await, waits.next()) {
                (Err(Error::Session(pinion::Error::Session(pinion::tree::Error::InUse { .. }))), Some(wait)) => {
                    drop(guard);
                    tokio::time::sleep(wait).await;
                }
                (opened, _) => {
                    let hosted = opened?;
                    all.insert(hosted.summary().location, hosted.clone());
                    self.listeners.list.send_replace(());
                    return Ok(hosted.subscribe(None));
                }
            }
        }
    }

    /// Lists a terminal's session, in place of what that terminal has shared of it before.
    pub(super) async fn adopt(&self, hosted: &Arc<HostedSession>) -> Result<()> {
        let mut guard = self.all.lock().await;
        let (all, location) = (guard.as_mut().ok_or_else(shutting_down)?, hosted.summary().location);
        if all.get(&location).is_some_and(|known| known.is_loaded() && !known.is_shared()) {
            return Err(Error::Refused("The server has that session open itself.".into()));
        }
        all.insert(location, hosted.clone());
        self.listeners.list.send_replace(());
        Ok(())
    }

    /// Lists the sessions, the last used first.
    async fn listed(&self) -> Vec<Arc<HostedSession>> {
        let mut listed: Vec<_> = self.all.lock().await.iter().flat_map(HashMap::values).cloned().collect();
        listed.sort_by_cached_key(|hosted| std::cmp::Reverse(*hosted.last_used.lock().unwrap()));
        listed
    }

    /// Lists the sessions that no store knows, since they have had no prompt yet.
    async fn unsaved(&self) -> impl Iterator<Item = Summary> {
        let is_unsaved = |hosted: &Arc<HostedSession>| hosted.is_loaded() && !hosted.journal().replica.status.is_saved;
        self.listed().await.into_iter().filter(is_unsaved).map(|hosted| hosted.summary())
    }

    async fn locate(&self, options: &Options, reference: &str) -> Result<String> {
        // A search of the stores reads the start of every session.
        if let [only] =
            &self.summaries().await.extract_if(.., |it| it.is_loaded && it.id == reference).collect::<Vec<_>>()[..]
        {
            return Ok(only.location.clone());
        }
        let (options, wanted) = (options.clone(), reference.to_owned());
        let stored = tokio::task::spawn_blocking(move || options.sessions()?.find(&wanted)).await;
        match stored.context("Cannot search the sessions")? {
            Err(error) => {
                let unsaved = self.unsaved().await.find(|summary| is_named(summary, reference));
                unsaved.map(|summary| summary.location).ok_or(Error::NoSession(error.to_string()))
            }
            found => Ok(found?),
        }
    }

    async fn latest(&self, options: &Options) -> Result<Option<String>> {
        let (options, real) = (options.clone(), options.workspace.canonicalize().unwrap_or_default());
        let stored = tokio::task::spawn_blocking(move || options.sessions()?.here()).await;
        let stored = stored.context("Cannot list the sessions")??.into_iter().next().map(|listed| listed.location);
        let is_newest = |summary: &Summary| real == *summary.workspace && (stored.is_none() || summary.clients > 0);
        Ok(self.unsaved().await.find(is_newest).map(|summary| summary.location).or(stored))
    }

    /// Lists the sessions that are loaded, and the last that were.
    pub async fn summaries(&self) -> Vec<Summary> {
        self.listed().await.iter().map(|hosted| hosted.summary()).collect()
    }

    /// Aborts a session's work, and unloads it.
    pub async fn stop(&self, reference: &str) -> Result<()> {
        let mut listed = self.listed().await;
        listed.retain(|hosted| hosted.is_loaded() && is_named(&hosted.summary(), reference));
        let [hosted] = &listed[..] else {
            let count = if listed.is_empty() { "No" } else { "More than one" };
            return Err(Error::NoSession(format!(
                "{count} loaded session matches {reference:?}. Run `pinion ps` to list sessions."
            )));
        };
        hosted.ending.send_replace(Some(Ending::Abort));
        hosted.ended().await;
        Ok(())
    }

    /// Unloads the sessions that have been idle for `idle_timeout`. Returns whether any is left.
    pub(super) async fn sweep(&self, idle_timeout: Duration) -> bool {
        let (listed, mut listed_unloaded) = (self.listed().await, 0);
        let Some(all) = &mut *self.all.lock().await else { return false };
        for hosted in listed.iter().filter(|hosted| hosted.is_idle() || !hosted.is_loaded()) {
            if !hosted.is_loaded() {
                listed_unloaded += 1;
                let mut journal = hosted.journal();
                if journal.readers() == 0 {
                    journal.forget_frames();
                    journal.replica.messages = Vec::new();
                }
                if listed_unloaded > MAX_UNLOADED_LISTED || !journal.replica.status.is_saved {
                    all.retain(|_, other| !Arc::ptr_eq(other, hosted));
                }
            } else if hosted.last_used.lock().unwrap().elapsed() >= idle_timeout {
                hosted.ending.send_replace(Some(Ending::Abort));
            }
        }
        all.values().any(|hosted| hosted.is_loaded())
    }

    /// Closes every session, and leaves its run for the next server.
    pub(super) async fn suspend(&self) {
        let listed = self.all.lock().await.take().unwrap_or_default();
        for hosted in listed.values() {
            hosted.ending.send_modify(|ending| _ = ending.get_or_insert(Ending::Suspend));
        }
        futures::future::join_all(listed.values().map(|hosted| hosted.ended())).await;
    }
}

fn shutting_down() -> Error {
    Error::Io("The server is shutting down.".into())
}

fn is_named(summary: &Summary, reference: &str) -> bool {
    let (id, part) = (summary.id.to_lowercase(), reference.to_lowercase());
    summary.location == reference || !part.is_empty() && (id.starts_with(&part) || id.ends_with(&part))
}
