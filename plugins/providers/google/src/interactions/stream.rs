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
    status: Option<String>,
    /// The totals so far, which an addition has in its `metadata`.
    usage: Option<Value>,
    metadata: Option<Value>,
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
    steps: Option<Vec<Piece>>,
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
    calls: usize,
    has_steps: bool,
    /// The last event may leave out what the first one said.
    created: Interaction,
    completed: Option<Interaction>,
}

impl<'a> Stream<'a> {
    pub fn new(request: &'a Request) -> Self {
        let (open, calls, created) = Default::default();
        Self { request, open, calls, has_steps: false, created, completed: None }
    }

    fn start(&mut self, index: Option<u64>, mut step: Piece, reply: &mut Reply) {
        self.has_steps = true;
        self.end(index, reply);
        let block = match step.r#type.as_deref() {
            Some("model_output") => reply.start_text(),
            Some("thought") => reply.start_thinking(),
            Some("function_call") => {
                let id = step.id.take().filter(|id| !id.is_empty());
                let id = id.unwrap_or_else(|| self.request.call_id(self.calls + 1));
                self.calls += 1;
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
        let so_far = event.usage.as_ref().or(event.metadata.as_ref().map(|metadata| &metadata["total_usage"]));
        count(so_far, reply);
        // A step's `Status` with the code 0 means that all is well.
        let has_failed = |status: &Value| status["code"] != 0 && status.as_object().is_none_or(|it| !it.is_empty());
        if let Some(error) = event.error.or(step.error.take().filter(has_failed)) {
            return Err(error::of_event(&error));
        }
        match event.event_type.as_deref().unwrap_or(name) {
            "step.start" => self.start(event.index, step, reply),
            "step.delta" => self.add(event.index, event.delta.unwrap_or_default(), reply),
            "step.stop" => self.end(event.index, reply),
            "interaction.created" => self.created = event.interaction.unwrap_or_default(),
            // The stream may end after this, with no last event.
            "interaction.status_update"
                if matches!(event.status.as_deref(), Some("failed" | "cancelled" | "budget_exceeded")) =>
            {
                self.completed = Some(Interaction { status: event.status, ..Interaction::default() });
            }
            "interaction.completed" => {
                self.completed = Some(event.interaction.unwrap_or_default());
                return Ok(ControlFlow::Break(()));
            }
            _ => {}
        }
        Ok(ControlFlow::Continue(()))
    }

    fn failure(data: &str) -> Failure {
        error::of_data(data)
    }

    fn finish(mut self, reply: &mut Reply) -> Result<Completion, Failure> {
        let interaction = self.completed.take().ok_or_else(Failure::cut_short)?;
        if !self.has_steps {
            interaction.steps.into_iter().flatten().for_each(|step| self.start(None, step, reply));
        }
        self.open.into_iter().for_each(|open| open.end(reply));
        count(interaction.usage.as_ref(), reply);
        let is_cut_off = match interaction.status.as_deref() {
            Some("completed" | "requires_action") | None => false,
            Some("incomplete" | "requires_continuation") => true,
            Some("in_progress" | "queued") => return Err(Failure::cut_short()),
            Some(status @ ("failed" | "cancelled")) => return Err(Failure::stopped(FailureKind::Transient, status)),
            Some(status) => return Err(Failure::stopped(FailureKind::Fatal, status)),
        };
        Ok(Completion {
            raw_stop_reason: interaction.status,
            response_id: interaction.id.or(self.created.id).filter(|id| !id.is_empty()),
            response_model: self.request.model.other_than(interaction.model.or(self.created.model)),
            ..Completion::new(is_cut_off, self.calls > 0)
        })
    }
}

fn count(counts: Option<&Value>, reply: &mut Reply) {
    let Some(counts) = counts.filter(|counts| counts["total_input_tokens"].is_u64()) else { return };
    let count = |name: &str| counts[name].as_u64().unwrap_or(0);
    let output = count("total_output_tokens").saturating_add(count("total_thought_tokens"));
    let usage = Usage::from_totals(count("total_input_tokens"), output, count("total_cached_tokens"), 0);
    reply.usage(Usage { reasoning: counts["total_thought_tokens"].as_u64(), ..usage });
}
