//! The models that can be chosen, and their providers' credentials.

mod config;
mod credentials;
mod from_plugins;
mod secret;
mod select;

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use pinion_types::Model;
pub(crate) use select::Choice;

use crate::files::{JsonFile, problem};
use crate::plugins::gather::Candidate;
use crate::{Options, Result, Variables};
use config::{ModelsFile, Provider};

pub(crate) const MODELS_FILE: &str = "models.json";
pub(crate) const AUTH_FILE: &str = "auth.json";
/// The API of a model whose plugin sends each request on to another model.
pub(crate) const VIRTUAL_API: &str = "virtual";

/// The built-in providers, with the user's `models.json` and `auth.json` on top.
pub(crate) struct Registry {
    providers: IndexMap<String, Provider>,
    variables: Variables,
    models_file: PathBuf,
}

impl Registry {
    pub fn load(options: &Options, agent_dir: &Path, plugins: &[Candidate]) -> Result<Self> {
        let builtin: ModelsFile = serde_json::from_str(include_str!("builtin.json")).expect("a test reads this file");
        let mut providers = IndexMap::new();
        builtin.apply_to(&mut providers).expect("a test reads this file");
        let models_file = agent_dir.join(MODELS_FILE);
        let configured: ModelsFile = JsonFile::read(&models_file)?.parse()?;
        let builtin_count = providers.len();
        for candidate in plugins {
            if let Err(problem) = from_plugins::add(&mut providers, &candidate.plugin, &configured) {
                options.warn(format!("The models of {} are left out: {problem}", candidate.path.display()));
            }
        }
        configured.apply_to(&mut providers).map_err(|cause| problem(&models_file, cause))?;
        providers
            .values_mut()
            .skip(builtin_count)
            .filter(|provider| !provider.is_plugins_alone)
            .for_each(|provider| provider.is_configured = true);
        let mut registry = Self { providers, variables: options.variables.clone(), models_file };
        registry.add_stored_keys(&agent_dir.join(AUTH_FILE))?;
        Ok(registry)
    }

    /// The listed models that can be asked.
    pub fn usable(&self) -> Vec<Model> {
        self.models().filter(|model| self.check_key(model).is_ok()).cloned().collect()
    }

    /// The first model and the number of models of each provider that the user has configured, or has a key for.
    pub fn wanted_providers(&self) -> Vec<(&Model, usize)> {
        let with_models = self.providers.values().filter_map(|provider| Some((provider, provider.models.first()?)));
        let wanted = with_models.filter(|(provider, first)| provider.is_configured || self.check_key(first).is_ok());
        wanted.map(|(provider, first)| (first, provider.models.len())).collect()
    }

    pub fn listed(&self, provider: &str, id: &str) -> Option<&Model> {
        self.providers.get(provider)?.models.iter().find(|model| model.id == id)
    }

    fn models(&self) -> impl Iterator<Item = &Model> + Clone {
        self.providers.values().flat_map(|provider| &provider.models)
    }
}
