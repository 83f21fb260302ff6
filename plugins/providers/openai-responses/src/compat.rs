//! How a service differs from OpenAI's own. `docs/apis/responses.md` describes each key.

use pinion_sdk::provider::{AffinityFormat, CacheKeyMode};
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Compat {
    pub api_version: Option<String>,
    pub requires_developer_role: bool,
    pub requires_tools_as_input: bool,
    pub prompt_cache_key_mode: CacheKeyMode,
    pub session_affinity_format: AffinityFormat,
    pub supports_developer_role: Option<bool>,
    pub supports_explicit_prompt_cache_mode: bool,
    pub supports_long_cache_retention: Option<bool>,
    pub supports_max_output_tokens: Option<bool>,
    pub supports_strict_mode: Option<bool>,
}
