//! Turns the response's events into a reply.

use base64::prelude::{BASE64_STANDARD, Engine};
use pinion_sdk::messages::{Block, ThinkingBlock};
use pinion_sdk::provider::{Completion, Failure, FailureKind, Reply, Request, Usage, claude};
use serde::Deserialize;
use serde_json::Value;

use crate::exception;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Event {
    content_block_index: Option<u64>,
    #[serde(alias = "start")]
    delta: Option<Piece>,
    stop_reason: Option<String>,
    usage: Option<Value>,
    trace: Option<Value>,
}

/// The start of a block or an addition to one, or the call or reasoning inside either.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Piece {
    r#type: Option<String>,
    text: Option<String>,
    tool_use: Option<Box<Piece>>,
    tool_use_id: Option<String>,
    name: Option<String>,
    input: Option<String>,
    reasoning_content: Option<Box<Piece>>,
    signature: Option<String>,
    redacted_content: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Kind {
    #[default]
    Text,
    Thinking,
    Call,
}

#[derive(Default)]
struct Open {
    index: Option<u64>,
    block: u32,
    kind: Kind,
    thinking: String,
    signature: String,
    /// Each piece is base64 by itself, so they are joined as bytes.
    redacted: Vec<u8>,
}

pub struct Stream<'a> {
    request: &'a Request,
    open: Vec<Open>,
    /// The blocks of Bedrock's own tools. It runs them itself, so they are no calls.
    server_calls: Vec<Option<u64>>,
    calls: usize,
    stop_reason: Option<String>,
    has_metadata: bool,
    routed_to: Option<String>,
}

impl<'a> Stream<'a> {
    pub fn new(request: &'a Request) -> Self {
        let (open, server_calls) = Default::default();
        Self { request, open, server_calls, calls: 0, stop_reason: None, has_metadata: false, routed_to: None }
    }

    /// The usage comes after the stop.
    pub fn is_complete(&self) -> bool {
        self.stop_reason.is_some() && self.has_metadata
    }

    pub fn event(&mut self, name: &str, payload: &str, reply: &mut Reply) -> Result<(), Failure> {
        let take: fn(&mut Self, Event, &mut Reply) -> Result<(), Failure> = match name {
            "contentBlockDelta" => Self::add,
            "contentBlockStart" => Self::start,
            "contentBlockStop" => Self::end,
            "messageStop" => Self::stop,
            "metadata" => Self::count,
            _ if name.ends_with("Exception") => return Err(exception::of_frame(name, payload)),
            _ => return Ok(()),
        };
        take(self, serde_json::from_str(payload).map_err(|_| Failure::unreadable())?, reply)
    }

