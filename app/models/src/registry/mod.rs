//! The models that can be chosen, and their providers' credentials.

mod accounts;
mod connection;
mod scrubbing;
mod select;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use indexmap::IndexMap;
use pinion_config::{AUTH_FILE, Context, MODELS_FILE, Variables, read_json};
use pinion_error::{Error, Result};
use pinion_runtime::{AuthScheme, Group, HttpClient, Plugin};
use pinion_types::{Model, Object};

use crate::catalog::Catalog;
use crate::discovery::Discovery;
use crate::models_file::ModelsFile;
use crate::provider::{NATIVE_API, NativeProvider, Provider};
use crate::secret::Secret;
use crate::store::Store;

pub use accounts::Account;
pub use select::Choice;

/// A provider is large, so growing their map step by step would slow down the start.
const USUAL_PROVIDERS: usize = 56;

/// The built-in providers, with the user's `models.json` and `auth.json` on top.
pub struct Registry {
    providers: IndexMap<String, Provider>,
    catalog: Catalog,
    store: Store,
    variables: Variables,
    models_file: PathBuf,
    /// The times at which `models.json` and `auth.json` were last changed.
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
    /// Reads the user's files, and adds the providers of plugins, of scripts and of the embedding program.
    pub fn load<'a>(
        context: &Context,
        plugins: impl IntoIterator<Item = (&'a Path, &'a Plugin)>,
        offered: &[Arc<Group>],
        native: &[NativeProvider],
    ) -> Result<Self> {
        let (agent_dir, mut providers) = (&context.agent_dir, IndexMap::with_capacity(USUAL_PROVIDERS));
        for text in [pinion_catalog::PROVIDERS, include_str!("../access.json")] {
            serde_json::from_str::<ModelsFile>(text).expect("a test reads these files").build_in(&mut providers);
        }
        let (models_file, store) = (agent_dir.join(MODELS_FILE), Store(agent_dir.join(AUTH_FILE)));
        let read_at = [&models_file, &store.0].map(|file| file.metadata().and_then(|found| found.modified()).ok());
        let configured: ModelsFile = read_json(&models_file)?;
        let new_provider = |providers: &IndexMap<String, Provider>, plugin: &Plugin, name: &str, models: &[Object]| {
            if providers.contains_key(name) {
                return Err(format!("a provider named {name} already exists. Only models.json can override it."));
            }
            configured.plugin_provider(plugin, name, models)
        };
        for (path, plugin) in plugins.into_iter().filter(|(_, plugin)| !plugin.manifest().models.is_empty()) {
            let manifest = plugin.manifest();
            match new_provider(&providers, plugin, &manifest.name, &manifest.models) {
                Ok(provider) => _ = providers.insert(manifest.name.clone(), provider),
                Err(problem) => context.warn(format!("Skipped the models of {}: {problem}", path.display())),
            }
        }
        for group in offered {
            for (name, entry) in &group.additions.providers {
                match new_provider(&providers, &group.plugin, name, &entry.models) {
                    Ok(provider) => _ = providers.insert(name.clone(), provider.with_access_of(entry, &group.plugin)),
                    Err(problem) => context.warn(format!("Skipped the provider {name} of {}: {problem}", group.name)),
                }
            }
        }
        configured.apply_to(&mut providers).map_err(|cause| Error::file(&models_file, cause))?;
        for (name, stored) in store.read()? {
            if let Some(provider) = providers.get_mut(&name).filter(|provider| !provider.is_plugin_only()) {
                provider.access.stored = stored;
            } else if let Some(provider) = name.split_once(':').and_then(|(name, _)| providers.get_mut(name)) {
                // The key of an account that is not in use has to be masked too.
                provider.access.replaced_keys.extend(stored.key);
            }
        }
        for native in native.iter().rev() {
            providers.shift_remove(&native.name);
            providers.shift_insert(0, native.name.clone(), Provider::native(native));
        }
        let (catalog, variables) = (Catalog::load(agent_dir), context.variables.clone());
        Ok(Self { providers, catalog, store, variables, models_file, read_at })
    }

    /// Keeps the credentials that `earlier` has got, unless the files that they follow from have changed.
    pub fn keep_credentials(&mut self, earlier: &Self) {
        for (id, provider) in self.providers.iter_mut().filter(|_| self.read_at == earlier.read_at) {
            earlier.providers.get(id).iter().for_each(|same| provider.access.cache = same.access.cache.clone());
        }
    }

    /// Gives a provider the key from the command line. Only the first call counts.
    pub fn override_key(&self, provider: &str, key: &str) {
        if let Some(provider) = self.providers.get(provider) {
            _ = provider.access.given_key.set(Secret::literal(key));
        }
    }

    pub(crate) fn served_by(&self, model: &Model) -> Option<&Arc<Plugin>> {
        self.providers.get(&model.provider).filter(|_| model.api != crate::VIRTUAL_API)?.served_by.as_ref()
    }

    /// The embedding program's code that answers for `model`, if any does.
    pub(crate) fn native(&self, model: &Model) -> Option<&Arc<dyn pinion_agent::Provider>> {
        self.providers.get(&model.provider).filter(|_| model.api == NATIVE_API)?.native.as_ref()
    }

    /// A sentence for each provider that is set up and whose server did not list its models.
    pub fn discovery_failures(&self) -> impl Iterator<Item = String> {
        self.ready().filter_map(|provider| self.why_undiscovered(provider))
    }

    /// The listed models of the providers that are set up.
    pub fn usable(&self) -> Vec<Model> {
        self.ready().flat_map(|provider| self.listings(provider)).filter_map(|listing| listing.model()).collect()
    }

    /// The addresses of the providers that are set up. No server is asked.
    pub fn addresses(&self) -> impl Iterator<Item = String> {
        self.ready().filter_map(|it| it.address(&it.template.base_url, &it.access.variables(&self.variables)).ok())
    }

    /// Surveys the providers that are configured or set up. Each gives its first model and their number, or a sentence.
    pub fn wanted_providers(&self) -> Vec<Result<(Model, usize), String>> {
        let wanted = self.providers.values().filter(|provider| provider.is_configured || self.is_ready(provider));
        let survey = |provider| match self.first_of(provider) {
            Some(first) => Some(Ok((first, self.listings(provider).count()))),
            None => self.why_undiscovered(provider).map(Err),
        };
        wanted.filter_map(survey).collect()
    }

    /// The model with exactly this id, if its provider lists it.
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
        Some(format!("Cannot list the models of {name}: {cause}. Start its server, or check its URL."))
    }

    /// A provider's models, with the user's own first.
    fn listings<'a>(&'a self, provider: &'a Provider) -> impl Iterator<Item = Listing<'a>> {
        let whole = provider.own.values().chain(self.discovered(provider).unwrap_or_default());
        let lines = provider.built_in.iter().flat_map(|built_in| self.catalog.lines(&built_in.provider));
        let catalogued = lines.filter(|line| !provider.own.contains_key(line.id));
        whole
            .map(|model| (&*model.id, &*model.name, Source::Whole(model)))
            .chain(catalogued.map(|line| (line.id, line.name, Source::Catalog(line.json))))
            .map(move |(id, name, source)| Listing { provider, id, name, source })
    }

    /// The first time, this blocks until the server has answered. An error is the end of a sentence.
    fn discovered<'a>(&self, provider: &'a Provider) -> Result<&'a [Model], &'a String> {
        let Some(discovery) = provider.discovery.as_ref().filter(|_| provider.own.is_empty()) else { return Ok(&[]) };
        // Choosing a model is no async work for any other provider, so this has a thread of its own.
        let ask = || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.map_err(|cause| cause.to_string())?.block_on(self.ask(provider, discovery))
        };
        let joined = || std::thread::scope(|scope| scope.spawn(ask).join().expect("asking does not panic"));
        provider.discovered.get_or_init(joined).as_deref()
    }

    async fn ask(&self, provider: &Provider, discovery: &Discovery) -> Result<Vec<Model>, String> {
        let http = Arc::new(HttpClient::new(None));
        let connected = self.try_connect(provider, &provider.template, &AuthScheme::Bearer, &http).await;
        let items = discovery.items(&connected.map_err(|refusal| refusal.reason)?.0, &http).await?;
        Ok(items.iter().filter_map(|item| discovery.model(item, &provider.template, &self.variables)).collect())
    }
}
