//! A request's body.

use pinion_sdk::ToolDefinition;
use pinion_sdk::provider::{Failure, JsonBody, Request, Thinking, is_blank};
use serde_json::{Map, Value, json};

use super::history;
use crate::compat::{Compat, ThinkingFormat};
use crate::schema;
use crate::thinking::level;

/// The least that every model with a budget accepts.
const MIN_BUDGET_TOKENS: u64 = 512;

/// The fields of `samplingParams` that are no part of `generationConfig`.
const TOP_LEVEL: &[&str] = &[
    "cachedContent",
    "labels",
    "modelArmorConfig",
    "safetySettings",
    "serviceTier",
    "store",
    "systemInstruction",
    "toolConfig",
    "tools",
];

pub fn body(request: &Request, compat: &Compat) -> Result<Vec<u8>, Failure> {
    let mut sampling = request.model.sampling()?;
    if let Some(Value::Object(nested)) = sampling.shift_remove("generationConfig") {
        sampling.extend(nested);
    }
    let (top, mut config): (Map<_, _>, Map<_, _>) = sampling
        .into_iter()
        .map(|(name, value)| (camel_case(&name), value))
        .partition(|(name, _)| TOP_LEVEL.contains(&name.as_str()));
    let cap = config.entry("maxOutputTokens").or_insert_with(|| request.output_cap().into()).as_u64();
    if request.model.reasoning {
        let thinking = thinking(&request.thinking, compat.thinking_format, cap.unwrap_or(request.model.max_tokens));
        config.entry("thinkingConfig").or_insert(thinking);
    }
    config.retain(|_, value| !value.is_null());

    let mut body = JsonBody::new(request, top);
    body.field("generationConfig", &config);
    if !is_blank(&request.system_prompt) {
        body.field("systemInstruction", &history::instruction(&request.system_prompt));
    }
    if !request.tools.is_empty() {
        body.field("tools", &json!([{"functionDeclarations": Value::from_iter(request.tools.iter().map(tool))}]));
    }
    body.history("contents", request, |stretch, ids| history::contents(stretch.messages, ids, compat));
    Ok(body.finish())
}

/// The API takes a name in either form, but not in both.
fn camel_case(name: &str) -> String {
    let mut words = name.split('_');
    let first = words.next().unwrap_or_default().to_owned();
    words.fold(first, |mut name, word| {
        let mut letters = word.chars();
        name.extend(letters.next().map(|letter| letter.to_ascii_uppercase()));
        name + letters.as_str()
    })
}

fn thinking(thinking: &Thinking, format: ThinkingFormat, output_cap: u64) -> Value {
    let mapped_budget = thinking.effort.as_deref().and_then(|effort| effort.parse::<i32>().ok());
    let mut config = match (mapped_budget, format, level(thinking)) {
        (Some(budget), ..) => json!({"thinkingBudget": budget}),
        (_, ThinkingFormat::Level, Some(level)) => json!({"thinkingLevel": level.to_ascii_uppercase()}),
        _ if thinking.is_on() => json!({"thinkingBudget": thinking.budget_within(output_cap).max(MIN_BUDGET_TOKENS)}),
        _ => json!({"thinkingBudget": 0}),
    };
    if thinking.is_on() {
        config["includeThoughts"] = true.into();
    }
    config
}

fn tool(tool: &ToolDefinition) -> Value {
    let schema = schema::parameters(&tool.parameters);
    json!({"name": tool.name, "description": tool.description, "parametersJsonSchema": schema})
}
