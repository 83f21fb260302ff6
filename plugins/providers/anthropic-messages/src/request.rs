//! A request's headers and body.

use pinion_sdk::provider::{Failure, JsonBody, Request, claude, is_blank};
use serde_json::{Value, json};

use crate::compat::Compat;
use crate::history::{self, Part};
use crate::tools;

/// Whether Claude is told not to think. Other makers' models on this API want their thinking back even then.
pub fn refuses_earlier_thinking(request: &Request, compat: &Compat) -> bool {
    let is_claude = compat.supports_thinking_block_binding || request.model.id.contains("claude");
    is_claude && request.model.reasoning && !request.thinking.is_on()
}

/// The value of `anthropic-beta`.
pub fn betas(request: &Request, compat: &Compat) -> String {
    let mut betas = Vec::new();
    if compat.supports_eager_tool_input_streaming == Some(false) && !request.tools.is_empty() {
        betas.push("fine-grained-tool-streaming-2025-05-14");
    }
    if request.thinking.is_on() && !compat.force_adaptive_thinking {
        betas.push(claude::INTERLEAVED_THINKING);
    }
    if request.thinking.is_on() && compat.supports_thinking_block_binding {
        betas.push(claude::BLOCK_BINDING);
    }
    if tools::can_be_appended(request, compat) {
        betas.push("inline-tools-2026-09-15");
    }
    betas.join(",")
}

pub fn headers<'a>(request: &'a Request, compat: &Compat, betas: &'a str) -> Vec<(&'a str, &'a str)> {
    let mut headers = vec![("anthropic-version", "2023-06-01")];
    if !betas.is_empty() {
        headers.push(("anthropic-beta", betas));
    }
    if compat.send_session_affinity_headers {
        headers.extend(compat.session_affinity_format.headers(None, &["x-session-affinity"], &request.session_id));
    }
    headers
}

pub fn body(request: &Request, compat: &Compat) -> Result<Vec<u8>, Failure> {
    let mut sampling = request.model.sampling()?;
    if request.thinking.is_on() || compat.supports_temperature == Some(false) {
        sampling.retain(|name, _| name != "temperature" && name != "top_k");
    }
    let max_tokens = sampling.get("max_tokens").and_then(Value::as_u64).unwrap_or_else(|| request.output_cap());

    let mut body = JsonBody::new(request, sampling);
    body.field("model", &request.model.id);
    body.field("stream", &true);
    body.field("max_tokens", &max_tokens);
    if request.model.reasoning {
        add_thinking(&mut body, request, compat, max_tokens);
    }
    if !request.tools.is_empty() {
        body.field("tools", &tools::first(request, compat));
    }
    if !is_blank(&request.system_prompt) {
        body.field("system", &[Part::marked_text(&request.system_prompt, request.cache_mark())]);
    }
    body.history("messages", request, |stretch, ids| history::messages(request, compat, stretch, ids));
    Ok(body.finish())
}

fn add_thinking(body: &mut JsonBody, request: &Request, compat: &Compat, max_tokens: u64) {
    let mut asked = claude::thinking(&request.thinking, compat.force_adaptive_thinking, max_tokens);
    if let Some((thinking, _)) = asked.as_mut().filter(|_| compat.supports_thinking_block_binding) {
        claude::drop_stale_thinking(thinking);
    }
    let (thinking, output_config) = asked.unwrap_or((json!({"type": "disabled"}), None));
    body.field("thinking", &thinking);
    if let Some(config) = output_config {
        body.field("output_config", &config);
    }
}
