//! The provider that a plugin's manifest adds.

use indexmap::IndexMap;
use pinion_runtime::{Plugin, Right};

use super::config::ModelsFile;
use super::provider::Provider;

/// An error is a sentence.
pub(super) fn add(
    providers: &mut IndexMap<String, Provider>,
    plugin: &Plugin,
    configured: &ModelsFile,
) -> Result<(), String> {
    let (name, models) = (&plugin.manifest().name, &plugin.manifest().models);
    if models.is_empty() {
        return Ok(());
    }
    if providers.contains_key(name) {
        return Err(format!("there is a built-in provider named {name}."));
    }
    if configured.is_for_plugin(name) == Some(false) {
        return Err(format!(
            "models.json has a provider named {name}. If that is meant for the plugin, add \"plugin\": true to it."
        ));
    }
    // A header can quote an environment variable, or run a command.
    if models.iter().any(|model| model.contains_key("headers")) {
        return Err("only models.json can give a model headers.".into());
    }
    let mut provider = Provider::with_models(name, models.clone()).map_err(|cause| format!("{cause}."))?;
    for model in provider.own.values().filter(|model| !model.base_url.is_empty()) {
        if !plugin.may_reach(&model.base_url) {
            return Err(format!("it was not granted http for {}.", model.base_url));
        }
    }
    let own_apis = &plugin.manifest().providers;
    if let Some(entry) = own_apis.iter().find(|entry| !plugin.may(Right::Provider, &entry.api)) {
        return Err(format!("it was not granted provider:{}.", entry.api));
    }
    provider.is_plugins = true;
    providers.insert(name.clone(), provider);
    Ok(())
}
