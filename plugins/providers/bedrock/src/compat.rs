//! How a model differs from the others on Bedrock. `docs/apis/bedrock.md` describes each key.

use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Compat {
    pub force_adaptive_thinking: bool,
    pub supports_prompt_caching: bool,
    pub supports_reasoning_replay: Option<bool>,
    pub supports_thinking_block_binding: bool,
    pub supports_thinking_display: Option<bool>,
    /// Unset trusts a model to take back the signatures that it gave.
    pub supports_thinking_signature: Option<bool>,
    pub thinking_format: Option<ThinkingFormat>,
    pub thinks_by_default: Option<bool>,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum ThinkingFormat {
    Anthropic,
    Openai,
    OpenaiResponses,
    Nova,
}

impl Compat {
    /// Whether the model refuses thinking that has no signature.
    pub fn requires_signature(&self) -> bool {
        self.supports_thinking_signature.unwrap_or(self.thinking_format == Some(ThinkingFormat::Anthropic))
    }
}
