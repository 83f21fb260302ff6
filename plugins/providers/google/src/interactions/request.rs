//! A request's body.

use pinion_sdk::ToolDefinition;
use pinion_sdk::provider::{Failure, JsonBody, Request, is_blank};
use serde_json::{Map, Value, json};

use super::history;
use crate::compat::Compat;
use crate::{schema, thinking};

/// The fields of `samplingParams` that are no part of `generation_config`.
const TOP_LEVEL: &[&str] = &[
    "cached_content",
    "environment",
    "labels",
    "response_format",
    "response_mime_type",
    "response_modalities",
    "safety_settings",
    "service_tier",
    "store",
    "system_instruction",
    "tools",
    "webhook_config",
];

pub fn body(request: &Request, compat: &Compat) -> Result<Vec<u8>, Failure> {
    let mut sampling = request.model.sampling()?;
    if let Some(Value::Object(nested)) = sampling.shift_remove("generation_config") {
        sampling.extend(nested);
    }
    let (top, mut config): (Map<_, _>, Map<_, _>) =
        sampling.into_iter().partition(|(name, _)| TOP_LEVEL.contains(&name.as_str()));
    config.entry("max_output_tokens").or_insert_with(|| Some(request.output_cap()).filter(|cap| *cap > 0).into());
    // A number in `thinkingLevelMap` is a budget, which this API does not take.
    if let Some(level) = thinking::level(&request.thinking).filter(|level| level.starts_with(char::is_alphabetic)) {
        config.entry("thinking_level").or_insert(level.to_ascii_lowercase().into());
    }
    if request.thinking.is_on() {
        config.entry("thinking_summaries").or_insert("auto".into());
    }
    config.retain(|_, value| !value.is_null());

    let mut body = JsonBody::new(request, top);
    body.field("model", &request.model.id);
    body.field("stream", &true);
    body.field("store", &false);
    body.field("generation_config", &config);
    if !is_blank(&request.system_prompt) {
        body.field("system_instruction", &request.system_prompt);
    }
    if !request.tools.is_empty() {
        body.field("tools", &Value::from_iter(request.tools.iter().map(tool)));
    }
    body.history("input", request, |stretch, ids| history::steps(stretch.messages, ids, compat));
    Ok(body.finish())
}

fn tool(tool: &ToolDefinition) -> Value {
    let schema = schema::parameters(&tool.parameters);
    json!({"type": "function", "name": tool.name, "description": tool.description, "parameters": schema})
}
