//! How a service differs from Anthropic's own. `docs/apis/anthropic.md` describes each key.

use pinion_sdk::provider::AffinityFormat;
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Compat {
    pub allow_empty_signature: bool,
    pub force_adaptive_thinking: bool,
    pub send_session_affinity_headers: bool,
    pub session_affinity_format: AffinityFormat,
    pub supports_cache_control_on_tools: Option<bool>,
    /// Unset asks in neither way, because gateways refuse one or the other.
    pub supports_eager_tool_input_streaming: Option<bool>,
    pub supports_mid_convo_system_messages: bool,
    pub supports_mid_convo_tool_changes: bool,
    pub supports_temperature: Option<bool>,
    pub supports_thinking_block_binding: bool,
}
