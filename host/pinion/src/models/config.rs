//! The format of `models.json`, and how one such file lies over another.

use std::collections::HashMap;

use indexmap::IndexMap;
use pinion_types::{Model, Object};
use serde::Deserialize;
use serde_json::Value;

use super::secret::Secret;

type Headers = IndexMap<String, Secret>;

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
    api_key: Option<Secret>,
    auth_header: Option<bool>,
    headers: Headers,
    compat: Object,
    models: Vec<Object>,
    model_overrides: IndexMap<String, Object>,
}

/// A provider, once every file is applied.
#[derive(Default)]
pub(super) struct Provider {
    /// What a model of this provider has unless it says otherwise.
    pub template: Model,
    pub models: Vec<Model>,
    pub api_key: Option<Secret>,
    /// Whether the key also goes out as a bearer token.
    pub auth_header: bool,
    pub headers: Headers,
    pub model_headers: HashMap<String, Headers>,
    /// Keys that a later file or a flag has replaced. Commands are still not to see them.
    pub replaced_keys: Vec<Secret>,
    /// It comes from the user's file alone.
    pub is_configured: bool,
    /// A plugin chose its address, and the user has not vouched for that. So it gets no key.
    pub is_plugins_alone: bool,
}

impl ModelsFile {
    /// `None` if it has no such provider.
    pub fn is_for_plugin(&self, provider: &str) -> Option<bool> {
        self.providers.get(provider).map(|entry| entry.plugin)
    }

    pub fn apply_to(self, providers: &mut IndexMap<String, Provider>) -> Result<(), String> {
        if let Some(key) = self.other.keys().find(|key| self.providers.is_empty() && !key.starts_with('$')) {
            return Err(format!("it has {key:?} at the top, but no \"providers\". Put each provider under that key."));
        }
        for (name, entry) in self.providers {
            let provider = providers.entry(name.clone()).or_default();
            provider.template.provider = name.clone();
            provider.apply(entry).map_err(|cause| format!("in the provider {name:?}, {cause}."))?;
        }
        Ok(())
    }
}

impl Provider {
    pub fn with_models(name: &str, models: Vec<Object>) -> Result<Self, String> {
        let mut provider = Self { template: Model { provider: name.into(), ..Model::default() }, ..Self::default() };
        provider.apply(ProviderEntry { models, ..ProviderEntry::default() }).map(|()| provider)
    }

    pub fn set_key(&mut self, key: Secret) {
        self.replaced_keys.extend(self.api_key.replace(key));
    }

    /// A model that no file lists is taken to be like the provider's first.
    pub fn unlisted(&self, id: &str) -> Model {
        Model { id: id.into(), name: id.into(), ..self.models.first().unwrap_or(&self.template).clone() }
    }

    fn apply(&mut self, entry: ProviderEntry) -> Result<(), String> {
        entry.api_key.into_iter().for_each(|key| self.set_key(key));
        self.auth_header = entry.auth_header.unwrap_or(self.auth_header);
        self.headers.extend(entry.headers);
        if let Some(api) = entry.api {
            self.template.api = api;
        }
        for model in self.models.iter_mut().chain([&mut self.template]) {
            if let Some(base_url) = &entry.base_url {
                model.base_url = base_url.clone();
            }
            model.compat.extend(entry.compat.clone());
        }

        for fields in entry.models {
            let id =
                fields.get("id").and_then(Value::as_str).filter(|id| !id.is_empty()).ok_or("a model has no \"id\"")?;
            let base = Model { id: id.into(), name: id.into(), ..self.template.clone() };
            let model = self.patched(base, fields)?;
            match self.models.iter_mut().find(|known| known.id == model.id) {
                Some(known) => *known = model,
                None => self.models.push(model),
            }
        }
        for (id, fields) in entry.model_overrides {
            if let Some(index) = self.models.iter().position(|model| model.id == id) {
                self.models[index] = self.patched(self.models[index].clone(), fields)?;
            }
        }
        Ok(())
    }

    fn patched(&mut self, base: Model, mut fields: Object) -> Result<Model, String> {
        let wrong = |cause: &dyn ToString| format!("the model {:?} is wrong: {}", base.id, cause.to_string());
        if let Some(headers) = fields.remove("headers") {
            let headers: Headers = serde_json::from_value(headers).map_err(|cause| wrong(&cause))?;
            self.model_headers.entry(base.id.clone()).or_default().extend(headers);
        }
        let mut merged = serde_json::to_value(&base).expect("a model can be written as JSON");
        for (name, value) in fields {
            match (&mut merged[&name], value) {
                (Value::Object(old), Value::Object(new)) => old.extend(new),
                (old, new) => *old = new,
            }
        }
        let model: Model = serde_path_to_error::deserialize(merged).map_err(|cause| wrong(&cause))?;
        if model.api.is_empty() {
            return Err(wrong(&"neither it nor its provider has an \"api\", such as \"openai-completions\""));
        }
        // The provider's name decides which key a model's address is sent.
        Ok(Model { provider: base.provider, id: base.id, ..model })
    }
}
