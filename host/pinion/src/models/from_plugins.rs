//! The provider that a plugin's manifest adds.

use indexmap::IndexMap;
use pinion_runtime::{Plugin, Right};

use super::config::{ModelsFile, Provider};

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
    let is_vouched_for = configured.is_for_plugin(name);
    if providers.contains_key(name) {
        return Err(format!("there is a built-in provider named {name}."));
    }
    if is_vouched_for == Some(false) {
        return Err(format!(
            "models.json has a provider named {name}. If that is meant for the plugin, add \"plugin\": true to it."
        ));
    }
    // A header can quote an environment variable, or run a command.
    if models.iter().any(|model| model.contains_key("headers")) {
        return Err("only models.json can give a model headers.".into());
    }
    let provider = Provider::with_models(name, models.clone()).map_err(|cause| format!("{cause}."))?;
    for model in provider.models.iter().filter(|model| !model.base_url.is_empty()) {
        if !plugin.may_reach(&model.base_url) {
            return Err(format!("it was not granted http for {}.", model.base_url));
        }
    }
    let own_apis = &plugin.manifest().providers;
    if let Some(entry) = own_apis.iter().find(|entry| !plugin.may(Right::Provider, &entry.api)) {
        return Err(format!("it was not granted provider:{}.", entry.api));
    }
    providers.insert(name.clone(), Provider { is_plugins_alone: is_vouched_for.is_none(), ..provider });
    Ok(())
}
