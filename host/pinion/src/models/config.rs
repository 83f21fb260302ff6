//! The format of `models.json`, and how one such file lies over another.

use indexmap::IndexMap;
use pinion_types::{Model, Object};
use serde::Deserialize;
use serde_json::Value;

use super::access::{Cloud, Templates};
use super::discovery::Discovery;
use super::provider::{Provider, patched};
use super::secret::Secret;

/// What nearly every local server and gateway speaks.
pub(super) const USUAL_API: &str = "openai-completions";
const USUAL_PATH: &str = "/v1";

#[derive(Deserialize)]
pub(super) struct ModelsFile {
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
    /// `None` if it has no such provider.
    pub fn is_for_plugin(&self, provider: &str) -> Option<bool> {
        self.providers.get(provider).map(|entry| entry.plugin)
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
            return Err(format!("it has {key:?} at the top, but no \"providers\". Put each provider under that key."));
        }
        for (name, mut entry) in self.providers {
            let is_only_an_address = !providers.contains_key(&name)
                && entry.base_url.is_some()
                && entry.models.is_empty()
                && entry.api.as_ref().is_none_or(|api| api == USUAL_API);
            if is_only_an_address {
                entry.api = Some(USUAL_API.into());
                entry.base_path.get_or_insert(USUAL_PATH.into());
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
    pub fn with_models(name: &str, models: Vec<Object>) -> Result<Self, String> {
        let mut provider = Self::named(name.into());
        provider.apply(ProviderEntry { models, ..ProviderEntry::default() }).map(|()| provider)
    }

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
            // Both suit only the API that they came with.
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
            patched(Model { id: id.clone(), api: USUAL_API.into(), ..Model::default() }, fields.clone())?;
            self.overrides.insert(id, fields);
        }
        Ok(())
    }

    fn take_headers(&mut self, id: &str, fields: &mut Object) -> Result<(), String> {
        let Some(headers) = fields.remove("headers") else { return Ok(()) };
        let headers: Templates =
            serde_json::from_value(headers).map_err(|cause| format!("the model {id:?} is wrong: {cause}"))?;
        self.access.model_headers.entry(id.into()).or_default().extend(headers);
        Ok(())
    }
}
