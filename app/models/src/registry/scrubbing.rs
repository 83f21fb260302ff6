//! Which variables commands must not see.

use std::collections::HashSet;
use std::ffi::OsString;

use super::Registry;
use crate::secret::Secret;

/// Keys of other programs for the same models, whose names do not end in `_API_KEY`.
const OTHER_KEY_VARIABLES: [&str; 3] = ["ANTHROPIC_OAUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "COPILOT_GITHUB_TOKEN"];
/// A shorter key is a stand-in such as `ollama`, which other variables hold by chance.
const MIN_KEY_BYTES: usize = 12;
/// A header may quote these, and commands need them.
const ORDINARY_VARIABLES: [&str; 5] = ["HOME", "HOSTNAME", "LOGNAME", "PATH", "USER"];

impl Registry {
    /// The keys that are known without running a command, each with its variable's name or else its provider's.
    pub fn keys(&self) -> impl Iterator<Item = (String, String)> {
        self.providers.iter().flat_map(move |(provider, entry)| {
            entry.access.keys().filter_map(move |key| {
                let value = key.expand(&self.variables).ok()?.filter(|value| value.len() >= MIN_KEY_BYTES)?;
                Some((key.variables().next().map_or_else(|| format!("{provider}.apiKey"), Into::into), value))
            })
        })
    }

    /// The environment without any model's key, whichever variable holds it.
    pub fn variables_without_keys(&self) -> Vec<(OsString, OsString)> {
        self.variables_without(true)
    }

    /// The same with the keys of other services, such as a search engine's, and those of plugins' own providers.
    pub fn variables_without_users_keys(&self) -> Vec<(OsString, OsString)> {
        self.variables_without(false)
    }

    fn variables_without(&self, is_for_any_key: bool) -> Vec<(OsString, OsString)> {
        let providers = self.providers.values().filter(|it| is_for_any_key || !it.is_from_plugin || it.is_configured);
        let accesses = providers.map(|provider| &provider.access);
        let keys = accesses.clone().flat_map(|access| access.keys());
        let headers = accesses.flat_map(|access| access.model_headers.values().chain([&access.headers]));
        let secrets = keys.clone().chain(headers.flat_map(|headers| headers.values()));
        let named: HashSet<_> = secrets.flat_map(Secret::variables).chain(OTHER_KEY_VARIABLES).collect();
        let is_key_name = |name: &str| {
            (named.contains(name) || (is_for_any_key && name.ends_with("_API_KEY")))
                && !ORDINARY_VARIABLES.contains(&name)
        };

        let all = || self.variables.0.iter().map(|(name, value)| (name.to_string_lossy(), value.to_string_lossy()));
        let held = all().filter(|(name, _)| is_key_name(name)).map(|(_, value)| value.trim().to_owned());
        let values = keys.filter_map(|key| key.expand(&self.variables).ok()?).chain(held);
        let values: Vec<_> = values.filter(|value| value.len() >= MIN_KEY_BYTES).collect();
        let is_clean = all().map(|(name, value)| !is_key_name(&name) && !values.iter().any(|key| value.contains(key)));
        self.variables.0.clone().into_iter().zip(is_clean).filter_map(|(pair, clean)| clean.then_some(pair)).collect()
    }
}
