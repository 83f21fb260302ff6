//! A provider and its models. One from the catalog or from a server is put together only when it is wanted.

use std::collections::HashMap;
use std::sync::OnceLock;

use indexmap::IndexMap;
use pinion_types::{Model, Object};
use serde_json::Value;

use super::access::Access;
use super::discovery::Discovery;
use crate::NativeProvider;

#[derive(Default)]
pub(super) struct Provider {
    /// What a model of this provider has unless it says otherwise.
    pub template: Model,
    pub access: Access,
    /// Listed in `models.json` or by a plugin.
    pub own: IndexMap<String, Model>,
    pub overrides: HashMap<String, Object>,
    pub discovery: Option<Discovery>,
    pub discovered: OnceLock<Result<Vec<Model>, String>>,
    /// The template before the user's file. The catalog's models lie between the two.
    pub built_in: Option<Model>,
    moved_to: Option<String>,
    users_compat: Object,
    /// The user's file names it.
    pub is_configured: bool,
    pub is_plugins: bool,
}

impl Provider {
    pub fn named(name: String) -> Self {
        Self { template: Model { provider: name, ..Model::default() }, ..Self::default() }
    }

    pub fn native(NativeProvider { name, models, .. }: &NativeProvider) -> Self {
        let own = |model: &Model| {
            let shown = if model.name.is_empty() { &model.id } else { &model.name };
            Model { provider: name.clone(), api: super::NATIVE_API.into(), name: shown.clone(), ..model.clone() }
        };
        let (template, own) = (own(&Model::default()), models.iter().map(|model| (model.id.clone(), own(model))));
        Self { template, own: own.collect(), is_configured: true, ..Self::default() }
    }

    #[expect(clippy::misnamed_getters, reason = "the template's own id would be a model's")]
    pub fn id(&self) -> &str {
        &self.template.provider
    }

    /// A plugin chose its address, and the user has not vouched for that. So it gets no key.
    pub fn is_plugins_alone(&self) -> bool {
        self.is_plugins && !self.is_configured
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

    /// `None` for a line that is damaged.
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

/// Where a model's address is once its provider's has moved. Some have another path for each API.
fn moved(models: &str, providers: &str, to: &str) -> String {
    let shared = models.split('/').zip(providers.split('/')).take_while(|(ours, theirs)| ours == theirs).count();
    let rest = |url: &str| url.split('/').skip(shared).flat_map(|part| ["/", part]).collect::<String>();
    let to = to.trim_end_matches('/');
    to.strip_suffix(&rest(providers)).map_or_else(|| to.into(), |root| root.to_owned() + &rest(models))
}

/// Objects are merged one level deep, and all else replaces.
pub(super) fn patched(base: Model, fields: Object) -> Result<Model, String> {
    let wrong = |cause: &dyn ToString| format!("the model {:?} is wrong: {}", base.id, cause.to_string());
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
