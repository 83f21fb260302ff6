//! Converts messages to and from the contract's records.

use pinion_types::{
    AssistantMessage, Block, Content, Image, Message, Object, ToolCall, ToolResultMessage, UserContent, UserMessage,
    text_of,
};

use crate::bindings::wit::{messages as wit, types};

pub(super) fn json(object: &Object) -> String {
    serde_json::to_string(object).expect("a JSON object can be written as JSON")
}

fn extra(object: &Object) -> Option<String> {
    (!object.is_empty()).then(|| json(object))
}

/// Returns `None` for the roles that a context does not hold.
pub(super) fn lower(message: &Message) -> Option<wit::Message> {
    Some(match message {
        Message::System(system) => {
            wit::Message::System(wit::SystemMessage { text: text_of(&system.content.0), extra: extra(&system.extra) })
        }
        Message::User(user) => {
            wit::Message::User(wit::UserMessage { content: lower_content(&user.content.0), extra: extra(&user.extra) })
        }
        Message::Assistant(reply) => wit::Message::Assistant(wit::AssistantMessage {
            content: reply.content.iter().filter_map(lower_block).collect(),
            api: reply.api.clone(),
            provider: reply.provider.clone(),
            model: reply.model.clone(),
            extra: extra(&reply.extra),
        }),
        Message::ToolResult(result) => wit::Message::ToolResult(wit::ToolResultMessage {
            call_id: result.tool_call_id.clone(),
            tool_name: result.tool_name.clone(),
            content: lower_content(&result.content.0),
            is_error: result.is_error,
            extra: extra(&result.extra),
        }),
        _ => return None,
    })
}

pub(crate) fn lower_content(content: &[Content]) -> Vec<types::Content> {
    let pieces = content.iter().cloned().filter_map(|piece| match piece {
        Content::Text { text } => Some(types::Content::Text(text)),
        Content::Image(Image { mime_type, data }) => Some(types::Content::Image(types::Image { mime_type, data })),
        Content::Unknown => None,
    });
    pieces.collect()
}

pub(crate) fn lower_block(block: &Block) -> Option<wit::Block> {
    Some(match block {
        Block::Text { text, signature } => {
            wit::Block::Text(wit::TextBlock { text: text.clone(), signature: signature.clone() })
        }
        Block::Thinking { thinking, signature, redacted } => wit::Block::Thinking(wit::ThinkingBlock {
            text: thinking.clone(),
            signature: signature.clone(),
            redacted: *redacted,
        }),
        Block::ToolCall(call) => {
            let (id, name, signature) = (call.id.clone(), call.name.clone(), call.signature.clone());
            let arguments = call.arguments.as_object().map_or_else(|| "{}".into(), json);
            wit::Block::ToolCall(wit::ToolCall { id, name, arguments, signature })
        }
        Block::Unknown => return None,
    })
}

/// It also returns a call's arguments, which are still text.
pub(super) fn lift_block(block: wit::Block) -> (Block, String) {
    match block {
        wit::Block::Text(wit::TextBlock { text, signature }) => (Block::Text { text, signature }, String::new()),
        wit::Block::Thinking(wit::ThinkingBlock { text, signature, redacted }) => {
            (Block::Thinking { thinking: text, signature, redacted }, String::new())
        }
        wit::Block::ToolCall(wit::ToolCall { id, name, arguments, signature }) => {
            (Block::ToolCall(ToolCall { id, name, signature, ..ToolCall::default() }), arguments)
        }
    }
}

pub(super) fn lift_content(content: Vec<types::Content>) -> Vec<Content> {
    let pieces = content.into_iter().map(|piece| match piece {
        types::Content::Text(text) => Content::Text { text },
        types::Content::Image(types::Image { mime_type, data }) => Content::Image(Image { mime_type, data }),
    });
    pieces.collect()
}

/// Returns `None` for a system message, which only the host writes.
pub(crate) fn lift(message: wit::Message) -> Option<Message> {
    Some(match message {
        wit::Message::System(_) => return None,
        wit::Message::User(user) => Message::User(UserMessage::new(lift_content(user.content))),
        wit::Message::Assistant(wit::AssistantMessage { content, api, provider, model, .. }) => {
            let blocks = content.into_iter().map(lift_block).map(|(mut block, arguments)| {
                if let Block::ToolCall(call) = &mut block {
                    call.arguments = pinion_types::parse_storable(&arguments).unwrap_or_default();
                }
                block
            });
            let content = blocks.collect();
            Message::Assistant(AssistantMessage { content, api, provider, model, ..Default::default() })
        }
        wit::Message::ToolResult(result) => Message::ToolResult(ToolResultMessage {
            tool_call_id: result.call_id,
            tool_name: result.tool_name,
            content: UserContent(lift_content(result.content)),
            is_error: result.is_error,
            ..Default::default()
        }),
    })
}
