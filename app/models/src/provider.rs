//! A provider and its models. One from the catalog or from a server is put together only when it is wanted.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use pinion_config::Variables;
use pinion_runtime::{Plugin, RegisteredProvider};
use pinion_types::{Model, Object};
use serde_json::Value;

use crate::access::Access;
use crate::discovery::Discovery;
use crate::secret::Secret;

/// The API of a model whose plugin sends each request on to another model.
pub const VIRTUAL_API: &str = "virtual";

/// The API of a model whose provider the embedding program has supplied.
pub(crate) const NATIVE_API: &str = "native";

/// A provider in native code. It takes the place of any other of its name, and needs no key.
#[derive(Clone)]
pub struct NativeProvider {
    /// The name before the slash in `provider/id`.
    pub name: String,
    /// The models, whose `provider` and `api` are filled in. The first is the default for a new session.
    pub models: Vec<Model>,
    /// The code that answers for those models.
    pub provider: Arc<dyn pinion_agent::Provider>,
}

#[derive(Default)]
pub(crate) struct Provider {
    /// The values that a model of this provider has unless it sets its own.
    pub template: Model,
    pub access: Access,
    /// The models that `models.json` or a plugin lists.
    pub own: IndexMap<String, Model>,
    pub overrides: HashMap<String, Object>,
    pub discovery: Option<Discovery>,
    pub discovered: OnceLock<Result<Vec<Model>, String>>,
    /// The template before the user's file. The catalog's models lie between the two.
    pub built_in: Option<Model>,
    moved_to: Option<String>,
    users_compat: Object,
    /// Whether the user's file names the provider.
    pub is_configured: bool,
    pub is_from_plugin: bool,
    pub native: Option<Arc<dyn pinion_agent::Provider>>,
    /// The script that answers for its models itself.
    pub served_by: Option<Arc<Plugin>>,
}

impl Provider {
    pub fn named(name: String) -> Self {
        Self { template: Model { provider: name, ..Model::default() }, ..Self::default() }
    }

    pub fn native(NativeProvider { name, models, provider }: &NativeProvider) -> Self {
        let own = |model: &Model| {
            let shown = if model.name.is_empty() { &model.id } else { &model.name };
            Model { provider: name.clone(), api: NATIVE_API.into(), name: shown.clone(), ..model.clone() }
        };
        let (template, own) = (own(&Model::default()), models.iter().map(|model| (model.id.clone(), own(model))));
        Self { template, own: own.collect(), is_configured: true, native: Some(provider.clone()), ..Self::default() }
    }

    #[expect(clippy::misnamed_getters, reason = "the template's own id would be a model's")]
    pub fn id(&self) -> &str {
        &self.template.provider
    }

    /// A plugin chose its address, and the user has not vouched for that. So it gets no key.
    pub fn is_plugin_only(&self) -> bool {
        self.is_from_plugin && !self.is_configured
    }

    /// A script's provider can have a key and headers, which are the script's own to give.
    pub fn with_access_of(mut self, offered: &RegisteredProvider, script: &Arc<Plugin>) -> Self {
        self.served_by = offered.is_served.then(|| script.clone());
        let access = &mut self.access;
        (access.api_key, access.auth_header) = (offered.api_key.as_deref().map(Secret::literal), offered.auth_header);
        access.headers.extend(offered.headers.iter().map(|(name, value)| (name.clone(), Secret::literal(value))));
        self
    }

    /// `base_url` with its variables put in. A plugin could learn any variable that way, so its own stays as it is.
    pub fn address(&self, base_url: &str, variables: &Variables) -> Result<String, String> {
        let expanded = if self.is_from_plugin { None } else { Secret::from(base_url.to_owned()).expand(variables)? };
        let url = expanded.as_deref().unwrap_or(base_url).trim_end_matches('/');
        let path = url.splitn(4, '/').nth(3).map_or("", |path| &url[url.len() - path.len() - 1..]);
        let missing = self.access.base_path.as_ref().and_then(|usual| usual.strip_prefix(path));
        Ok(url.to_owned() + missing.filter(|rest| rest.starts_with('/')).unwrap_or_default())
    }

    pub fn make_built_in(&mut self) {
        (self.built_in, self.moved_to, self.users_compat) = (Some(self.template.clone()), None, Object::new());
    }

    pub fn change_all(&mut self, base_url: Option<String>, compat: Object) {
        for model in self.own.values_mut().chain([&mut self.template]) {
            base_url.iter().for_each(|url| model.base_url = url.clone());
            model.compat.extend(compat.clone());
        }
        (self.moved_to, self.users_compat) = (base_url, compat);
    }

    /// Makes a model of a line of the catalog, unless the line is damaged.
    pub fn catalogued(&self, line: &str) -> Option<Model> {
        let (built_in, fields) = (self.built_in.as_ref()?, serde_json::from_str::<Object>(line).ok()?);
        let mut model = patched(Model { id: fields.get("id")?.as_str()?.into(), ..built_in.clone() }, fields).ok()?;
        model.compat.extend(self.users_compat.clone());
        self.moved_to.iter().for_each(|url| model.base_url = moved(&model.base_url, &built_in.base_url, url));
        Some(model)
    }

    pub fn overridden(&self, model: Model) -> Model {
        let fields = self.overrides.get(&model.id);
        fields.and_then(|fields| patched(model.clone(), fields.clone()).ok()).unwrap_or(model)
    }
}

/// A model's address once its provider's has moved. Some providers have another path for each API.
fn moved(models: &str, providers: &str, to: &str) -> String {
    let shared = models.split('/').zip(providers.split('/')).take_while(|(ours, theirs)| ours == theirs).count();
    let rest = |url: &str| url.split('/').skip(shared).flat_map(|part| ["/", part]).collect::<String>();
    let to = to.trim_end_matches('/');
    to.strip_suffix(&rest(providers)).map_or_else(|| to.into(), |root| root.to_owned() + &rest(models))
}

/// Objects are merged one level deep, and all else replaces.
pub(crate) fn patched(base: Model, fields: Object) -> Result<Model, String> {
    let wrong = |cause: &dyn ToString| format!("the model {:?} is invalid: {}", base.id, cause.to_string());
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

#[cfg(test)]
mod tests {
    #[test]
    fn each_api_keeps_its_path_behind_a_gateway() {
        for (models, to, expected) in [
            ("https://a/api/v1", "https://b/x/", "https://b/x"),
            ("https://a/api", "https://b/api/v1", "https://b/api"),
            ("https://a/api/other/v2", "https://b/v1", "https://b/other/v2"),
            ("https://a/api", "https://b", "https://b"),
        ] {
            assert_eq!(super::moved(models, "https://a/api/v1", to), expected);
        }
    }
}
