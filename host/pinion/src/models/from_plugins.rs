//! The providers that a plugin's manifest, or a script, adds.

use indexmap::IndexMap;
use pinion_runtime::{OfferedProvider, Plugin, Right};
use pinion_types::Object;

use super::config::ModelsFile;
use super::provider::Provider;
use super::secret::Secret;

/// An error is a sentence.
pub(super) fn add(
    providers: &mut IndexMap<String, Provider>,
    plugin: &Plugin,
    configured: &ModelsFile,
) -> Result<(), String> {
    let (name, models) = (&plugin.manifest().name, &plugin.manifest().models);
    if !models.is_empty() {
        providers.insert(name.clone(), provider(providers, plugin, name, models, configured)?);
    }
    Ok(())
}

/// A script's provider can have a key and headers, which are the script's own to give.
pub(super) fn add_offered(
    providers: &mut IndexMap<String, Provider>,
    plugin: &Plugin,
    name: &str,
    offered: &OfferedProvider,
    configured: &ModelsFile,
) -> Result<(), String> {
    let mut provider = provider(providers, plugin, name, &offered.models, configured)?;
    let access = &mut provider.access;
    (access.api_key, access.auth_header) = (offered.api_key.as_deref().map(Secret::literal), offered.auth_header);
    access.headers.extend(offered.headers.iter().map(|(name, value)| (name.clone(), Secret::literal(value))));
    providers.insert(name.into(), provider);
    Ok(())
}

fn provider(
    providers: &IndexMap<String, Provider>,
    plugin: &Plugin,
    name: &str,
    models: &[Object],
    configured: &ModelsFile,
) -> Result<Provider, String> {
    if providers.contains_key(name) {
        return Err(format!("there already is a provider named {name}. Only models.json can change one."));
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
    let mut provider = Provider::with_models(name, models.into()).map_err(|cause| format!("{cause}."))?;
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
    Ok(provider)
}
