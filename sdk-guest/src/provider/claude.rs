//! What Claude models ask for, through whichever API they are reached.

use serde_json::{Map, Value, json};

use super::{Request, Thinking};
use crate::ToolDefinition;
use crate::messages::{Block, Message};

/// The beta that lets thinking with a budget go on between calls. Adaptive thinking does so unasked.
pub const INTERLEAVED_THINKING: &str = "interleaved-thinking-2025-05-14";
/// The beta for [`drop_stale_thinking`].
pub const BLOCK_BINDING: &str = "thinking-binding-controls-2026-08-01";
/// The text of a thinking block that the provider withheld.
pub const REDACTED_TEXT: &str = "[Reasoning redacted]";

const MIN_BUDGET_TOKENS: u64 = 1024;

/// The `thinking` field, and the `output_config` that adaptive thinking has beside it.
/// There is neither if thinking is off, or if the least budget does not fit in `max_tokens`.
pub fn thinking(thinking: &Thinking, is_adaptive: bool, max_tokens: u64) -> Option<(Value, Option<Value>)> {
    if thinking.is_on() && is_adaptive {
        // Newer models withhold the text unless it is asked for.
        Some((json!({"type": "adaptive", "display": "summarized"}), Some(json!({"effort": thinking.coarse_effort()}))))
    } else if thinking.is_on() && max_tokens > MIN_BUDGET_TOKENS {
        let budget = thinking.budget_within(max_tokens).max(MIN_BUDGET_TOKENS);
        Some((json!({"type": "enabled", "budget_tokens": budget}), None))
    } else {
        None
    }
}

/// Changes the `thinking` field. Otherwise a compaction, or another system prompt, makes earlier thinking an error.
pub fn drop_stale_thinking(thinking: &mut Value) {
    thinking["block_binding"] = json!({"prefix_mismatch_behavior": "drop_block"});
}

/// Takes signed thinking out of the history, for a request that turns thinking off.
/// Such a request cannot ask for [`drop_stale_thinking`], and the model would not read the blocks anyway.
pub fn remove_signed_thinking(request: &mut Request) {
    for message in &mut request.messages {
        if let Message::Assistant(reply) = message {
            reply.content.retain(|block| !matches!(block, Block::Thinking(thinking) if thinking.signature.is_some()));
        }
    }
}

/// A tool's schema, less what is refused at its root. The host still checks each call against all of it.
pub fn schema(tool: &ToolDefinition) -> Map<String, Value> {
    let mut schema: Map<String, Value> = serde_json::from_str(&tool.parameters).unwrap_or_default();
    schema.retain(|keyword, _| !matches!(keyword.as_str(), "anyOf" | "oneOf" | "allOf"));
    schema.insert("type".into(), "object".into());
    schema
}
