//! Asks for a thinking level, in whichever way the model wants it.

use pinion_sdk::provider::{Request, Thinking, claude};
use serde_json::{Map, Value, json};

use crate::compat::{Compat, ThinkingFormat};

/// Claude 5 thinks unless it is told not to. Claude 4 thinks only when asked, and Opus 4.7 refuses to be told.
pub fn is_turned_off(Request { model, thinking, .. }: &Request, compat: &Compat) -> bool {
    let is_claude = compat.thinking_format == Some(ThinkingFormat::Anthropic);
    let thinks = compat.thinks_by_default.unwrap_or(compat.force_adaptive_thinking && !model.id.contains("-4-"));
    model.reasoning && is_claude && thinks && !thinking.is_on()
}

/// The fields for `additionalModelRequestFields`. Takes from `inference` what they do not allow beside them.
pub fn fields(request: &Request, compat: &Compat, inference: &mut Map<String, Value>) -> Map<String, Value> {
    let thinking = &request.thinking;
    // An effort for `off` is sent only where the model has a name for it.
    let effort = (thinking.is_on() || thinking.effort.is_some()).then(|| thinking.coarse_effort());
    let (name, value) = match compat.thinking_format.zip(effort) {
        _ if is_turned_off(request, compat) => ("thinking", json!({"type": "disabled"})),
        Some((ThinkingFormat::Anthropic, _)) => return anthropic(thinking, compat, inference),
        Some((ThinkingFormat::Openai, effort)) => ("reasoning_effort", effort.into()),
        Some((ThinkingFormat::OpenaiResponses, effort)) => ("reasoning", json!({"effort": effort})),
        Some((ThinkingFormat::Nova, effort)) if thinking.is_on() => {
            if effort == "high" {
                inference.retain(|name, _| name == "stopSequences");
            }
            ("reasoningConfig", json!({"type": "enabled", "maxReasoningEffort": effort}))
        }
        _ => return Map::new(),
    };
    Map::from_iter([(name.into(), value)])
}

fn anthropic(thinking: &Thinking, compat: &Compat, inference: &mut Map<String, Value>) -> Map<String, Value> {
    let max_tokens = inference.get("maxTokens").and_then(Value::as_u64).unwrap_or(u64::MAX);
    let mut fields = Map::new();
    let Some((mut asked, output_config)) = claude::thinking(thinking, compat.force_adaptive_thinking, max_tokens)
    else {
        return fields;
    };
    inference.shift_remove("temperature");
    if let Some(asked) = asked.as_object_mut().filter(|_| compat.supports_thinking_display == Some(false)) {
        asked.shift_remove("display");
    }
    let mut betas = Vec::from_iter((!compat.force_adaptive_thinking).then_some(claude::INTERLEAVED_THINKING));
    if compat.supports_thinking_block_binding {
        claude::drop_stale_thinking(&mut asked);
        betas.push(claude::BLOCK_BINDING);
    }
    fields.insert("thinking".into(), asked);
    fields.extend(output_config.map(|config| ("output_config".into(), config)));
    fields.extend((!betas.is_empty()).then(|| ("anthropic_beta".into(), betas.into())));
    fields
}
