//! Turns a transcript's messages into what a strategy works on.

use std::sync::Arc;

use pinion_types::Message;

use super::Item;
use super::estimate::message_tokens;
use crate::context;

/// Each item with its index in `messages`.
pub(super) fn of(messages: &[Arc<Message>]) -> Vec<(usize, Item)> {
    let item = |(index, message): (usize, &Arc<Message>)| {
        let (message, can_edit) = match &**message {
            Message::User(_) | Message::ToolResult(_) => (message.clone(), true),
            Message::Assistant(reply) if reply.is_complete() => (message.clone(), true),
            Message::CompactionSummary(_) => return None,
            other => (context::as_user(other)?, matches!(other, Message::Custom(_))),
        };
        Some((index, Item { tokens: message_tokens(&message), can_lead: true, can_edit, message }))
    };
    let mut items: Vec<_> = messages.iter().enumerate().filter_map(item).collect();
    // Anything between a reply and its last result belongs to that reply.
    let mut before_result = false;
    for (_, item) in items.iter_mut().rev() {
        before_result = match *item.message {
            Message::ToolResult(_) => true,
            Message::Assistant(_) => false,
            _ => before_result,
        };
        item.can_lead = !before_result;
    }
    items
}
