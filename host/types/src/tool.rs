//! What a tool is to the model, and what it gives back.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Content;

/// A tool as the model sees it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ToolDefinition {
    /// What the model calls it by.
    pub name: String,
    /// What the tool does.
    pub description: String,
    /// A JSON Schema for its arguments.
    pub parameters: Value,
}

/// What a tool call gives back, in the end or so far.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolOutput {
    /// What the model reads.
    pub content: Vec<Content>,
    /// Data for display, which the model never sees.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details: Option<Value>,
    /// The call failed. Events carry this beside the output.
    #[serde(skip)]
    pub is_error: bool,
}

impl ToolOutput {
    /// A result that is one piece of text.
    pub fn text(text: impl Into<String>) -> Self {
        Self { content: vec![Content::text(text)], ..Self::default() }
    }

    /// A failure, in words that the model can act on.
    pub fn error(text: impl Into<String>) -> Self {
        Self { is_error: true, ..Self::text(text) }
    }
}

/// What a call is about, with the name of that argument.
pub fn subject(arguments: &Value) -> Option<(&'static str, &str)> {
    const FIRST_OF: [&str; 7] = ["command", "pattern", "path", "query", "url", "task", "question"];
    FIRST_OF.into_iter().find_map(|name| Some((name, arguments[name].as_str()?)))
}
