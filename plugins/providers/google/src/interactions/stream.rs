//! Turns the response's events into a reply.

use std::ops::ControlFlow;

use pinion_sdk::provider::sse::Decoder;
use pinion_sdk::provider::{Completion, Failure, FailureKind, Reply, Request, Usage};
use serde::Deserialize;
use serde_json::Value;

use crate::error;

#[derive(Deserialize)]
pub struct Event {
    event_type: Option<String>,
    index: Option<u64>,
    step: Option<Piece>,
    delta: Option<Piece>,
    interaction: Option<Interaction>,
    error: Option<Value>,
}

/// The start of a step, or an addition to one.
#[derive(Default, Deserialize)]
struct Piece {
    r#type: Option<String>,
    id: Option<String>,
    name: Option<String>,
    text: Option<String>,
    signature: Option<String>,
    /// A list of parts at the start, and one part in an addition.
    #[serde(alias = "summary")]
    content: Option<Value>,
    /// An object at the start, and a piece of its text in an addition.
    arguments: Option<Value>,
    error: Option<Value>,
}

#[derive(Default, Deserialize)]
struct Interaction {
    id: Option<String>,
    model: Option<String>,
    status: Option<String>,
    usage: Option<Value>,
}

struct Open {
    index: Option<u64>,
    block: u32,
    signature: String,
    /// A call's arguments as its start gave them. Additions win over them.
    arguments: Option<Value>,
}

pub struct Stream<'a> {
    request: &'a Request,
    open: Vec<Open>,
    call_ids: Vec<String>,
    completed: Option<Interaction>,
}

impl<'a> Stream<'a> {
    pub fn new(request: &'a Request) -> Self {
        Self { request, open: Vec::new(), call_ids: Vec::new(), completed: None }
    }

    fn start(&mut self, index: Option<u64>, mut step: Piece, reply: &mut Reply) {
        self.end(index, reply);
        let block = match step.r#type.as_deref() {
            Some("model_output") => reply.start_text(),
            Some("thought") => reply.start_thinking(),
            Some("function_call") => {
                let id = step.id.take().filter(|id| !id.is_empty() && !self.call_ids.contains(id));
                let id = id.unwrap_or_else(|| self.request.call_id(self.call_ids.len() + 1));
                self.call_ids.push(id.clone());
                reply.start_call(id, step.name.take().unwrap_or_default())
            }
            // The server's own tools.
            _ => return,
        };
        self.open.push(Open { index, block, signature: String::new(), arguments: None });
        self.add(index, step, reply);
    }

    fn add(&mut self, index: Option<u64>, piece: Piece, reply: &mut Reply) {
        let Some(open) = self.open.iter_mut().find(|open| open.index == index) else { return };
        open.signature.extend(piece.signature);
        match piece.arguments {
            Some(Value::String(text)) if !text.is_empty() => {
                open.arguments = None;
                reply.delta(open.block, text);
            }
            Some(whole @ Value::Object(_)) => open.arguments = Some(whole),
            _ => {}
        }
        let parts = piece.content.as_ref().and_then(Value::as_array).map_or(piece.content.as_slice(), Vec::as_slice);
        let texts = parts.iter().filter_map(|part| part["text"].as_str().map(String::from));
        piece.text.into_iter().chain(texts).for_each(|text| reply.delta(open.block, text));
    }

    fn end(&mut self, index: Option<u64>, reply: &mut Reply) {
        if let Some(position) = self.open.iter().position(|open| open.index == index) {
            self.open.remove(position).end(reply);
        }
    }
}

impl Open {
    fn end(self, reply: &mut Reply) {
        if let Some(arguments) = self.arguments {
            reply.delta(self.block, arguments.to_string());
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
        matches!(kind, "step.start" | "step.delta" | "interaction.completed" | "message")
    }

    fn event(&mut self, name: &str, event: Event, reply: &mut Reply) -> Result<ControlFlow<()>, Failure> {
        let mut step = event.step.unwrap_or_default();
        if let Some(error) = event.error.or(step.error.take()) {
            return Err(error::of_event(&error));
        }
        match event.event_type.as_deref().unwrap_or(name) {
            "step.start" => self.start(event.index, step, reply),
            "step.delta" => self.add(event.index, event.delta.unwrap_or_default(), reply),
            "step.stop" => self.end(event.index, reply),
            "interaction.completed" => {
                self.completed = Some(event.interaction.unwrap_or_default());
                return Ok(ControlFlow::Break(()));
            }
            _ => {}
        }
        Ok(ControlFlow::Continue(()))
    }

    fn finish(self, reply: &mut Reply) -> Result<Completion, Failure> {
        let interaction = self.completed.ok_or_else(Failure::cut_short)?;
        self.open.into_iter().for_each(|open| open.end(reply));
        if let Some(counts) = &interaction.usage {
            reply.usage(usage(counts));
        }
        let is_cut_off = match interaction.status.as_deref() {
            Some("completed" | "requires_action") | None => false,
            Some("incomplete" | "requires_continuation") => true,
            Some(status @ ("failed" | "cancelled")) => return Err(Failure::stopped(FailureKind::Transient, status)),
            Some(status) => return Err(Failure::stopped(FailureKind::Fatal, status)),
        };
        Ok(Completion {
            raw_stop_reason: interaction.status,
            response_id: interaction.id.filter(|id| !id.is_empty()),
            response_model: self.request.model.other_than(interaction.model),
            ..Completion::new(is_cut_off, !self.call_ids.is_empty())
        })
    }
}

fn usage(counts: &Value) -> Usage {
    let count = |name: &str| counts[name].as_u64().unwrap_or(0);
    let output = count("total_output_tokens").saturating_add(count("total_thought_tokens"));
    let usage = Usage::from_totals(count("total_input_tokens"), output, count("total_cached_tokens"), 0);
    Usage { reasoning: counts["total_thought_tokens"].as_u64(), ..usage }
}
