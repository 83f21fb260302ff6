//! Reads a session's files again, when asked to or when one of them changes.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Duration;

use pinion_error::Result;
use tokio::sync::Notify;
use tokio_util::task::AbortOnDropHandle;

use super::PluginHost;
use crate::loader::groups_to_load;
use crate::watcher::FileWatcher;

/// Watching begins this late, because closing a watcher takes the kernel longer than a short run takes in all.
const WATCH_DELAY: Duration = Duration::from_millis(500);
/// A reload waits this long after a change, because a build or an install writes several times.
const DEBOUNCE: Duration = Duration::from_millis(100);

/// The state of a session's reloads.
#[derive(Default)]
pub(super) struct Reloads {
    pub done: tokio::sync::watch::Sender<()>,
    /// How many new versions of each plugin have been loaded.
    pub versions: Mutex<HashMap<String, usize>>,
    one_at_a_time: tokio::sync::Mutex<()>,
    watch_task: OnceLock<AbortOnDropHandle<()>>,
    /// Wakes that task when a source has changed, or the list of sources has.
    changed: Arc<Notify>,
}

impl PluginHost {
    /// Reads the files again, compiles what has changed, and only then swaps. On an error, all stays as it was.
    pub async fn reload(&self) -> Result<()> {
        let _lock = self.reloads.one_at_a_time.lock().await;
        let before = self.loaded();
        let loaded = Arc::new(self.loader.reload(&before, &self.environment.policy, &self.services).await?);

        let leaving: Vec<_> = before.plugins.scripts().filter(|it| !loaded.plugins.has_script(it)).cloned().collect();
        if let Some(oldest) = self.subscribers().first().filter(|_| !leaving.is_empty()) {
            oldest.unloading(&leaving).await;
        }
        *self.loaded.write().unwrap() = loaded.clone();
        self.endpoints.reload(loaded.config.clone(), loaded.registry.clone());
        let (old, current) = (&before.plugins.added, &loaded.plugins.added);
        let new: Vec<_> = current.iter().filter(|it| !it.is_among(old)).map(|it| it.plugin.clone()).collect();
        for (index, subscriber) in self.subscribers().iter().enumerate() {
            subscriber.reloaded(&new, index == 0);
        }
        for name in new.iter().map(|plugin| &plugin.manifest().name) {
            let is_known = old.iter().any(|earlier| earlier.name() == name);
            if is_known {
                *self.reloads.versions.lock().unwrap().entry(name.into()).or_default() += 1;
            }
            self.context.inform(format!("{} the plugin {name}.", if is_known { "Reloaded" } else { "Loaded" }));
        }
        let gone = old.iter().filter(|earlier| current.iter().all(|now| now.name() != earlier.name()));
        gone.for_each(|earlier| self.context.inform(format!("Unloaded the plugin {}.", earlier.name())));
        self.reloads.done.send_replace(());
        Ok(())
    }

    /// A receiver that changes after each reload, and when services offer other commands.
    pub fn reloads(&self) -> tokio::sync::watch::Receiver<()> {
        self.reloads.done.subscribe()
    }

    /// Whether scripts offer other providers or resources than are loaded.
    pub(super) fn lacks_additions(&self) -> bool {
        let loaded = self.loaded();
        let offered = groups_to_load(self.services.groups(), &loaded.plugins);
        !offered.iter().map(|group| &group.additions).eq(loaded.offered.iter().map(|group| &group.additions))
    }

    /// Reloads if scripts offer providers or resources that are not loaded.
    pub async fn load_additions(&self) {
        if self.services.is_active()
            && self.lacks_additions()
            && let Err(error) = self.reload().await
        {
            self.context.warn(format!("Failed to load resources added by extensions. {error}"));
        }
    }

    /// Reloads from now on whenever a source changes.
    pub fn start_watching(self: &Arc<Self>, watcher: Arc<FileWatcher>) {
        let start = || AbortOnDropHandle::new(tokio::spawn(watch(Arc::downgrade(self), watcher)));
        self.reloads.watch_task.get_or_init(start);
    }

    /// Makes the watcher look again at which files there are to watch.
    pub fn sources_changed(&self) {
        self.reloads.changed.notify_one();
    }
}

async fn watch(host: Weak<PluginHost>, watcher: Arc<FileWatcher>) {
    tokio::time::sleep(WATCH_DELAY).await;
    let mut _guard;
    while let Some(host) = host.upgrade() {
        // Watching begins before the reading, so no change falls between them.
        let (sources, changed) = (host.loaded().sources.clone(), host.reloads.changed.clone());
        _guard = match watcher.watch(&sources, changed.clone()) {
            Ok(guard) => guard,
            Err(cause) => return host.context.warn(format!("Changed files will not be reloaded: {cause}.")),
        };
        if let Err(error) = host.reload().await {
            host.loader.context.warn(format!("Nothing was reloaded. {error}"));
        }
        if host.loaded().sources == sources {
            drop(host);
            changed.notified().await;
            tokio::time::sleep(DEBOUNCE).await;
        }
    }
}
