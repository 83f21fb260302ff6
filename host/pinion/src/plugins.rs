//! The plugins of a session.

use std::sync::Arc;

use pinion_agent::compaction::Compactor;
use pinion_runtime::{Environment, Plugin, PluginTool, ProviderEntry, Runtime};

use crate::{Error, Result};

const BUILTIN: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/components.rs"));

pub(crate) struct Plugins(Vec<Arc<Plugin>>);

impl Plugins {
    /// Reads the built-ins' manifests with the loader that any plugin takes. Nothing is compiled.
    pub fn builtin(runtime: &Arc<Runtime>) -> Result<Self> {
        let plugins = BUILTIN.iter().map(|(name, bytes)| Plugin::new(runtime, name, *bytes));
        Ok(Self(plugins.collect::<std::result::Result<_, _>>()?))
    }

    pub fn tools(&self, environment: &Arc<Environment>) -> Vec<Arc<PluginTool>> {
        self.0.iter().flat_map(|plugin| plugin.tools(environment)).map(Arc::new).collect()
    }

    /// The strategy called `name`, and the one for branches: the same if it can, else the first that can.
    pub fn strategies(
        &self,
        environment: &Arc<Environment>,
        name: &str,
    ) -> Result<(Arc<dyn Compactor>, Arc<dyn Compactor>)> {
        let all: Vec<_> = self.0.iter().flat_map(|plugin| plugin.compactors(environment)).map(Arc::new).collect();
        let chosen = all.iter().find(|strategy| strategy.entry().name.eq_ignore_ascii_case(name)).ok_or_else(|| {
            let known: Vec<_> = all.iter().map(|strategy| strategy.entry().name.as_str()).collect();
            Error::Invalid(format!(
                "There is no compaction strategy {name:?}. Set compaction.strategy to one of {}.",
                known.join(", ")
            ))
        })?;
        let for_branches = [chosen].into_iter().chain(&all).find(|strategy| strategy.entry().summarises_branches);
        Ok((chosen.clone(), for_branches.unwrap_or(chosen).clone()))
    }

    /// The plugin that speaks `api`, or a sentence that says which can be spoken.
    pub fn adapter(&self, api: &str) -> std::result::Result<(&Arc<Plugin>, &ProviderEntry), String> {
        let adapters =
            || self.0.iter().flat_map(|plugin| plugin.manifest().providers.iter().map(move |entry| (plugin, entry)));
        adapters().find(|(_, entry)| entry.api == api).ok_or_else(|| {
            let known: Vec<_> = adapters().map(|(_, entry)| entry.api.as_str()).collect();
            format!("No plugin speaks the API {api:?}. In models.json, set \"api\" to one of {}.", known.join(", "))
        })
    }
}
