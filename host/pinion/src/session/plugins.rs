//! The plugins that a session has loaded, and loading more.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pinion_runtime::Plugin;

use super::AgentSession;
use crate::plugins::gather::{Candidate, named_scripts};
use crate::{Error, Options, Result, names_scripts};

/// A plugin of a session.
#[derive(Clone)]
pub struct LoadedPlugin {
    /// Its manifest and its grants.
    pub plugin: Arc<Plugin>,
    /// Whether it is part of pinion.
    pub is_builtin: bool,
    /// Its file, if it was named for this run and is not installed.
    pub named_file: Option<PathBuf>,
    /// How many times a new version has taken its place.
    pub reloads: usize,
}

impl AgentSession {
    /// In load order.
    pub fn plugins(&self) -> Vec<LoadedPlugin> {
        let (shared, plugins) = (&self.lane.shared, &self.lane.gear().loadout.plugins);
        let (named, versions) = (shared.named_files(), shared.versions_loaded.lock().unwrap());
        let describe = |plugin: &Arc<Plugin>| {
            let added = plugins.added.iter().find(|added| Arc::ptr_eq(&added.plugin, plugin));
            LoadedPlugin {
                plugin: plugin.clone(),
                is_builtin: added.is_none(),
                named_file: added.and_then(|added| named.naming(added)).cloned(),
                reloads: versions.get(&plugin.manifest().name).copied().unwrap_or(0),
            }
        };
        plugins.all().map(describe).collect()
    }

    /// Loads a file as [`Options::plugins`] would, with `grants` as [`Options::grants`] takes them.
    pub async fn load_plugin(&self, path: &Path, grants: Vec<String>) -> Result<()> {
        let (shared, options) = (&self.lane.shared, Options { grants, ..self.options() });
        let path = options.resolve(path);
        if shared.named_files().has(&path) {
            return Err(Error::Invalid(format!(
                "{} is loaded. To change its grants, unload it first.",
                path.display()
            )));
        }
        let candidates = match names_scripts(&path) {
            true => named_scripts(&options, &shared.loadout(), &path)?,
            false => vec![Candidate::named(&options, &shared.loader.engine.runtime, &path, None)?],
        };
        for candidate in &candidates {
            let unusable = |reason| Error::Invalid(format!("{} cannot be used as a plugin: {reason}.", path.display()));
            candidate.plugin.prepare().await.map_err(unusable)?;
        }
        shared.named.lock().unwrap().add(path.clone(), candidates);
        let reloaded = shared.reload().await;
        if self.plugins().iter().all(|loaded| loaded.named_file.as_ref() != Some(&path)) {
            shared.named.lock().unwrap().remove(&path);
            // The file is no longer asked for, so it must not count as a guard that is missing.
            _ = shared.reload().await;
        }
        shared.changed.notify_one();
        reloaded
    }

    /// Unloads a [`named_file`](LoadedPlugin::named_file).
    pub async fn unload_plugin(&self, path: &Path) -> Result<()> {
        self.lane.shared.named.lock().unwrap().remove(path);
        self.reload().await
    }
}