    /// Only calls get a start event.
    fn start(&mut self, event: Event, reply: &mut Reply) -> Result<(), Failure> {
        let Some(call) = event.delta.and_then(|start| start.tool_use) else { return Ok(()) };
        self.close(event.content_block_index, reply);
        if call.r#type.as_deref() == Some("server_tool_use") {
            self.server_calls.push(event.content_block_index);
            return Ok(());
        }
        self.calls += 1;
        let id = filled(call.tool_use_id).unwrap_or_else(|| self.request.call_id(self.calls));
        let block = reply.start_call(id, call.name.unwrap_or_default());
        self.open.push(Open { index: event.content_block_index, block, kind: Kind::Call, ..Open::default() });
        Ok(())
    }

    fn add(&mut self, event: Event, reply: &mut Reply) -> Result<(), Failure> {
        let (index, delta) = (event.content_block_index, event.delta.unwrap_or_default());
        if let Some(reasoning) = delta.reasoning_content {
            let [text, signature, redacted] =
                [reasoning.text, reasoning.signature, reasoning.redacted_content].map(Option::unwrap_or_default);
            if !(text.is_empty() && signature.is_empty() && redacted.is_empty()) {
                let open = self.block(index, Kind::Thinking, reply)?;
                open.thinking += &text;
                open.signature += &signature;
                BASE64_STANDARD.decode_vec(redacted, &mut open.redacted).map_err(|_| Failure::unreadable())?;
                reply.delta(open.block, text);
            }
        }
        let arguments = delta.tool_use.filter(|_| !self.server_calls.contains(&index)).and_then(|call| call.input);
        for (kind, text) in [(Kind::Text, delta.text), (Kind::Call, arguments)] {
            if let Some(text) = filled(text) {
                let block = self.block(index, kind, reply)?.block;
                reply.delta(block, text);
            }
        }
        Ok(())
    }

    /// The block that a delta adds to. The first one of text or thinking starts it.
    fn block(&mut self, index: Option<u64>, kind: Kind, reply: &mut Reply) -> Result<&mut Open, Failure> {
        let position = self.open.iter().position(|open| open.index == index && open.kind == kind);
        if position.is_none() {
            let block = match kind {
                Kind::Text => reply.start_text(),
                Kind::Thinking => reply.start_thinking(),
                Kind::Call => return Err(Failure::unreadable()),
            };
            self.open.push(Open { index, block, kind, ..Open::default() });
        }
        let position = position.unwrap_or(self.open.len() - 1);
        Ok(&mut self.open[position])
    }

    fn end(&mut self, event: Event, reply: &mut Reply) -> Result<(), Failure> {
        self.close(event.content_block_index, reply);
        Ok(())
    }

    fn close(&mut self, index: Option<u64>, reply: &mut Reply) {
        self.server_calls.retain(|open| *open != index);
        self.open.extract_if(.., |open| open.index == index).for_each(|open| open.end(reply));
    }

    fn stop(&mut self, event: Event, _: &mut Reply) -> Result<(), Failure> {
        self.stop_reason = event.stop_reason;
        Ok(())
    }

    fn count(&mut self, event: Event, reply: &mut Reply) -> Result<(), Failure> {
        self.has_metadata = true;
        self.routed_to = event.trace.and_then(|trace| Some(trace["promptRouter"]["invokedModelId"].as_str()?.into()));
        if let Some(counts) = event.usage {
            let [input, output, cache_read, cache_write] =
                ["inputTokens", "outputTokens", "cacheReadInputTokens", "cacheWriteInputTokens"]
                    .map(|name| counts[name].as_u64().unwrap_or(0));
            reply.usage(Usage { input, output, cache_read, cache_write, reasoning: None });
        }
        Ok(())
    }

    pub fn finish(self, reply: &mut Reply) -> Result<Completion, Failure> {
        let Some(reason) = self.stop_reason else { return Err(Failure::cut_short()) };
        // A block may never get its stop event.
        self.open.into_iter().for_each(|open| open.end(reply));
        let is_cut_off = match reason.as_str() {
            "end_turn" | "tool_use" | "stop_sequence" => false,
            "max_tokens" => true,
            "model_context_window_exceeded" => return Err(Failure::stopped(FailureKind::Overflow, &reason)),
            "malformed_model_output" | "malformed_tool_use" => {
                return Err(Failure::stopped(FailureKind::Transient, &reason));
            }
            _ => return Err(Failure::stopped(FailureKind::Fatal, &reason)),
        };
        Ok(Completion {
            raw_stop_reason: Some(reason),
            response_model: self.request.model.other_than(self.routed_to),
            ..Completion::new(is_cut_off, self.calls > 0)
        })
    }
}

impl Open {
    fn end(self, reply: &mut Reply) {
        if !self.redacted.is_empty() {
            let (text, signature) = (self.thinking + claude::REDACTED_TEXT, BASE64_STANDARD.encode(self.redacted));
            let thinking = ThinkingBlock { text, signature: Some(signature), redacted: true };
            reply.replace(self.block, Block::Thinking(thinking));
        } else if !self.signature.is_empty() {
            reply.sign(self.block, self.signature);
        }
        reply.end(self.block);
    }
}

fn filled(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty())
}
