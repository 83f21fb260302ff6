//! What the lanes of a session have in common.

mod guards;
mod named;
mod reload;
mod watch;
mod watching;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, OnceLock, RwLock, Weak};

pub(crate) use guards::GuardCheck;
pub use guards::UNGUARDED_QUESTION;
pub(crate) use named::NamedFiles;
use pinion_runtime::{CommandEntry, Environment, Services};
use tokio::sync::Notify;
use tokio_util::task::AbortOnDropHandle;
pub(crate) use watching::Watching;

use crate::endpoints::{Approved, NamedEndpoints};
use crate::lane::Lane;
use crate::loadout::Loadout;
use crate::{Engine, Notice, Options, SessionChoice};

pub(crate) struct Shared {
    pub options: Options,
    /// Its sandbox and its connections last through reloads.
    pub environment: Environment,
    pub services: Arc<Services>,
    pub takes_snapshots: bool,
    pub loader: Loader,
    /// The provider that `Options::api_key` is for.
    pub keyed_provider: String,
    pub named: Mutex<NamedFiles>,
    /// How many new versions of each plugin have been loaded.
    pub versions_loaded: Mutex<HashMap<String, usize>>,
    pub reloaded: tokio::sync::watch::Sender<()>,
    /// A source has changed, or the list of them.
    pub changed: Arc<Notify>,
    pub endpoints: Arc<NamedEndpoints>,
    /// As front ends were last told.
    offered_commands: Mutex<Vec<CommandEntry>>,
    loadout: RwLock<Arc<Loadout>>,
    lanes: Mutex<Vec<Weak<Lane>>>,
    reloading: tokio::sync::Mutex<()>,
    /// The problems of the guards that the user has agreed to do without.
    waived_guards: tokio::sync::Mutex<HashSet<String>>,
    watcher: OnceLock<AbortOnDropHandle<()>>,
}

/// What each loading of a session's files begins with.
pub(crate) struct Loader {
    pub engine: Engine,
    /// The session's options, with warnings that the last loading gave left out.
    pub options: Options,
    pub approved: Arc<Approved>,
    /// The warnings of the loading before, and of this one.
    warnings: Arc<Mutex<[HashSet<String>; 2]>>,
}

impl Loader {
    pub fn new(options: &Options) -> Self {
        Self::with(options, Engine::of(options))
    }

    /// For another session, which then has nothing to compile.
    pub fn again(&self, options: &Options) -> Self {
        Self { approved: self.approved.clone(), ..Self::with(options, self.engine.clone()) }
    }

    fn with(options: &Options, engine: Engine) -> Self {
        let warnings = Arc::<Mutex<[HashSet<String>; 2]>>::default();
        let (given, notices) = (warnings.clone(), options.notices.clone());
        let once = move |notice: Notice| {
            let is_new = |text: &String| {
                let [before, now] = &mut *given.lock().unwrap();
                now.insert(text.clone()) && !before.contains(text)
            };
            if !matches!(&notice, Notice::Warning(text) if !is_new(text)) {
                notices(notice);
            }
        };
        let options = Options { notices: Arc::new(once), ..options.clone() };
        Self { engine, options, approved: Arc::default(), warnings }
    }
}

impl Shared {
    pub fn new(
        options: Options,
        loader: Loader,
        environment: Environment,
        loadout: Loadout,
        keyed_provider: String,
        named: NamedFiles,
    ) -> Arc<Self> {
        let loadout = Arc::new(loadout);
        let endpoints = NamedEndpoints::new(&options, &environment, loadout.clone(), loader.approved.clone());
        Arc::new_cyclic(|me: &Weak<Self>| {
            let me = me.clone();
            let services = Services::new(move || me.upgrade().iter().for_each(|shared| shared.take_up_offers()));
            Self {
                takes_snapshots: options.session != SessionChoice::Unsaved
                    && options.backend.is_none()
                    && loadout.config.settings.rewind.enabled != Some(false),
                options,
                environment: Environment {
                    services: Arc::downgrade(&services),
                    endpoints: Some(endpoints.clone()),
                    ..environment
                },
                services,
                loader,
                keyed_provider,
                named: Mutex::new(named),
                versions_loaded: Mutex::default(),
                reloaded: Default::default(),
                changed: Arc::default(),
                endpoints,
                offered_commands: Mutex::default(),
                loadout: RwLock::new(loadout),
                lanes: Mutex::default(),
                reloading: Default::default(),
                waived_guards: Default::default(),
                watcher: OnceLock::new(),
            }
        })
    }

    pub fn tracer(&self) -> &pinion_trace::Tracer {
        self.options.tracer.as_ref().unwrap_or(&self.loader.engine.tracer)
    }

    /// The oldest first.
    pub fn lanes(&self) -> Vec<Arc<Lane>> {
        self.lanes.lock().unwrap().iter().filter_map(Weak::upgrade).collect()
    }

    fn take_up_offers(self: &Arc<Self>) {
        self.lanes().iter().for_each(|lane| lane.refit());
        if self.lanes().iter().any(|lane| lane.started.initialized()) && self.lacks_additions() {
            let shared = self.clone();
            tokio::spawn(async move { shared.load_additions().await });
        }
        let commands: Vec<_> = self.services.groups().iter().flat_map(|group| group.commands.clone()).collect();
        if std::mem::replace(&mut *self.offered_commands.lock().unwrap(), commands.clone()) != commands {
            self.reloaded.send_replace(());
        }
    }

    pub fn loadout(&self) -> Arc<Loadout> {
        self.loadout.read().unwrap().clone()
    }

    pub fn named_files(&self) -> NamedFiles {
        self.named.lock().unwrap().clone()
    }

    pub fn join(&self, lane: Weak<Lane>) {
        let mut lanes = self.lanes.lock().unwrap();
        lanes.retain(|lane| lane.strong_count() > 0);
        lanes.push(lane);
    }

    pub fn start_watching(self: &Arc<Self>) {
        if self.options.watch {
            self.watcher.get_or_init(|| AbortOnDropHandle::new(tokio::spawn(watch::run(Arc::downgrade(self)))));
        }
    }
}
