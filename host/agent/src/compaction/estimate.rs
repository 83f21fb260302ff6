//! Sizes in tokens, without a tokenizer.

use std::collections::BTreeMap;
use std::sync::Arc;

use pinion_types::{Block, Content, Instructions, Message, ToolDefinition};
use serde_json::Value;

use crate::{Tool, context};

const BYTES_PER_TOKEN: usize = 4;
const IMAGE_TOKENS: usize = 1600;
/// The role, ids and separators of a message.
const FRAME_TOKENS: u64 = 4;

/// What the provider last counted, and an estimate of all that came after.
pub(crate) fn context_tokens(messages: &[Arc<Message>], rewritten: usize, instructions: impl Fn() -> u64) -> u64 {
    let mut after = 0;
    for (index, message) in messages.iter().enumerate().rev() {
        if let Message::Assistant(reply) = &**message
            && reply.is_complete()
            && reply.usage.prompt_tokens() > 0
            && index >= rewritten
        {
            return reply.usage.prompt_tokens().saturating_add(reply.usage.output).saturating_add(after);
        }
        after += message_tokens(message);
    }
    after + instructions()
}

pub(crate) fn instruction_tokens(sections: &[(String, String)], tools: &[Arc<dyn Tool>]) -> u64 {
    let tools = tools.iter().map(|tool| definition_bytes(tool.definition()));
    tokens(sections.iter().map(|(_, text)| text.len()).chain(tools).sum())
}

fn definition_bytes(tool: &ToolDefinition) -> usize {
    tool.name.len() + tool.description.len() + json_bytes(&tool.parameters)
}

/// A kind of thing in the context.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
#[serde(tag = "kind", content = "name", rename_all = "lowercase")]
pub enum ContextPart {
    /// This section of the system prompt.
    Section(String),
    /// The tools' definitions.
    Tools,
    /// Summaries of what was compacted or left.
    Summaries,
    /// What the user and plugins said.
    Prompts,
    /// The model's text, thinking and calls.
    Replies,
    /// What this tool gave back.
    Results(String),
}

pub(crate) fn context_parts(instructions: Instructions, messages: Vec<Arc<Message>>) -> Vec<(ContextPart, u64)> {
    let Instructions { sections, tools } = instructions;
    let sections = sections.into_iter().map(|(name, text)| (ContextPart::Section(name.into()), tokens(text.len())));
    let tools = tools.iter().map(|tool| (ContextPart::Tools, tokens(definition_bytes(tool))));
    let messages = messages.into_iter().map(|message| {
        let part = match &*message {
            Message::Assistant(_) => ContextPart::Replies,
            Message::ToolResult(result) => ContextPart::Results(result.tool_name.clone()),
            Message::BranchSummary(_) | Message::CompactionSummary(_) => ContextPart::Summaries,
            _ => ContextPart::Prompts,
        };
        (part, message_tokens(&message))
    });
    let mut sums = BTreeMap::<_, u64>::new();
    sections.chain(tools).chain(messages).for_each(|(part, tokens)| *sums.entry(part).or_default() += tokens);
    sums.into_iter().filter(|(_, tokens)| *tokens > 0).collect()
}

/// Nothing for a message that is not sent, or that [`instruction_tokens`] covers.
pub(crate) fn message_tokens(message: &Message) -> u64 {
    let bytes = match message {
        Message::User(_) | Message::ToolResult(_) => context::pieces_of(message).iter().map(piece_bytes).sum(),
        Message::Assistant(reply) if reply.is_complete() => reply.content.iter().map(block_bytes).sum(),
        other => return context::as_user(other).map_or(0, |user| message_tokens(&user)),
    };
    FRAME_TOKENS + tokens(bytes)
}

pub(crate) fn tokens(bytes: usize) -> u64 {
    bytes.div_ceil(BYTES_PER_TOKEN) as u64
}

fn piece_bytes(piece: &Content) -> usize {
    match piece {
        Content::Text { text } => text.len(),
        Content::Image(_) => IMAGE_TOKENS * BYTES_PER_TOKEN,
        Content::Unknown => 0,
    }
}

fn block_bytes(block: &Block) -> usize {
    match block {
        Block::Text { text, .. } | Block::Thinking { thinking: text, .. } => text.len(),
        Block::ToolCall(call) => call.name.len() + json_bytes(&call.arguments),
        Block::Unknown => 0,
    }
}

fn json_bytes(value: &Value) -> usize {
    BYTES_PER_TOKEN
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(json_bytes).sum(),
            Value::Object(fields) => fields.iter().map(|(name, value)| name.len() + json_bytes(value)).sum(),
            _ => 0,
        }
}
