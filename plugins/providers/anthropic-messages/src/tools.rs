//! Tool definitions.

use pinion_sdk::ToolDefinition;
use pinion_sdk::provider::{CacheControl, Request, claude};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::compat::Compat;

#[derive(Default, Serialize)]
pub struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: Map<String, Value>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    eager_input_streaming: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    defer_loading: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<CacheControl>,
}

pub fn can_be_appended(request: &Request, compat: &Compat) -> bool {
    compat.supports_mid_convo_system_messages && compat.supports_mid_convo_tool_changes && !request.tools.is_empty()
}

/// The value of `tools`.
pub fn first<'a>(request: &'a Request, compat: &Compat) -> Vec<Tool<'a>> {
    let mut tools = Vec::from_iter(request.first_tools().into_iter().map(|definition| tool(definition, compat)));
    if let Some(last) = tools.last_mut().filter(|_| compat.supports_cache_control_on_tools != Some(false)) {
        last.cache_control = request.cache_mark();
    }
    // The first late tool makes Anthropic add text to the prompt. A hidden tool puts that in the cache from the start.
    if can_be_appended(request, compat) {
        let (name, description) = ("pinion_reserved", "This tool is never loaded.");
        let input_schema = Map::from_iter([("type".into(), "object".into())]);
        tools.push(Tool { name, description, input_schema, defer_loading: true, ..Tool::default() });
    }
    tools
}

pub fn tool<'a>(definition: &'a ToolDefinition, compat: &Compat) -> Tool<'a> {
    Tool {
        name: &definition.name,
        description: &definition.description,
        input_schema: claude::schema(definition),
        eager_input_streaming: compat.supports_eager_tool_input_streaming == Some(true),
        ..Tool::default()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_schema_loses_only_the_combinators_at_its_root() {
        let kept =
            json!({"properties": {"a": {"anyOf": [{"$ref": "#/$defs/a"}]}}, "$defs": {"a": {}}, "type": "object"});
        let mut schema = kept.clone();
        for keyword in ["anyOf", "oneOf", "allOf"] {
            schema[keyword] = json!([{"required": ["a"]}]);
        }
        let definition =
            ToolDefinition { name: "t".into(), description: String::new(), parameters: schema.to_string() };
        assert_eq!(Value::Object(tool(&definition, &Compat::default()).input_schema), kept);
    }
}
