//! A conversation as plain text, which a model reads about and does not continue.

use pinion_sdk::compaction::{abridged, plain_text};
use pinion_sdk::messages::{Block, Message};

/// The limit on a call's arguments and on its result. They are most of a conversation, and the files are still there.
const MAX_TOOL_BYTES: usize = 2000;

/// Thinking is left out: it can be longer than all else, and often is not in the live context either.
pub fn passage(message: &Message) -> Option<String> {
    let text = match message {
        Message::System(_) => return None,
        Message::User(user) => format!("USER: {}", plain_text(&user.content)),
        Message::ToolResult(result) => {
            let outcome = if result.is_error { "FAILED" } else { "GAVE" };
            format!("{} {outcome}: {}", result.tool_name, abridged(&plain_text(&result.content), MAX_TOOL_BYTES))
        }
        Message::Assistant(reply) => {
            let lines = reply.content.iter().filter_map(|block| match block {
                Block::Text(said) if !said.text.trim().is_empty() => Some(format!("AGENT: {}", said.text)),
                Block::ToolCall(call) => {
                    Some(format!("AGENT CALLED {} {}", call.name, abridged(&call.arguments, MAX_TOOL_BYTES)))
                }
                _ => None,
            });
            lines.collect::<Vec<_>>().join("\n")
        }
    };
    Some(text).filter(|text| !text.is_empty())
}
