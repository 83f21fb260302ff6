//! Numbers a reply's blocks and sends its events in batches.

use super::{Event, Sink, Usage};
use crate::messages::{Block, TextBlock, ThinkingBlock, ToolCall};

/// Nobody sees this many events one by one if they arrive together, and each would cost every listener time.
const JOINED_FROM: usize = 64;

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

    /// Adds to a block's text, or to a call's arguments. Deltas that have piled up are joined.
    pub fn delta(&mut self, block: u32, text: String) {
        let is_behind = self.pending.len() >= JOINED_FROM;
        match self.pending.last_mut() {
            Some(Event::Delta((last, earlier))) if is_behind && *last == block => *earlier += &text,
            _ if text.is_empty() => {}
            _ => self.pending.push(Event::Delta((block, text))),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deltas_that_pile_up_are_joined_within_their_block() {
        let mut reply = Reply::default();
        let (first, second) = (reply.start_text(), reply.start_text());
        (0..1000).for_each(|number| reply.delta(if number < 900 { first } else { second }, format!("{number},")));
        let mut texts = [String::new(), String::new()];
        for event in reply.pending() {
            if let Event::Delta((block, text)) = event {
                texts[*block as usize] += text;
            }
        }
        assert_eq!(texts, [0..900, 900..1000].map(|range| range.map(|it| format!("{it},")).collect::<String>()));
        assert_eq!(reply.pending().len(), JOINED_FROM + 1);
    }
}
