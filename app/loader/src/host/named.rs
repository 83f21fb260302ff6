//! The plugins that a session has loaded, and loading more.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pinion_error::{Error, Result};
use pinion_plugins::{Candidate, PluginOptions, candidates_at};
use pinion_runtime::Plugin;

use super::PluginHost;

/// A plugin of a session.
#[derive(Clone)]
pub struct LoadedPlugin {
    /// The plugin, with its manifest and its grants.
    pub plugin: Arc<Plugin>,
    /// Whether it is part of pinion.
    pub is_builtin: bool,
    /// The plugin's file, if it was named for this run and is not installed.
    pub named_file: Option<PathBuf>,
    /// How many times a new version has taken its place.
    pub reloads: usize,
}

impl PluginHost {
    /// The plugins, in load order.
    pub fn plugins(&self) -> Vec<LoadedPlugin> {
        let plugins = &self.loaded().plugins;
        let (named, versions) = (self.loader.named.lock().unwrap(), self.reloads.versions.lock().unwrap());
        let describe = |plugin: &Arc<Plugin>| {
            let added = plugins.added.iter().find(|added| Arc::ptr_eq(&added.plugin, plugin));
            LoadedPlugin {
                plugin: plugin.clone(),
                is_builtin: added.is_none(),
                named_file: added.and_then(|added| named.keys().rfind(|path| names(path, added))).cloned(),
                reloads: versions.get(&plugin.manifest().name).copied().unwrap_or(0),
            }
        };
        plugins.all().map(describe).collect()
    }

    /// Loads the plugins at a full path, with `grants` as `--grant` takes them.
    pub async fn load_plugin(&self, path: PathBuf, grants: Vec<String>) -> Result<()> {
        if self.loader.named.lock().unwrap().contains_key(&path) {
            let path = path.display();
            return Err(Error::Invalid(format!("{path} is already loaded. To change its grants, unload it first.")));
        }
        let (options, loaded) = (PluginOptions { grants, ..self.loader.plugins.clone() }, self.loaded());
        let candidates = candidates_at(&self.context, &options, &loaded.config, &loaded.plugins, &path)?;
        drop(loaded);
        for candidate in &candidates {
            let unusable = |reason| Error::Invalid(format!("{} cannot be used as a plugin: {reason}.", path.display()));
            candidate.plugin.prepare().await.map_err(unusable)?;
        }
        self.loader.named.lock().unwrap().insert(path.clone(), candidates);
        let reloaded = self.reload().await;
        if self.plugins().iter().all(|loaded| loaded.named_file.as_ref() != Some(&path)) {
            self.loader.named.lock().unwrap().shift_remove(&path);
            // The file is no longer asked for, so it must not count as a guard that is missing.
            _ = self.reload().await;
        }
        self.sources_changed();
        reloaded
    }

    /// Unloads a [`named_file`](LoadedPlugin::named_file).
    pub async fn unload_plugin(&self, path: &Path) -> Result<()> {
        self.loader.named.lock().unwrap().shift_remove(path);
        self.reload().await
    }
}

/// Whether `path` is the plugin's file, or a folder that holds its script.
fn names(path: &Path, candidate: &Candidate) -> bool {
    let holds_it = || path.canonicalize().is_ok_and(|real| candidate.path.starts_with(real));
    path == candidate.path || candidate.plugin.script().is_some() && holds_it()
}
