//! The format of `models.json`, and how one such file lies over another.

use indexmap::IndexMap;
use pinion_runtime::{Plugin, Right};
use pinion_types::{Model, Object};
use serde::Deserialize;
use serde_json::Value;

use crate::access::{Cloud, Templates};
use crate::discovery::Discovery;
use crate::provider::{Provider, patched};
use crate::secret::Secret;

/// Nearly every local server and gateway speaks this API.
pub(crate) const DEFAULT_API: &str = "openai-completions";
const DEFAULT_PATH: &str = "/v1";

#[derive(Deserialize)]
pub(crate) struct ModelsFile {
    #[serde(default)]
    providers: IndexMap<String, ProviderEntry>,
    #[serde(flatten)]
    other: Object,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ProviderEntry {
    /// Says that the entry is meant for the provider of the plugin with its name, and may give that a key.
    plugin: bool,
    api: Option<String>,
    base_url: Option<String>,
    base_path: Option<String>,
    api_key: Option<Secret>,
    bearer_token: Option<Secret>,
    auth_header: Option<bool>,
    bearer_header: Option<String>,
    session_header: Option<String>,
    headers: Templates,
    /// pi has a word here, for a sign-in of its own.
    oauth: Value,
    cloud: Option<Cloud>,
    defaults: Templates,
    compat: Object,
    compat_from_variables: Templates,
    discover: Option<Discovery>,
    models: Vec<Object>,
    model_overrides: IndexMap<String, Object>,
}

impl ModelsFile {
    /// Makes a provider of the models that a plugin's manifest, or a script, adds. An error is a sentence.
    pub fn plugin_provider(&self, plugin: &Plugin, name: &str, models: &[Object]) -> Result<Provider, String> {
        if self.providers.get(name).is_some_and(|entry| !entry.plugin) {
            return Err(format!(
                "models.json has a provider named {name}. If that is meant for the plugin, add \"plugin\": true to it."
            ));
        }
        // A header can quote an environment variable, or run a command.
        if models.iter().any(|model| model.contains_key("headers")) {
            return Err("model headers can only be set in models.json.".into());
        }
        let mut provider = Provider::named(name.into());
        let entry = ProviderEntry { models: models.into(), ..ProviderEntry::default() };
        provider.apply(entry).map_err(|cause| format!("{cause}."))?;
        let mut urls = provider.own.values().map(|model| &model.base_url);
        if let Some(url) = urls.find(|url| !url.is_empty() && !plugin.may_reach(url)) {
            return Err(format!("it was not granted http for {url}."));
        }
        let own_apis = &plugin.manifest().providers;
        if let Some(entry) = own_apis.iter().find(|entry| !plugin.may(Right::Provider, &entry.api)) {
            return Err(format!("it was not granted provider:{}.", entry.api));
        }
        provider.is_from_plugin = true;
        Ok(provider)
    }

    /// Lays one of pinion's own files beneath the catalog.
    pub fn build_in(self, providers: &mut IndexMap<String, Provider>) {
        for (name, entry) in self.providers {
            let provider = providers.entry(name.clone()).or_insert_with(|| Provider::named(name));
            provider.apply(entry).expect("a test reads these files");
            provider.make_built_in();
        }
    }

    /// Lays the user's file over all else.
    pub fn apply_to(self, providers: &mut IndexMap<String, Provider>) -> Result<(), String> {
        if let Some(key) = self.other.keys().find(|key| self.providers.is_empty() && !key.starts_with('$')) {
            return Err(format!(
                "it has {key:?} at the top level, but no \"providers\". Put each provider under that key."
            ));
        }
        for (name, mut entry) in self.providers {
            let is_only_an_address = !providers.contains_key(&name)
                && entry.base_url.is_some()
                && entry.models.is_empty()
                && entry.api.as_ref().is_none_or(|api| api == DEFAULT_API);
            if is_only_an_address {
                entry.api = Some(DEFAULT_API.into());
                entry.base_path.get_or_insert(DEFAULT_PATH.into());
                entry.discover.get_or_insert_default();
            }
            let provider = providers.entry(name.clone()).or_insert_with(|| Provider::named(name.clone()));
            provider.is_configured = true;
            let applied = provider.apply(entry).and_then(|()| provider.access.oauth().map(drop));
            applied.map_err(|cause| format!("in the provider {name:?}, {cause}."))?;
        }
        Ok(())
    }
}

impl Provider {
    fn apply(&mut self, entry: ProviderEntry) -> Result<(), String> {
        let access = &mut self.access;
        access.replaced_keys.extend(entry.api_key.and_then(|key| access.api_key.replace(key)));
        access.bearer_token = entry.bearer_token.or(access.bearer_token.take());
        access.auth_header = entry.auth_header.unwrap_or(access.auth_header);
        access.bearer_header = entry.bearer_header.or(access.bearer_header.take());
        access.session_header = entry.session_header.or(access.session_header.take());
        access.cloud = entry.cloud.or(access.cloud.take());
        access.headers.extend(entry.headers);
        access.defaults.extend(entry.defaults);
        access.compat.extend(entry.compat_from_variables);
        access.oauth.extend(entry.oauth.as_object().cloned().unwrap_or_default());
        access.base_path = entry.base_path.or(access.base_path.take());
        if let Some(api) = entry.api.filter(|api| *api != self.template.api) {
            // The discovery and the base path suit only the API that they came with.
            if !self.template.api.is_empty() && self.discovery.take().is_some() {
                access.base_path = None;
            }
            self.template.api = api;
        }
        self.discovery = entry.discover.or(self.discovery.take());
        self.change_all(entry.base_url, entry.compat);

        for mut fields in entry.models {
            let id = fields.get("id").and_then(Value::as_str).filter(|id| !id.is_empty());
            let id = id.ok_or("a model has no \"id\"")?.to_owned();
            self.take_headers(&id, &mut fields)?;
            let model = patched(Model { id: id.clone(), name: id, ..self.template.clone() }, fields)?;
            self.own.insert(model.id.clone(), model);
        }
        for (id, mut fields) in entry.model_overrides {
            self.take_headers(&id, &mut fields)?;
            // The model may not be listed yet, and a mistake is to be named now.
            patched(Model { id: id.clone(), api: DEFAULT_API.into(), ..Model::default() }, fields.clone())?;
            self.overrides.insert(id, fields);
        }
        Ok(())
    }

    fn take_headers(&mut self, id: &str, fields: &mut Object) -> Result<(), String> {
        let Some(headers) = fields.remove("headers") else { return Ok(()) };
        let headers: Templates =
            serde_json::from_value(headers).map_err(|cause| format!("the model {id:?} is invalid: {cause}"))?;
        self.access.model_headers.entry(id.into()).or_default().extend(headers);
        Ok(())
    }
}
