//! A request's headers and body.

use pinion_sdk::provider::{CacheControl, CacheKeyMode, Failure, Function, JsonBody, Request};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::compat::Compat;
use crate::{history, thinking};

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    function: Function<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<CacheControl>,
}

pub fn headers<'a>(request: &'a Request, compat: &Compat) -> Vec<(&'a str, &'a str)> {
    if !compat.send_session_affinity_headers {
        return Vec::new();
    }
    let usual = ["x-client-request-id", "x-session-affinity"];
    compat.session_affinity_format.headers(Some("session_id"), &usual, &request.session_id)
}

/// The output limit in `samplingParams`. OpenAI refuses a request that has it under both names.
pub fn own_cap(sampling: &Map<String, Value>) -> Option<u64> {
    ["max_tokens", "max_completion_tokens"].iter().find_map(|name| sampling.get(*name)?.as_u64())
}

pub fn body(request: &Request, compat: &Compat) -> Result<Vec<u8>, Failure> {
    let sampling = request.model.sampling()?;
    let own_cap = own_cap(&sampling);
    let cap = own_cap.unwrap_or_else(|| request.output_cap());

    let mut body = JsonBody::new(request, sampling);
    body.field("model", &request.model.id);
    body.field("stream", &true);
    if compat.supports_usage_in_streaming != Some(false) {
        body.field("stream_options", &json!({"include_usage": true}));
    }
    if own_cap.is_none() && cap > 0 {
        body.field(compat.max_tokens_field.as_deref().unwrap_or("max_tokens"), &cap);
    }
    if compat.supports_store {
        body.field("store", &false);
    }
    if let Some(key) = request.cache_key().filter(|_| compat.prompt_cache_key_mode == CacheKeyMode::Enabled) {
        body.field("prompt_cache_key", key);
    }
    if compat.prompt_cache_key_mode == CacheKeyMode::Enabled || compat.supports_explicit_prompt_cache_mode {
        body.cache_lifetime(request, compat.supports_explicit_prompt_cache_mode);
    }
    if request.model.reasoning {
        thinking::add(&mut body, &request.thinking, compat, cap);
    }
    add_routing(&mut body, compat);
    add_tools(&mut body, request, compat);
    body.history("messages", request, |stretch, ids| history::messages(request, compat, stretch, ids));
    Ok(body.finish())
}

fn add_routing(body: &mut JsonBody, compat: &Compat) {
    if !compat.open_router_routing.is_empty() {
        body.field("provider", &compat.open_router_routing);
    }
    if !compat.vercel_gateway_routing.is_empty() {
        body.field("providerOptions", &json!({"gateway": compat.vercel_gateway_routing}));
    }
    if let Some(priority) = &compat.vllm_priority {
        body.field("priority", priority);
    }
}

fn add_tools(body: &mut JsonBody, request: &Request, compat: &Compat) {
    let mut tools: Vec<_> =
        request.tools.iter().map(|tool| Tool { function: tool.into(), cache_control: None }).collect();
    if let Some(last) = tools.last_mut() {
        last.cache_control = compat.cache_control_format.as_ref().and(request.cache_mark());
        if compat.zai_tool_stream {
            body.field("tool_stream", &true);
        }
    }
    if !tools.is_empty() || (compat.requires_tools_with_tool_history && request.has_results()) {
        body.field("tools", &tools);
    }
}
