//! What the lanes of a session have in common, and how that is reloaded.

mod named;
mod watch;
mod watching;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, OnceLock, RwLock, Weak};

pub(crate) use named::NamedFiles;
use pinion_runtime::{CommandEntry, Environment, Plugin, Services};
use serde_json::json;
use tokio::sync::Notify;
use tokio_util::task::AbortOnDropHandle;
pub(crate) use watching::Watching;

use crate::endpoints::{Approved, NamedEndpoints};
use crate::lane::Lane;
use crate::loadout::{Draft, Loadout, needing_loading};
use crate::plugins::gather::{Candidate, with_fate};
use crate::{Engine, Notice, Options, Result, SessionChoice};

/// How long a reload waits for a script that it replaces.
const FAREWELL: std::time::Duration = std::time::Duration::from_secs(2);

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
    endpoints: Arc<NamedEndpoints>,
    /// As front ends were last told.
    offered_commands: Mutex<Vec<CommandEntry>>,
    loadout: RwLock<Arc<Loadout>>,
    lanes: Mutex<Vec<Weak<Lane>>>,
    reloading: tokio::sync::Mutex<()>,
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

    async fn prepare(&self, plugin: &Arc<Plugin>) -> std::result::Result<(), String> {
        plugin.prepare().await?;
        let starts = plugin.script().is_none() || self.services.try_out(plugin).await;
        starts.then_some(()).ok_or_else(|| "it does not start".into())
    }

    /// Whether scripts offer other providers or resources than the loadout has.
    fn lacks_additions(&self) -> bool {
        let loadout = self.loadout();
        let offered = needing_loading(self.services.groups(), &loadout.plugins);
        !offered.iter().map(|group| &group.additions).eq(loadout.offered.iter().map(|group| &group.additions))
    }

    pub async fn load_additions(&self) {
        if self.services.are_kept()
            && self.lacks_additions()
            && let Err(error) = self.reload().await
        {
            self.options.warn(format!("What extensions add was not loaded. {error}"));
        }
    }

    /// Reads the files again, compiles what has changed, and only then swaps. On an error, all stays as it was.
    pub async fn reload(&self) -> Result<()> {
        let _one_at_a_time = self.reloading.lock().await;
        let (Loader { engine: engine @ Engine { builtins, .. }, options, warnings, .. }, before) =
            (&self.loader, self.loadout());
        {
            let [before, now] = &mut *warnings.lock().unwrap();
            *before = std::mem::take(now);
        }
        let (running, named) = (&before.plugins.added[..], self.named_files());
        let options = &named.applied_to(options);
        let is_running = |plugin: &Arc<Plugin>| running.iter().any(|earlier| Arc::ptr_eq(&earlier.plugin, plugin));
        let mut draft =
            Draft::new(options, before.config.load_again(options)?, engine, Some(&named.with_versions(running)))?;
        for candidate in std::mem::take(&mut draft.candidates) {
            let prepared = if is_running(&candidate.plugin) { Ok(()) } else { self.prepare(&candidate.plugin).await };
            draft.candidates.extend(
                prepared.map_or_else(
                    |reason| fall_back(options, &candidate, &reason, running),
                    |()| Some(candidate.clone()),
                ),
            );
        }
        draft.offered = if self.services.are_kept() { self.services.groups() } else { before.offered.clone() };
        let mut loadout = draft.finish(options, &self.environment.policy, builtins, Some(running))?;
        loadout.registry.take_over(&before.registry);
        options.api_key.iter().for_each(|key| loadout.registry.override_key(&self.keyed_provider, key));
        if loadout.config.settings.sandbox != before.config.settings.sandbox {
            options.warn("A change to the sandbox settings takes effect at the next start.".into());
        }

        let loadout = Arc::new(loadout);
        let is_leaving = |plugin: &Arc<Plugin>| {
            plugin.script().is_some() && !loadout.plugins.scripts().any(|staying| Arc::ptr_eq(staying, plugin))
        };
        for lane in self.lanes().iter().take(1).filter(|_| before.plugins.scripts().any(is_leaving)) {
            lane.announce_to("session_shutdown", is_leaving, || json!({"reason": "reload"}));
            _ = tokio::time::timeout(FAREWELL, lane.flush_events()).await;
        }
        *self.loadout.write().unwrap() = loadout.clone();
        self.endpoints.reload(loadout.clone());
        for (index, lane) in self.lanes().into_iter().enumerate() {
            lane.refit();
            if index == 0 && self.services.are_kept() {
                lane.keep_services();
            }
            if lane.started.initialized() {
                lane.announce_to(
                    "session_start",
                    |plugin| !is_running(plugin) && !builtins.iter().any(|own| Arc::ptr_eq(own, plugin)),
                    || json!({"reason": "reload"}),
                );
            }
        }
        let new = loadout.plugins.added.iter().filter(|candidate| !is_running(&candidate.plugin));
        for name in new.map(Candidate::name) {
            if running.iter().any(|earlier| earlier.name() == name) {
                *self.versions_loaded.lock().unwrap().entry(name.into()).or_default() += 1;
            }
            (options.notices)(Notice::Info(format!("Loaded the plugin {name}.")));
        }
        let gone =
            running.iter().filter(|earlier| loadout.plugins.added.iter().all(|now| now.name() != earlier.name()));
        gone.for_each(|earlier| (options.notices)(Notice::Info(format!("Unloaded the plugin {}.", earlier.name()))));
        self.reloaded.send_replace(());
        Ok(())
    }
}

fn fall_back(options: &Options, bad: &Candidate, reason: &str, running: &[Candidate]) -> Option<Candidate> {
    let kept = running.iter().find(|earlier| bad.is_version_of(earlier));
    options.warn(with_fate(&format!("{} cannot be used as a plugin: {reason}.", bad.path.display()), kept));
    kept.cloned()
}
