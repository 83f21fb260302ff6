//! Tells the editor what happens in a run, and what happened in a saved session.

use std::sync::Arc;

use agent_client_protocol::v1::schema::{self as acp, ContentBlock, ContentChunk, SessionUpdate};
use pinion::Options;
use pinion::tree::{Body, NodeId, Tree};
use pinion::types::{Block, CompactionReason, CustomMessage, Event, Message, ReplyUpdate, ToolOutput, text_of};
use pinion_headless::print::remark;

use crate::calls::{Calls, block};
use crate::editor::{Editor, fenced};

pub struct Updates {
    editor: Arc<Editor>,
    pub calls: Calls,
    /// Sets a message's chunks apart from those of the one before.
    message_id: String,
    messages: u64,
}

impl Updates {
    pub fn new(editor: Arc<Editor>, options: Options) -> Self {
        Self { editor, calls: Calls::new(options), message_id: String::new(), messages: 0 }
    }

    fn begin_message(&mut self) {
        self.messages += 1;
        self.message_id = format!("{}-{}", pinion::types::now_ms(), self.messages);
    }

    fn chunk(&self, content: impl Into<ContentBlock>) -> ContentChunk {
        ContentChunk::new(content.into()).message_id(acp::MessageId::new(&*self.message_id))
    }

    pub fn follow(&mut self, events: &[Event]) {
        for event in events {
            if let Some(update) = self.update_for(event) {
                self.editor.update(update);
            }
        }
    }

    fn update_for(&mut self, event: &Event) -> Option<SessionUpdate> {
        Some(match event {
            Event::MessageStart { .. } => {
                self.begin_message();
                return None;
            }
            Event::MessageEnd { message } => {
                if let Message::Custom(CustomMessage { content, display: true, .. }) = &**message {
                    self.editor.say(&text_of(&content.0));
                }
                return None;
            }
            Event::MessageUpdate { assistant_message_event: update, .. } => match update {
                ReplyUpdate::TextDelta { delta, .. } => SessionUpdate::AgentMessageChunk(self.chunk(delta)),
                ReplyUpdate::ThinkingDelta { delta, .. } => SessionUpdate::AgentThoughtChunk(self.chunk(delta)),
                _ => return None,
            },
            Event::ToolExecutionStart { call, args } => {
                let begun = self.calls.begin(&call.tool_call_id, &call.tool_name, args);
                self.calls.remember_file(&call.tool_call_id);
                begun
            }
            Event::ToolExecutionUpdate { call, partial_result, .. } => {
                self.calls.progress(&call.tool_call_id, partial_result)
            }
            Event::ToolExecutionEnd { call, result, .. } => self.calls.end(&call.tool_call_id, result),
            Event::SessionInfoChanged { name } => SessionUpdate::SessionInfoUpdate(
                acp::SessionInfoUpdate::new().title(name.as_deref().map(crate::listing::title)),
            ),
            // The command that asked for a manual compaction answers by itself.
            Event::CompactionEnd { reason: CompactionReason::Manual, .. } => return None,
            other => {
                self.editor.remark(remark(other)?);
                return None;
            }
        })
    }

    pub fn replay(&mut self, tree: &mut Tree, leaf: Option<NodeId>) -> pinion::Result<()> {
        for node in tree.ancestry(leaf).collect::<Vec<_>>().into_iter().rev() {
            self.begin_message();
            match tree.entry(node)?.map(|entry| entry.body) {
                Some(Body::Message { message }) => {
                    self.replay_message(&message).into_iter().for_each(|update| self.editor.update(update))
                }
                Some(Body::CustomMessage { content, display: true, .. }) => self.editor.say(&text_of(&content.0)),
                _ => {}
            }
        }
        self.calls.abandon().for_each(|update| self.editor.update(update));
        Ok(())
    }

    fn replay_message(&mut self, message: &Message) -> Vec<SessionUpdate> {
        match message {
            Message::User(user) if !user.is_from_host() => {
                let blocks = user.content.0.iter().filter_map(|content| block(content, str::to_owned));
                blocks.map(|block| SessionUpdate::UserMessageChunk(self.chunk(block))).collect()
            }
            Message::BashExecution(ran) => {
                vec![SessionUpdate::UserMessageChunk(self.chunk(fenced(&format!("$ {}\n{}", ran.command, ran.output))))]
            }
            Message::Assistant(reply) => Vec::from_iter(reply.content.iter().filter_map(|block| match block {
                Block::Text { text, .. } => Some(SessionUpdate::AgentMessageChunk(self.chunk(text))),
                Block::Thinking { thinking, .. } if !thinking.is_empty() => {
                    Some(SessionUpdate::AgentThoughtChunk(self.chunk(thinking)))
                }
                Block::ToolCall(call) if reply.is_complete() => {
                    Some(self.calls.begin(&call.id, &call.name, &call.arguments))
                }
                _ => None,
            })),
            Message::ToolResult(result) => {
                let (content, details) = (result.content.0.clone(), result.details.clone());
                vec![self.calls.end(&result.tool_call_id, &ToolOutput { content, details, is_error: result.is_error })]
            }
            _ => Vec::new(),
        }
    }
}
