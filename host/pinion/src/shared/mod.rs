//! What the lanes of a session have in common, and how that is reloaded.

mod named;
mod watch;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, OnceLock, RwLock, Weak};

pub(crate) use named::NamedFiles;
use pinion_runtime::{Environment, Plugin, Runtime};
use serde_json::json;
use tokio::sync::Notify;
use tokio_util::task::AbortOnDropHandle;

use crate::lane::Lane;
use crate::loadout::{Draft, Loadout};
use crate::plugins::gather::{Candidate, with_fate};
use crate::{Notice, Options, Result, SessionChoice};

pub(crate) struct Shared {
    pub options: Options,
    /// Its sandbox and its connections last through reloads.
    pub environment: Environment,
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
    loadout: RwLock<Arc<Loadout>>,
    lanes: Mutex<Vec<Weak<Lane>>>,
    reloading: tokio::sync::Mutex<()>,
    watcher: OnceLock<AbortOnDropHandle<()>>,
}

/// What each loading of a session's files begins with.
pub(crate) struct Loader {
    pub runtime: Arc<Runtime>,
    pub builtins: Vec<Arc<Plugin>>,
    /// The session's options, with warnings that the last loading gave left out.
    pub options: Options,
    /// The warnings of the loading before, and of this one.
    warnings: Arc<Mutex<[HashSet<String>; 2]>>,
}

impl Loader {
    pub fn new(options: &Options) -> Self {
        let runtime = options.runtime();
        Self::with(options, crate::plugins::builtins(&runtime), runtime)
    }

    /// For another session, which then has nothing to compile.
    pub fn again(&self, options: &Options) -> Self {
        Self::with(options, self.builtins.clone(), self.runtime.clone())
    }

    fn with(options: &Options, builtins: Vec<Arc<Plugin>>, runtime: Arc<Runtime>) -> Self {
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
        Self { builtins, runtime, options, warnings }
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
        Arc::new(Self {
            takes_snapshots: options.session != SessionChoice::Unsaved
                && loadout.config.settings.rewind.enabled != Some(false),
            options,
            environment,
            loader,
            keyed_provider,
            named: Mutex::new(named),
            versions_loaded: Mutex::default(),
            reloaded: Default::default(),
            changed: Arc::default(),
            loadout: RwLock::new(Arc::new(loadout)),
            lanes: Mutex::default(),
            reloading: Default::default(),
            watcher: OnceLock::new(),
        })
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

    /// Reads the files again, compiles what has changed, and only then swaps. On an error, all stays as it was.
    pub async fn reload(&self) -> Result<()> {
        let _one_at_a_time = self.reloading.lock().await;
        let (Loader { runtime, builtins, options, warnings }, before) = (&self.loader, self.loadout());
        {
            let [before, now] = &mut *warnings.lock().unwrap();
            *before = std::mem::take(now);
        }
        let (running, named) = (&before.plugins.added[..], self.named_files());
        let options = &named.applied_to(options);
        let is_running = |plugin: &Arc<Plugin>| running.iter().any(|earlier| Arc::ptr_eq(&earlier.plugin, plugin));
        let mut draft =
            Draft::new(options, before.config.load_again(options)?, runtime, Some(&named.with_versions(running)))?;
        for candidate in std::mem::take(&mut draft.candidates) {
            let prepared = if is_running(&candidate.plugin) { Ok(()) } else { candidate.plugin.prepare().await };
            draft.candidates.extend(
                prepared.map_or_else(
                    |reason| fall_back(options, &candidate, &reason, running),
                    |()| Some(candidate.clone()),
                ),
            );
        }
        let mut loadout = draft.finish(options, &self.environment.policy, builtins, Some(running))?;
        loadout.registry.take_over(&before.registry);
        options.api_key.iter().for_each(|key| loadout.registry.override_key(&self.keyed_provider, key));
        if loadout.config.settings.sandbox != before.config.settings.sandbox {
            options.warn("A change to the sandbox settings takes effect at the next start.".into());
        }

        let loadout = Arc::new(loadout);
        *self.loadout.write().unwrap() = loadout.clone();
        let lanes: Vec<_> = self.lanes.lock().unwrap().iter().filter_map(Weak::upgrade).collect();
        for lane in lanes {
            lane.refit();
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
