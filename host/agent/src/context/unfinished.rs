//! What a run that was cut short has left open at the end of a transcript.

use std::collections::HashSet;
use std::sync::Arc;

use pinion_types::{Content, Message, ToolCall, ToolResultMessage, UserContent};

const INTERRUPTED: &str = "This call was interrupted, and its result is unknown. It may have run in full, in part \
    or not at all. Check its effects before you repeat it.";

/// Whether the model has not had its last word.
pub(crate) fn awaits_reply(history: &[Arc<Message>]) -> bool {
    let ended = std::cell::Cell::new(0);
    let awaits = |message: &Arc<Message>| match &**message {
        Message::ToolResult(_) if ends_run(message) => {
            ended.set(ended.get() + 1);
            None
        }
        Message::User(_) | Message::ToolResult(_) => Some(true),
        Message::Assistant(reply) if reply.is_complete() => Some(ended.get() < reply.calls().count()),
        _ => None,
    };
    history.iter().rev().find_map(awaits).unwrap_or(false)
}

/// Whether the message is a result that asks for no further request.
pub(crate) fn ends_run(message: &Message) -> bool {
    let Message::ToolResult(result) = message else { return false };
    result.details.as_ref().is_some_and(|details| details["terminate"] == true)
}

/// The last reply's calls that have no result, if only results have followed it.
pub(crate) fn open_calls(history: &[Arc<Message>]) -> Vec<&ToolCall> {
    let mut answered = HashSet::new();
    for message in history.iter().rev() {
        match &**message {
            Message::ToolResult(result) => _ = answered.insert(&result.tool_call_id),
            Message::Assistant(reply) if reply.is_complete() => {
                return reply.calls().filter(|call| !answered.contains(&call.id)).collect();
            }
            _ => break,
        }
    }
    Vec::new()
}

/// The result of a call whose own was never saved.
pub(crate) fn interrupted(call: &ToolCall, timestamp: u64) -> ToolResultMessage {
    ToolResultMessage {
        tool_call_id: call.id.clone(),
        tool_name: call.name.clone(),
        content: UserContent(vec![Content::text(INTERRUPTED)]),
        is_error: true,
        timestamp,
        ..ToolResultMessage::default()
    }
}
