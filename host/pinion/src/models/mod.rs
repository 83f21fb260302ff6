//! The models that can be chosen, and their providers' credentials.

mod access;
mod accounts;
mod catalog;
mod config;
mod connection;
mod discovery;
mod from_plugins;
mod layer;
mod provider;
mod readiness;
mod scope;
mod scrubbing;
mod secret;
mod select;
mod store;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

pub use accounts::Account;
pub(crate) use catalog::CATALOG_FILE;
pub use catalog::refresh_catalog;
use indexmap::IndexMap;
pub use layer::Models;
use pinion_runtime::Group;
use pinion_types::Model;
pub(crate) use select::Choice;

use crate::files::{JsonFile, problem};
use crate::plugins::gather::Candidate;
use crate::{Options, Result, Variables};
use catalog::Catalog;
use config::ModelsFile;
use provider::Provider;
pub(crate) use secret::Secret;
use store::Store;

pub(crate) const MODELS_FILE: &str = "models.json";
pub(crate) const AUTH_FILE: &str = "auth.json";
/// The API of a model whose plugin sends each request on to another model.
pub(crate) const VIRTUAL_API: &str = "virtual";

/// The API of a model whose provider the embedding program has supplied.
pub(crate) const NATIVE_API: &str = "native";

/// The built-in providers, with the user's `models.json` and `auth.json` on top.
pub(crate) struct Registry {
    providers: IndexMap<String, Provider>,
    catalog: Catalog,
    store: Store,
    variables: Variables,
    models_file: PathBuf,
    /// When that and `auth.json` were last changed.
    read_at: [Option<SystemTime>; 2],
}

/// A model before it is put together.
struct Listing<'a> {
    provider: &'a Provider,
    id: &'a str,
    name: &'a str,
    source: Source<'a>,
}

enum Source<'a> {
    Whole(&'a Model),
    Catalog(&'a str),
}

impl Listing<'_> {
    fn model(&self) -> Option<Model> {
        Some(self.provider.overridden(match self.source {
            Source::Whole(model) => model.clone(),
            Source::Catalog(line) => self.provider.catalogued(line)?,
        }))
    }
}

impl Registry {
    pub fn load(options: &Options, agent_dir: &Path, plugins: &[Candidate], offered: &[Arc<Group>]) -> Result<Self> {
        let mut providers = IndexMap::new();
        for text in [pinion_catalog::PROVIDERS, include_str!("access.json")] {
            serde_json::from_str::<ModelsFile>(text).expect("a test reads these files").build_in(&mut providers);
        }
        let (models_file, store) = (agent_dir.join(MODELS_FILE), Store(agent_dir.join(AUTH_FILE)));
        let read_at = [&models_file, &store.0].map(|file| file.metadata().and_then(|found| found.modified()).ok());
        let configured: ModelsFile = JsonFile::read(&models_file)?.parse()?;
        for candidate in plugins {
            if let Err(problem) = from_plugins::add(&mut providers, &candidate.plugin, &configured) {
                options.warn(format!("The models of {} are left out: {problem}", candidate.path.display()));
            }
        }
        for group in offered {
            for (name, entry) in &group.additions.providers {
                if let Err(problem) = from_plugins::add_offered(&mut providers, &group.plugin, name, entry, &configured)
                {
                    options.warn(format!("The provider {name} of {} is left out: {problem}", group.name));
                }
            }
        }
        configured.apply_to(&mut providers).map_err(|cause| problem(&models_file, cause))?;
        for (name, stored) in store.read()? {
            if let Some(provider) = providers.get_mut(&name).filter(|provider| !provider.is_plugins_alone()) {
                provider.access.stored = stored;
            }
        }
        for native in options.native_providers.iter().rev() {
            providers.shift_remove(&native.name);
            providers.shift_insert(0, native.name.clone(), Provider::native(native));
        }
        Ok(Self {
            providers,
            catalog: Catalog::load(agent_dir),
            store,
            variables: options.variables.clone(),
            models_file,
            read_at,
        })
    }

    /// Keeps the credentials that `earlier` has got, unless the files that they follow from have changed.
    pub fn take_over(&mut self, earlier: &Self) {
        for (id, provider) in self.providers.iter_mut().filter(|_| self.read_at == earlier.read_at) {
            earlier.providers.get(id).iter().for_each(|same| provider.access.held = same.access.held.clone());
        }
    }

    pub fn override_key(&mut self, provider: &str, key: &str) {
        let found = self.providers.get_mut(provider);
        found.into_iter().for_each(|provider| provider.access.given_key = Some(Secret::literal(key)));
    }

    /// The listed models of the providers that are set up.
    pub fn usable(&self) -> Vec<Model> {
        self.ready().flat_map(|provider| self.listings(provider)).filter_map(|listing| listing.model()).collect()
    }

    /// For each provider that the user has configured or set up: its first model and its number of models, or a sentence.
    pub fn wanted_providers(&self) -> Vec<std::result::Result<(Model, usize), String>> {
        let wanted = self.providers.values().filter(|provider| provider.is_configured || self.is_ready(provider));
        let survey = |provider| match self.first_of(provider) {
            Some(first) => Some(Ok((first, self.listings(provider).count()))),
            None => self.why_undiscovered(provider).map(Err),
        };
        wanted.filter_map(survey).collect()
    }

    pub fn listed(&self, provider: &str, id: &str) -> Option<Model> {
        self.listings(self.providers.get(provider)?).find(|listing| listing.id == id)?.model()
    }

    fn ready(&self) -> impl Iterator<Item = &Provider> {
        self.providers.values().filter(|provider| self.is_ready(provider))
    }

    fn first_of(&self, provider: &Provider) -> Option<Model> {
        self.listings(provider).find_map(|listing| listing.model())
    }

    fn why_undiscovered(&self, provider: &Provider) -> Option<String> {
        let (name, cause) = (provider.id(), self.discovered(provider).err()?);
        Some(format!("The provider {name} did not list its models: {cause}. Start its server, or check its address."))
    }

    /// The user's own come first.
    fn listings<'a>(&'a self, provider: &'a Provider) -> impl Iterator<Item = Listing<'a>> {
        let whole = provider.own.values().chain(self.discovered(provider).unwrap_or_default());
        let lines = provider.built_in.iter().flat_map(|built_in| self.catalog.lines(&built_in.provider));
        let catalogued = lines.filter(|line| !provider.own.contains_key(line.id));
        whole
            .map(|model| (&*model.id, &*model.name, Source::Whole(model)))
            .chain(catalogued.map(|line| (line.id, line.name, Source::Catalog(line.json))))
            .map(move |(id, name, source)| Listing { provider, id, name, source })
    }
}
