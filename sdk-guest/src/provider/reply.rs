//! Numbers a reply's blocks and sends its events in batches.

use super::{Event, Sink, Usage};
use crate::messages::{Block, TextBlock, ThinkingBlock, ToolCall};

/// A model's reply while it streams. Events wait here until [`flush`](Self::flush).
///
/// `Reply::default()` has no host behind it and keeps every event, for tests.
#[derive(Default)]
pub struct Reply {
    sink: Option<Sink>,
    pending: Vec<Event>,
    blocks: u32,
}

impl Reply {
    pub(super) fn to(sink: Sink) -> Self {
        Self { sink: Some(sink), ..Self::default() }
    }

    /// Starts a block, and returns its number.
    pub fn start(&mut self, block: Block) -> u32 {
        self.pending.push(Event::Start(block));
        self.blocks += 1;
        self.blocks - 1
    }

    /// Starts an empty text block.
    pub fn start_text(&mut self) -> u32 {
        self.start(Block::Text(TextBlock { text: String::new(), signature: None }))
    }

    /// Starts an empty thinking block.
    pub fn start_thinking(&mut self) -> u32 {
        self.start(Block::Thinking(ThinkingBlock { text: String::new(), signature: None, redacted: false }))
    }

    /// Starts a call that has no arguments yet.
    pub fn start_call(&mut self, id: String, name: String) -> u32 {
        self.start(Block::ToolCall(ToolCall { id, name, arguments: String::new(), signature: None }))
    }

    /// Adds to a block's text, or to a call's arguments.
    pub fn delta(&mut self, block: u32, text: String) {
        if !text.is_empty() {
            self.pending.push(Event::Delta((block, text)));
        }
    }

    /// Sets what this adapter needs to send the block back in a later request.
    pub fn sign(&mut self, block: u32, signature: String) {
        self.pending.push(Event::Signature((block, signature)));
    }

    /// Puts `content` in place of a block of the same kind.
    pub fn replace(&mut self, block: u32, content: Block) {
        self.pending.push(Event::Replace((block, content)));
    }

    /// Ends a block.
    pub fn end(&mut self, block: u32) {
        self.pending.push(Event::End(block));
    }

    /// Sets the token counts so far.
    pub fn usage(&mut self, usage: Usage) {
        self.pending.push(Event::Usage(usage));
    }

    /// Hands the waiting events to the host. Call it before each wait on the network.
    pub fn flush(&mut self) {
        if let Some(sink) = &self.sink
            && !self.pending.is_empty()
        {
            sink.emit(&self.pending);
            self.pending.clear();
        }
    }

    /// The events that have not gone to the host.
    pub fn pending(&self) -> &[Event] {
        &self.pending
    }
}
