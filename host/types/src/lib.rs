//! The values that pinion's crates pass to each other: messages, events, usage and models.
//!
//! Their JSON form is pi's, because it is also the session format and the event stream. Fields that
//! pinion does not know are kept in `extra`. Nothing here does I/O.

mod content;
mod event;
mod message;
mod model;
mod system;
mod thinking;
mod tool;
mod usage;

pub use content::{Block, Content, Image, ToolCall, UserContent, text_of};
pub use event::{CallName, Compacted, CompactionReason, Event, ReplyUpdate};
pub use message::{
    AssistantMessage, BashExecution, BranchSummary, CompactionSummary, CustomMessage, Message, StopReason,
    ToolResultMessage, UserMessage,
};
pub use model::{InputKind, Model};
pub use system::{Instructions, SystemMessage, ToolReference};
pub use thinking::ThinkingLevel;
pub use tool::{ToolDefinition, ToolOutput};
pub use usage::{Cost, PriceTier, Prices, Rates, Usage};

/// A JSON object.
pub type Object = serde_json::Map<String, serde_json::Value>;

/// Milliseconds since 1970, the unit of a message's `timestamp`.
pub fn now_ms() -> u64 {
    std::time::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_millis() as u64)
}

fn is_false(value: &bool) -> bool {
    !value
}

/// Parses JSON from a model or a plugin that is to be saved in a session.
///
/// A session wraps it in a few more levels, and has to stay within the depth that can be read back.
pub fn parse_storable(json: &str) -> Result<serde_json::Value, String> {
    use serde_json::Value;
    const MAX_DEPTH: usize = 100;
    fn depth(value: &Value) -> usize {
        match value {
            Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
            Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
            _ => 0,
        }
    }
    let value = serde_json::from_str(json).map_err(|cause| cause.to_string())?;
    if depth(&value) > MAX_DEPTH { Err(format!("nested more than {MAX_DEPTH} levels deep")) } else { Ok(value) }
}
