//! What an API's name implies: its path, and the `compat` that it starts from.

use pinion_sdk::provider::{Failure, Model};
use serde_json::{Map, Value};

use crate::compat::Compat;

const MISTRAL: &str = r#"{
    "promptCacheKeyMode": "enabled",
    "requiresAssistantAfterToolResult": true,
    "requiresMistralToolIds": true,
    "requiresThinkingAsParts": true,
    "requiresToolResultName": true,
    "sendSessionAffinityHeaders": true,
    "sessionAffinityFormat": "mistral",
    "supportsUsageInStreaming": false,
    "thinkingFormat": "mistral"
}"#;

/// The model's URL, and its own `compat` laid over its API's.
pub fn of(model: &Model) -> Result<(String, Compat), Failure> {
    let (path, defaults) = match model.api.as_str() {
        "mistral-conversations" => ("/v1/chat/completions", MISTRAL),
        _ => ("/chat/completions", "{}"),
    };
    let mut compat: Map<String, Value> = serde_json::from_str(defaults).expect("the defaults are an object");
    compat.extend(model.compat::<Map<String, Value>>()?);
    let compat = Model { compat: Value::Object(compat).to_string(), ..model.clone() }.compat()?;
    Ok((format!("{}{path}", model.base_url), compat))
}
