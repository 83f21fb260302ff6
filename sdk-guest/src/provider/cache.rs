//! The ways to ask a provider to cache a prompt.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{JsonBody, Request};

/// The value of a `cache_control` field: the prompt up to here is worth caching.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(into = "Value")]
pub enum CacheControl {
    /// The entry lasts for the provider's default time.
    Ephemeral,
    /// The entry lasts for an hour.
    Hour,
}

impl From<CacheControl> for Value {
    fn from(mark: CacheControl) -> Self {
        match mark {
            CacheControl::Ephemeral => json!({"type": "ephemeral"}),
            CacheControl::Hour => json!({"type": "ephemeral", "ttl": "1h"}),
        }
    }
}

/// The value of OpenAI's `prompt_cache_options`.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(tag = "mode", rename_all = "lowercase")]
pub enum CacheOptions {
    /// Only what is marked is written to the cache. Otherwise every prompt is, and that is billed.
    Explicit,
}

impl JsonBody {
    /// Tells OpenAI how long to keep the prompt. `is_billed` is for models that charge for a write to the cache.
    pub fn cache_lifetime(&mut self, request: &Request, is_billed: bool) {
        match (request.cache_mark(), is_billed) {
            (None, true) => self.field("prompt_cache_options", &CacheOptions::Explicit),
            (Some(CacheControl::Hour), true) => self.field("prompt_cache_options", &json!({"ttl": "30m"})),
            (Some(CacheControl::Hour), false) => self.field("prompt_cache_retention", "24h"),
            _ => {}
        }
    }
}

/// The values of `compat.promptCacheKeyMode`.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum CacheKeyMode {
    /// The adapter decides.
    #[default]
    Auto,
    /// Always send the key.
    Enabled,
    /// Never send it.
    Disabled,
}

/// The values of `compat.sessionAffinityFormat`: which headers keep a conversation on the replica that has its cache.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum AffinityFormat {
    /// All of the API's usual headers are sent.
    #[default]
    Openai,
    /// The usual headers are sent, less the one that is named for the session.
    OpenaiNosession,
    /// `x-session-id` alone.
    Openrouter,
    /// `x-affinity` alone.
    Mistral,
}

impl AffinityFormat {
    /// The headers that carry `session_id`. Each API has its own `usual` ones, and may have a `session` one.
    pub fn headers<'a>(
        self,
        session: Option<&'a str>,
        usual: &[&'a str],
        session_id: &'a str,
    ) -> Vec<(&'a str, &'a str)> {
        let names = match self {
            _ if session_id.is_empty() => Vec::new(),
            Self::Openai => [session.as_slice(), usual].concat(),
            Self::OpenaiNosession => usual.to_vec(),
            Self::Openrouter => vec!["x-session-id"],
            Self::Mistral => vec!["x-affinity"],
        };
        names.into_iter().map(|name| (name, session_id)).collect()
    }
}
