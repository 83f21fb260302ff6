//! How a service differs from its look-alikes. `docs/apis/chat-completions.md` describes each key.

use pinion_sdk::provider::{AffinityFormat, CacheKeyMode};
use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Compat {
    pub cache_control_format: Option<CacheControlFormat>,
    pub chat_template_args: Map<String, Value>,
    pub chat_template_kwargs: Map<String, Value>,
    pub max_tokens_field: Option<String>,
    pub open_router_routing: Map<String, Value>,
    pub prompt_cache_key_mode: CacheKeyMode,
    pub reports_overflow_as_empty_error: bool,
    pub requires_assistant_after_tool_result: bool,
    pub requires_mistral_tool_ids: bool,
    pub requires_non_null_assistant_content: bool,
    pub requires_reasoning_content_on_assistant_messages: bool,
    pub requires_thinking_as_parts: bool,
    pub requires_thinking_as_text: bool,
    pub requires_thought_signatures: Option<bool>,
    pub requires_tool_result_name: bool,
    pub requires_tools_with_tool_history: bool,
    pub send_session_affinity_headers: bool,
    pub session_affinity_format: AffinityFormat,
    pub supports_developer_role: bool,
    pub supports_explicit_prompt_cache_mode: bool,
    pub supports_finish_reason: Option<bool>,
    pub supports_reasoning_effort: Option<bool>,
    pub supports_store: bool,
    pub supports_thinking_token_budget: bool,
    pub supports_usage_in_streaming: Option<bool>,
    pub thinking_format: ThinkingFormat,
    pub thinking_token_budget_field: Option<String>,
    pub vercel_gateway_routing: Map<String, Value>,
    pub vllm_priority: Option<Value>,
    pub zai_tool_stream: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CacheControlFormat {
    Anthropic,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ThinkingFormat {
    #[default]
    Openai,
    Openrouter,
    #[serde(alias = "ant-ling")]
    Deepseek,
    Together,
    Baseten,
    Zai,
    Qwen,
    ChatTemplate,
    QwenChatTemplate,
    StringThinking,
    Mistral,
}
