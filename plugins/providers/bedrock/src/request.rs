//! A request's URL and body.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use pinion_sdk::ToolDefinition;
use pinion_sdk::provider::{Failure, JsonBody, Model, Request, claude, is_blank};
use serde_json::{Map, Value, json};

use crate::compat::Compat;
use crate::history::{self, Part};
use crate::thinking;

/// What AWS's own clients escape. An ARN has `:` and `/`.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// The usual `samplingParams`, and their names in `inferenceConfig`.
const INFERENCE: [(&str, &str); 3] = [("max_tokens", "maxTokens"), ("temperature", "temperature"), ("top_p", "topP")];

pub fn url(model: &Model) -> String {
    format!("{}/model/{}/converse-stream", model.base_url, utf8_percent_encode(&model.id, RESERVED))
}

pub fn body(request: &Request, compat: &Compat) -> Result<Vec<u8>, Failure> {
    let mut sampling = request.model.sampling()?;
    let mut inference = Map::new();
    inference.extend(Some(request.output_cap()).filter(|cap| *cap > 0).map(|cap| ("maxTokens".into(), cap.into())));
    inference.extend(INFERENCE.iter().filter_map(|(usual, own)| Some(((*own).into(), sampling.shift_remove(*usual)?))));
    overlay(&mut inference, &mut sampling, "inferenceConfig");
    let mut additional =
        if request.model.reasoning { thinking::fields(request, compat, &mut inference) } else { Map::new() };
    let needed = additional.get("anthropic_beta").and_then(Value::as_array).cloned().unwrap_or_default();
    overlay(&mut additional, &mut sampling, "additionalModelRequestFields");
    // The user's betas must not replace those that `thinking` depends on.
    if let Some(Value::Array(betas)) = additional.get_mut("anthropic_beta") {
        betas.extend(Vec::from_iter(needed.into_iter().filter(|beta| !betas.contains(beta))));
    }

    let mut body = JsonBody::new(request, sampling);
    for (name, fields) in [("inferenceConfig", inference), ("additionalModelRequestFields", additional)] {
        if !fields.is_empty() {
            body.field(name, &fields);
        }
    }
    if let Some(tools) = tools(request) {
        body.field("toolConfig", &Map::from_iter([("tools".into(), tools)]));
    }
    // The point after the system prompt covers the tools too, and fewer models take one among those.
    let mark = || request.cache_mark().filter(|_| compat.supports_prompt_caching).map(Part::cache_point);
    if let Some(prompt) = Part::text(&request.system_prompt) {
        body.field("system", &Vec::from_iter([prompt].into_iter().chain(mark())));
    }
    body.history("messages", request, |stretch, ids| history::messages(stretch, ids, compat, mark()));
    Ok(body.finish())
}

/// Moves the user's object `name` into `fields` key by key, so that one setting does not lose the rest.
fn overlay(fields: &mut Map<String, Value>, sampling: &mut Map<String, Value>, name: &str) {
    if let Some(Value::Object(own)) = sampling.get_mut(name) {
        fields.append(own);
        sampling.shift_remove(name);
    }
    fields.retain(|_, value| !value.is_null());
}

fn tools(request: &Request) -> Option<Value> {
    if !request.tools.is_empty() {
        return Some(request.tools.iter().map(tool).collect());
    }
    // A history with calls is refused unless there is a tool.
    request.has_results().then(|| {
        let description = "No tools are available now. Do not call this.".into();
        let parameters = r#"{"properties":{}}"#.into();
        vec![tool(&ToolDefinition { name: "none".into(), description, parameters })].into()
    })
}

fn tool(definition: &ToolDefinition) -> Value {
    let mut tool = json!({"toolSpec": {"name": definition.name}});
    if !is_blank(&definition.description) {
        tool["toolSpec"]["description"] = definition.description.as_str().into();
    }
    tool["toolSpec"]["inputSchema"]["json"] = claude::schema(definition).into();
    tool
}
