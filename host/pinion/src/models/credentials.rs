//! Which key goes with which provider, and which variables commands must not see.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::path::Path;

use pinion_runtime::{AuthScheme, Endpoint};
use pinion_types::Model;
use serde::Deserialize;

use super::Registry;
use super::config::Provider;
use super::secret::Secret;
use crate::Result;
use crate::files::JsonFile;

/// Model keys whose names do not end in `_API_KEY`.
const OTHER_KEY_VARIABLES: [&str; 6] = [
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_OAUTH_TOKEN",
    "AWS_BEARER_TOKEN_BEDROCK",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "COPILOT_GITHUB_TOKEN",
    "HF_TOKEN",
];
/// A shorter key is a stand-in such as `ollama`, which other variables hold by chance.
const MIN_KEY_BYTES: usize = 12;
/// A header may quote these, and commands need them.
const ORDINARY_VARIABLES: [&str; 5] = ["HOME", "HOSTNAME", "LOGNAME", "PATH", "USER"];

/// One of pi's sign-ins has no `key`, and is skipped.
#[derive(Deserialize)]
struct StoredCredential {
    key: Option<Secret>,
}

impl Registry {
    pub(super) fn add_stored_keys(&mut self, auth_file: &Path) -> Result<()> {
        for (name, stored) in JsonFile::read(auth_file)?.parse::<BTreeMap<String, StoredCredential>>()? {
            if let Some((provider, key)) =
                self.providers.get_mut(&name).filter(|provider| !provider.is_plugins_alone).zip(stored.key)
            {
                provider.set_key(key);
            }
        }
        Ok(())
    }

    pub fn override_key(&mut self, provider: &str, key: &str) {
        self.providers.get_mut(provider).into_iter().for_each(|provider| provider.set_key(Secret::literal(key)));
    }

    /// Says why `model` cannot be asked, if its key is missing. A provider with no `apiKey` needs none.
    pub fn check_key(&self, model: &Model) -> std::result::Result<(), String> {
        let key = self.providers.get(&model.provider).and_then(|provider| provider.api_key.as_ref());
        key.map_or(Ok(None), |key| key.expand(&self.variables)).map(drop).map_err(|cause| {
            let (provider, file) = (&model.provider, self.models_file.display());
            format!("The provider {provider} has no key: {cause}. Set it, or give the provider an apiKey in {file}.")
        })
    }

    /// Where requests for `model` go, and with what.
    pub async fn endpoint(&self, model: &Model, scheme: &AuthScheme) -> std::result::Result<Endpoint, String> {
        if model.base_url.is_empty() && *scheme == AuthScheme::None {
            return Ok(Endpoint::default());
        }
        let provider = self.providers.get(&model.provider).ok_or("it is not configured".to_owned());
        let endpoint = async { self.authorized(Endpoint::new(&model.base_url)?, provider?, model, scheme).await };
        endpoint.await.map_err(|cause| {
            format!(
                "The provider {} cannot be used: {}. See {}.",
                model.provider,
                cause.trim_end(),
                self.models_file.display()
            )
        })
    }

    async fn authorized(
        &self,
        mut endpoint: Endpoint,
        provider: &Provider,
        model: &Model,
        scheme: &AuthScheme,
    ) -> std::result::Result<Endpoint, String> {
        if let Some(key) = &provider.api_key {
            let key = key.resolve(&self.variables).await.map_err(|cause| format!("it has no key, because {cause}"))?;
            endpoint.set_key(scheme, &key)?;
            if provider.auth_header {
                endpoint.set_key(&AuthScheme::Bearer, &key)?;
            }
        }
        for (name, value) in provider.headers.iter().chain(provider.model_headers.get(&model.id).into_iter().flatten())
        {
            let value = value.resolve(&self.variables).await;
            endpoint.set_header(
                name,
                &value.map_err(|cause| format!("its header {name} has no value, because {cause}"))?,
            )?;
        }
        Ok(endpoint)
    }

    /// The environment without any model's key, whichever variable holds it.
    pub fn variables_without_keys(&self) -> Vec<(OsString, OsString)> {
        let keys = self.providers.values().flat_map(|provider| provider.api_key.iter().chain(&provider.replaced_keys));
        let headers =
            self.providers.values().flat_map(|provider| provider.model_headers.values().chain([&provider.headers]));
        let secrets = keys.clone().chain(headers.flat_map(|headers| headers.values()));
        let named: HashSet<_> = secrets.flat_map(Secret::variables).chain(OTHER_KEY_VARIABLES).collect();
        let is_key_name =
            |name: &str| (named.contains(name) || name.ends_with("_API_KEY")) && !ORDINARY_VARIABLES.contains(&name);

        let all = || self.variables.0.iter().map(|(name, value)| (name.to_string_lossy(), value.to_string_lossy()));
        let held = all().filter(|(name, _)| is_key_name(name)).map(|(_, value)| value.trim().to_owned());
        let values = keys.filter_map(|key| key.expand(&self.variables).ok()?).chain(held);
        let values: Vec<_> = values.filter(|value| value.len() >= MIN_KEY_BYTES).collect();
        let is_clean = all().map(|(name, value)| !is_key_name(&name) && !values.iter().any(|key| value.contains(key)));
        self.variables.0.clone().into_iter().zip(is_clean).filter_map(|(pair, clean)| clean.then_some(pair)).collect()
    }
}
