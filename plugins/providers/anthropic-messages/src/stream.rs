//! Turns the response's events into a reply.

use std::ops::ControlFlow;

use pinion_sdk::messages::{Block, ThinkingBlock};
use pinion_sdk::provider::sse::Decoder;
use pinion_sdk::provider::{Bill, Completion, Failure, FailureKind, Reply, Request, Usage, claude};
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
pub struct Event {
    r#type: Option<String>,
    index: Option<u64>,
    message: Option<Head>,
    content_block: Option<Piece>,
    delta: Option<Piece>,
    usage: Option<Value>,
    error: Option<Value>,
}

#[derive(Default, Deserialize)]
struct Head {
    id: Option<String>,
    model: Option<String>,
    usage: Option<Value>,
}

/// The start of a block, an addition to one, or the message's own delta.
#[derive(Default, Deserialize)]
struct Piece {
    r#type: Option<String>,
    text: Option<String>,
    thinking: Option<String>,
    signature: Option<String>,
    data: Option<String>,
    id: Option<String>,
    name: Option<String>,
    input: Option<Value>,
    partial_json: Option<String>,
    stop_reason: Option<String>,
    stop_details: Option<Value>,
}

#[derive(PartialEq)]
enum Kind {
    Text,
    Thinking,
    Call,
}

struct Open {
    index: Option<u64>,
    block: u32,
    kind: Kind,
    signature: String,
    /// Some gateways send a call's arguments whole at its start. Deltas win over them.
    input: Option<Value>,
}

pub struct Stream<'a> {
    request: &'a Request,
    head: Head,
    open: Vec<Open>,
    usage: Usage,
    bill: Bill,
    calls: usize,
    stop: Piece,
    is_complete: bool,
}

impl<'a> Stream<'a> {
    pub fn new(request: &'a Request) -> Self {
        let usage = Usage::from_totals(0, 0, 0, 0);
        Self {
            request,
            head: Head::default(),
            open: Vec::new(),
            usage,
            bill: Bill::default(),
            calls: 0,
            stop: Piece::default(),
            is_complete: false,
        }
    }

    fn start(&mut self, index: Option<u64>, mut piece: Piece, reply: &mut Reply) {
        self.end(index, reply);
        let (block, kind) = match piece.r#type.as_deref() {
            Some("text") => (reply.start_text(), Kind::Text),
            Some("thinking") => (reply.start_thinking(), Kind::Thinking),
            Some("redacted_thinking") => {
                let text = claude::REDACTED_TEXT.into();
                let thinking = ThinkingBlock { text, signature: piece.data.take(), redacted: true };
                (reply.start(Block::Thinking(thinking)), Kind::Thinking)
            }
            Some("tool_use") => {
                self.calls += 1;
                let id =
                    piece.id.take().filter(|id| !id.is_empty()).unwrap_or_else(|| self.request.call_id(self.calls));
                (reply.start_call(id, piece.name.take().unwrap_or_default()), Kind::Call)
            }
            _ => return,
        };
        let input = piece.input.take().filter(|input| input.as_object().is_some_and(|fields| !fields.is_empty()));
        self.open.push(Open { index, block, kind, signature: String::new(), input });
        self.add(index, piece, reply);
    }

    fn add(&mut self, index: Option<u64>, piece: Piece, reply: &mut Reply) {
        let Some(open) = self.open.iter_mut().rfind(|open| open.index == index) else { return };
        let text = match open.kind {
            Kind::Text => piece.text,
            Kind::Thinking => piece.thinking,
            Kind::Call => piece.partial_json,
        };
        if let Some(text) = text.filter(|text| !text.is_empty()) {
            open.input = None;
            reply.delta(open.block, text);
        }
        open.signature.extend(piece.signature);
    }

    fn end(&mut self, index: Option<u64>, reply: &mut Reply) {
        if let Some(position) = self.open.iter().position(|open| open.index == index) {
            self.open.remove(position).end(reply);
        }
    }

    /// The counts are running totals, and an event may leave any of them out.
    fn count(&mut self, counts: Option<Value>, reply: &mut Reply) {
        let Some(counts) = counts else { return };
        self.bill.read(&counts);
        let usage = &mut self.usage;
        for (total, name) in [
            (&mut usage.input, "input_tokens"),
            (&mut usage.output, "output_tokens"),
            (&mut usage.cache_read, "cache_read_input_tokens"),
            (&mut usage.cache_write, "cache_creation_input_tokens"),
        ] {
            *total = counts[name].as_u64().unwrap_or(*total);
        }
        usage.reasoning = counts["output_tokens_details"]["thinking_tokens"].as_u64().or(usage.reasoning);
        reply.usage(*usage);
    }
}

impl Open {
    fn end(self, reply: &mut Reply) {
        if let Some(input) = self.input.filter(|_| self.kind == Kind::Call) {
            reply.delta(self.block, input.to_string());
        }
        if !self.signature.is_empty() {
            reply.sign(self.block, self.signature);
        }
        reply.end(self.block);
    }
}

impl Decoder for Stream<'_> {
    type Event = Event;

    fn needs(kind: &str) -> bool {
        matches!(kind, "message_start" | "message_delta" | "content_block_start" | "content_block_delta" | "message")
    }

    fn event(&mut self, name: &str, event: Event, reply: &mut Reply) -> Result<ControlFlow<()>, Failure> {
        if let Some(error) = event.error {
            return Err(Failure::from_event(&error.to_string()));
        }
        match event.r#type.as_deref().unwrap_or(name) {
            "content_block_delta" => self.add(event.index, event.delta.unwrap_or_default(), reply),
            "content_block_start" => self.start(event.index, event.content_block.unwrap_or_default(), reply),
            "content_block_stop" => self.end(event.index, reply),
            "message_start" => {
                self.head = event.message.unwrap_or_default();
                let counts = self.head.usage.take();
                self.count(counts, reply);
            }
            "message_delta" => {
                if let Some(stop) = event.delta.filter(|delta| delta.stop_reason.is_some()) {
                    self.stop = stop;
                }
                self.count(event.usage, reply);
            }
            "message_stop" => {
                self.is_complete = true;
                return Ok(ControlFlow::Break(()));
            }
            _ => {}
        }
        Ok(ControlFlow::Continue(()))
    }

    fn finish(self, reply: &mut Reply) -> Result<Completion, Failure> {
        let Some(reason) = self.stop.stop_reason.filter(|_| self.is_complete) else { return Err(Failure::cut_short()) };
        self.open.into_iter().for_each(|open| open.end(reply));
        let is_cut_off = match reason.as_str() {
            "end_turn" | "tool_use" | "stop_sequence" | "pause_turn" => false,
            "max_tokens" => true,
            "model_context_window_exceeded" => {
                return Err(Failure::stopped(FailureKind::Overflow, "it exceeds the context window"));
            }
            "refusal" => {
                let details = self.stop.stop_details.unwrap_or_default();
                let why = details["explanation"].as_str().unwrap_or("the model refused the request");
                return Err(Failure::stopped(FailureKind::Fatal, why));
            }
            other => return Err(Failure::stopped(FailureKind::Fatal, other)),
        };
        let completion = Completion {
            raw_stop_reason: Some(reason),
            response_id: self.head.id,
            response_model: self.request.model.other_than(self.head.model),
            ..Completion::new(is_cut_off, self.calls > 0)
        };
        Ok(self.bill.attach(completion, &self.request.model))
    }
}
