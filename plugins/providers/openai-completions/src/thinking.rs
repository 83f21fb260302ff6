//! Asks for a thinking level, in whichever way the service wants it.

use pinion_sdk::provider::{JsonBody, Thinking};
use serde_json::{Map, Value, json};

use crate::compat::{Compat, ThinkingFormat};

pub fn add(body: &mut JsonBody, thinking: &Thinking, compat: &Compat, output_cap: u64) {
    let is_on = thinking.is_on();
    let effort = thinking.effort_name();
    let budget = Some(thinking.budget_within(output_cap)).filter(|budget| *budget > 0);
    let switch = if is_on { "enabled" } else { "disabled" };
    let template = |values| Some(fill(values, thinking, budget)).filter(|values| !values.is_empty()).map(Value::Object);

    let effort_if_on = effort.filter(|_| is_on);
    let (name, value, plain_effort) = match compat.thinking_format {
        ThinkingFormat::Openai => ("", None, effort),
        ThinkingFormat::Openrouter => ("reasoning", Some(json!({"effort": effort.unwrap_or("none")})), None),
        ThinkingFormat::Zai if is_on => ("thinking", Some(json!({"type": switch, "clear_thinking": false})), effort),
        ThinkingFormat::Zai | ThinkingFormat::Deepseek => ("thinking", Some(json!({"type": switch})), effort_if_on),
        ThinkingFormat::Together => ("reasoning", Some(json!({"enabled": is_on})), effort_if_on),
        ThinkingFormat::Qwen => ("enable_thinking", Some(is_on.into()), effort_if_on),
        ThinkingFormat::QwenChatTemplate => {
            ("chat_template_kwargs", Some(json!({"enable_thinking": is_on, "preserve_thinking": true})), None)
        }
        ThinkingFormat::ChatTemplate => ("chat_template_kwargs", template(&compat.chat_template_kwargs), None),
        ThinkingFormat::Baseten => ("chat_template_args", template(&compat.chat_template_args), effort),
        ThinkingFormat::StringThinking => ("thinking", Some(effort.unwrap_or("none").into()), None),
        // Each model takes only some efforts, so none is sent that its `thinkingLevelMap` does not name.
        ThinkingFormat::Mistral if thinking.effort.is_some() => ("", None, effort),
        ThinkingFormat::Mistral => ("prompt_mode", is_on.then(|| "reasoning".into()), None),
    };
    if let Some(value) = value {
        body.field(name, &value);
    }
    if let Some(effort) = plain_effort.filter(|_| compat.supports_reasoning_effort != Some(false)) {
        body.field("reasoning_effort", effort);
    }
    let usual_field = compat.supports_thinking_token_budget.then_some("thinking_token_budget");
    if let Some((name, budget)) = compat.thinking_token_budget_field.as_deref().or(usual_field).zip(budget) {
        body.field(name, &budget);
    }
}

/// Puts a value in place of each `{"$var": …}`, and leaves out those that have none.
fn fill(values: &Map<String, Value>, thinking: &Thinking, budget: Option<u64>) -> Map<String, Value> {
    let filled = values.iter().filter_map(|(name, value)| {
        let value = match value["$var"].as_str() {
            None => value.clone(),
            Some(_) if value["omitWhenOff"] == true && !thinking.is_on() => return None,
            Some("thinking.enabled") => thinking.is_on().into(),
            Some("thinking.budget") => budget?.into(),
            Some(_) => thinking.effort_name()?.into(),
        };
        Some((name.clone(), value))
    });
    filled.collect()
}
