//! A request's body.

use pinion_sdk::provider::{CacheKeyMode, Failure, JsonBody, Request};
use serde_json::json;

use crate::compat::Compat;
use crate::history;

const MIN_OUTPUT_TOKENS: u64 = 16;

pub fn body(request: &Request, compat: &Compat) -> Result<Vec<u8>, Failure> {
    let mut body = JsonBody::new(request, request.model.sampling()?);
    body.field("model", &request.model.id);
    body.field("stream", &true);
    body.field("store", &false);
    if compat.supports_max_output_tokens != Some(false) && request.model.max_tokens > 0 {
        body.field("max_output_tokens", &request.output_cap().max(MIN_OUTPUT_TOKENS));
    }
    if let Some(key) = request.cache_key().filter(|_| compat.prompt_cache_key_mode != CacheKeyMode::Disabled) {
        body.field("prompt_cache_key", key);
    }
    if compat.supports_long_cache_retention != Some(false) || request.one_off {
        body.cache_lifetime(request, compat.supports_explicit_prompt_cache_mode);
    }
    if request.model.reasoning {
        let mut reasoning = json!({"effort": request.thinking.effort_name().unwrap_or("none")});
        if request.thinking.is_on() {
            reasoning["summary"] = "auto".into();
        }
        body.field("reasoning", &reasoning);
        body.field("include", &["reasoning.encrypted_content"]);
    }
    let tools = history::tools(request.first_tools(), compat);
    if !tools.is_empty() && !compat.requires_tools_as_input {
        body.field("tools", &tools);
    }
    body.history("input", request, |stretch, ids| history::input(request, compat, stretch, ids));
    Ok(body.finish())
}
