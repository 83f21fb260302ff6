//! Turns the response's chunks into a reply.

use std::ops::ControlFlow;

use pinion_sdk::provider::sse::Decoder;
use pinion_sdk::provider::{Completion, Failure, FailureKind, Reply, Request, Usage};
use serde::Deserialize;
use serde_json::Value;

use crate::error;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Chunk {
    candidates: Option<Vec<Candidate>>,
    prompt_feedback: Option<Value>,
    usage_metadata: Option<Counts>,
    response_id: Option<String>,
    model_version: Option<String>,
    error: Option<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Candidate {
    index: Option<u64>,
    content: Option<Content>,
    finish_reason: Option<String>,
    finish_message: Option<String>,
}

#[derive(Deserialize)]
struct Content {
    parts: Option<Vec<Part>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Part {
    text: Option<String>,
    thought: Option<bool>,
    thought_signature: Option<String>,
    function_call: Option<Call>,
}

#[derive(Deserialize)]
struct Call {
    id: Option<String>,
    name: Option<String>,
    args: Option<Value>,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
struct Counts {
    prompt_token_count: Option<u64>,
    cached_content_token_count: Option<u64>,
    candidates_token_count: Option<u64>,
    thoughts_token_count: Option<u64>,
}

/// The text or thinking that the next part may go on with.
struct Open {
    block: u32,
    is_thought: bool,
    signature: Option<String>,
}

pub struct Stream<'a> {
    request: &'a Request,
    open: Option<Open>,
    calls: usize,
    counts: Counts,
    response_id: Option<String>,
    model: Option<String>,
    /// The reason, and the words that came with it.
    stop: Option<(String, Option<String>)>,
}

impl<'a> Stream<'a> {
    pub fn new(request: &'a Request) -> Self {
        let counts = Counts::default();
        Self { request, open: None, calls: 0, counts, response_id: None, model: None, stop: None }
    }

    fn part(&mut self, part: Part, reply: &mut Reply) {
        let (text, is_thought) = (part.text.unwrap_or_default(), part.thought == Some(true));
        let signature = part.thought_signature.filter(|signature| !signature.is_empty());
        match part.function_call {
            Some(call) => {
                self.text(text, is_thought, None, reply);
                self.call(call, signature, reply);
            }
            None => self.text(text, is_thought, signature, reply),
        }
    }

    /// A part streams in pieces, and any of them can bring its signature. A second signature means a new part.
    fn text(&mut self, text: String, is_thought: bool, signature: Option<String>, reply: &mut Reply) {
        if text.is_empty() && signature.is_none() {
            return;
        }
        let is_signed_anew =
            |open: &Open| open.signature.is_some() && signature.is_some() && open.signature != signature;
        if self.open.as_ref().is_some_and(|open| open.is_thought != is_thought || is_signed_anew(open)) {
            self.end(reply);
        }
        let open = self.open.get_or_insert_with(|| {
            let block = if is_thought { reply.start_thinking() } else { reply.start_text() };
            Open { block, is_thought, signature: None }
        });
        reply.delta(open.block, text);
        open.signature = signature.or(open.signature.take());
    }

    fn call(&mut self, call: Call, signature: Option<String>, reply: &mut Reply) {
        self.end(reply);
        let id = call.id.filter(|id| !id.is_empty());
        let id = id.unwrap_or_else(|| self.request.call_id(self.calls + 1));
        self.calls += 1;
        let block = reply.start_call(id, call.name.unwrap_or_default());
        reply.delta(block, call.args.map_or("{}".into(), |args| args.to_string()));
        self.open = Some(Open { block, is_thought: false, signature });
        self.end(reply);
    }

    fn end(&mut self, reply: &mut Reply) {
        let Some(open) = self.open.take() else { return };
        if let Some(signature) = open.signature {
            reply.sign(open.block, signature);
        }
        reply.end(open.block);
    }

    /// The counts are running totals. Vertex sends none of them until its last chunk.
    fn count(&mut self, counts: Counts, reply: &mut Reply) {
        if counts == Counts::default() || counts == self.counts {
            return;
        }
        self.counts = counts;
        let reasoning = counts.thoughts_token_count;
        let output = counts.candidates_token_count.unwrap_or(0).saturating_add(reasoning.unwrap_or(0));
        let (prompt, cached) = (counts.prompt_token_count, counts.cached_content_token_count);
        reply.usage(Usage { reasoning, ..Usage::from_totals(prompt.unwrap_or(0), output, cached.unwrap_or(0), 0) });
    }
}

impl Decoder for Stream<'_> {
    type Event = Chunk;

    fn needs(kind: &str) -> bool {
        kind == "message"
    }

    /// No chunk is marked as the last, and usage can follow the finish reason.
    fn event(&mut self, _: &str, chunk: Chunk, reply: &mut Reply) -> Result<ControlFlow<()>, Failure> {
        if let Some(error) = chunk.error {
            return Err(error::of_event(&error));
        }
        self.response_id = self.response_id.take().or(chunk.response_id.filter(|id| !id.is_empty()));
        self.model = self.model.take().or(chunk.model_version);
        if let Some(candidate) = chunk.candidates.into_iter().flatten().find(|each| each.index.unwrap_or(0) == 0) {
            for part in candidate.content.and_then(|content| content.parts).unwrap_or_default() {
                self.part(part, reply);
            }
            if let Some(reason) = candidate.finish_reason.filter(|reason| is_given(reason)) {
                self.stop = Some((reason, candidate.finish_message));
            }
        }
        self.count(chunk.usage_metadata.unwrap_or_default(), reply);
        let feedback = chunk.prompt_feedback.unwrap_or_default();
        if let Some(reason) = feedback["blockReason"].as_str().filter(|reason| is_given(reason)) {
            let what = format!("the prompt was blocked ({reason})");
            return Err(stopped(FailureKind::Fatal, &what, feedback["blockReasonMessage"].as_str()));
        }
        Ok(ControlFlow::Continue(()))
    }

    fn failure(data: &str) -> Failure {
        error::of_data(data)
    }

    fn finish(mut self, reply: &mut Reply) -> Result<Completion, Failure> {
        self.end(reply);
        let (reason, message) = self.stop.ok_or_else(Failure::cut_short)?;
        let is_cut_off = match reason.as_str() {
            // Only look-alikes send the second.
            "STOP" | "FUNCTION_CALL" => false,
            "MAX_TOKENS" | "CONTINUATION" => true,
            // The model slipped, and another try usually goes well.
            "MALFORMED_FUNCTION_CALL" | "MALFORMED_RESPONSE" | "UNEXPECTED_TOOL_CALL" => {
                return Err(stopped(FailureKind::Transient, &reason, message.as_deref()));
            }
            _ => return Err(stopped(FailureKind::Fatal, &reason, message.as_deref())),
        };
        Ok(Completion {
            raw_stop_reason: Some(reason),
            response_id: self.response_id,
            response_model: self.request.model.other_than(self.model),
            ..Completion::new(is_cut_off, self.calls > 0)
        })
    }
}

/// Gateways write out the zero value of an enum, which Google leaves out.
fn is_given(reason: &str) -> bool {
    !reason.is_empty() && !reason.ends_with("_UNSPECIFIED")
}

fn stopped(kind: FailureKind, reason: &str, message: Option<&str>) -> Failure {
    Failure::stopped(kind, &message.map_or(reason.into(), |message| format!("{reason}. {message}")))
}
