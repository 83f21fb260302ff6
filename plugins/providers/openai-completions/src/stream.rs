//! Turns the response's chunks into a reply.

use std::ops::ControlFlow;

use pinion_sdk::provider::sse::Decoder;
use pinion_sdk::provider::{Bill, Completion, Failure, FailureKind, Reply, Request, Usage};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::calls::{Calls, Fragment};
use crate::compat::Compat;
use crate::reasoning::{FIELDS, Incoming};

#[derive(Deserialize)]
pub struct Chunk {
    id: Option<String>,
    model: Option<String>,
    choices: Option<Vec<Choice>>,
    usage: Option<Value>,
    error: Option<Value>,
    /// Older vLLM servers send an error as this field and `code`, with no `error` around them.
    message: Option<Value>,
    code: Option<Value>,
}

#[derive(Deserialize)]
struct Choice {
    index: Option<u64>,
    delta: Option<Delta>,
    finish_reason: Option<String>,
    usage: Option<Value>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Delta {
    /// Text, or a list of parts.
    content: Option<Value>,
    refusal: Option<String>,
    reasoning_content: Option<Value>,
    reasoning: Option<Value>,
    reasoning_text: Option<Value>,
    reasoning_details: Option<Value>,
    reasoning_opaque: Option<String>,
    tool_calls: Option<Vec<Fragment>>,
}

pub struct Stream<'a> {
    request: &'a Request,
    compat: &'a Compat,
    id: Option<String>,
    model: Option<String>,
    text: Option<u32>,
    thinking: Incoming,
    calls: Calls,
    bill: Bill,
    finish_reason: Option<String>,
}

impl<'a> Stream<'a> {
    pub fn new(request: &'a Request, compat: &'a Compat) -> Self {
        let (thinking, calls, bill) = Default::default();
        Self { request, compat, id: None, model: None, text: None, thinking, calls, bill, finish_reason: None }
    }

    /// Thinking goes first, because a proxy may put it in one delta with the answer.
    fn add(&mut self, delta: Delta, reply: &mut Reply) {
        // Some servers send the same text in two fields.
        let mut fields = FIELDS.into_iter().zip([delta.reasoning_content, delta.reasoning, delta.reasoning_text]);
        let reasoning = fields.find_map(|(field, value)| match value {
            Some(Value::String(text)) if !text.is_empty() => Some((field, text)),
            _ => None,
        });
        if let Some((field, text)) = reasoning {
            self.thinking.text(field, text, reply);
        }
        if let Some(Value::Array(details)) = delta.reasoning_details {
            details.into_iter().for_each(|detail| self.thinking.detail(detail, reply));
        }
        if let Some(opaque) = filled(delta.reasoning_opaque) {
            self.thinking.opaque(opaque, reply);
        }
        match delta.content {
            Some(Value::String(text)) => self.say(text, reply),
            Some(Value::Array(parts)) => parts.iter().for_each(|part| self.add_part(part, reply)),
            _ => {}
        }
        self.say(delta.refusal.unwrap_or_default(), reply);
        for fragment in delta.tool_calls.unwrap_or_default() {
            self.calls.add(fragment, self.request, reply);
        }
    }

    /// Mistral's thinking is a part with text parts of its own, and has no field to go back in.
    fn add_part(&mut self, part: &Value, reply: &mut Reply) {
        for text in part["thinking"].as_array().into_iter().flatten().filter_map(|inner| inner["text"].as_str()) {
            self.thinking.unsigned_text(text.into(), reply);
        }
        if let Some(signature) = part["signature"].as_str().filter(|signature| !signature.is_empty()) {
            self.thinking.part_signature(signature.into(), reply);
        }
        self.say(part["text"].as_str().or(part.as_str()).unwrap_or_default().into(), reply);
    }

    fn say(&mut self, text: String, reply: &mut Reply) {
        if !text.is_empty() {
            let block = *self.text.get_or_insert_with(|| reply.start_text());
            reply.delta(block, text);
        }
    }
}

impl Decoder for Stream<'_> {
    type Event = Chunk;

    fn needs(kind: &str) -> bool {
        kind == "message"
    }

    fn event(&mut self, _: &str, chunk: Chunk, reply: &mut Reply) -> Result<ControlFlow<()>, Failure> {
        if chunk.choices.is_none() && chunk.message.as_ref().is_some_and(Value::is_string) && chunk.code.is_some() {
            return Err(Failure::from_event(&json!({"message": chunk.message, "code": chunk.code}).to_string()));
        }
        self.id = self.id.take().or(filled(chunk.id));
        self.model = self.model.take().or(filled(chunk.model));
        let (mut counts, mut error) = (chunk.usage, chunk.error);
        if let Some(choice) = chunk.choices.into_iter().flatten().find(|choice| choice.index.unwrap_or(0) == 0) {
            (counts, error) = (counts.or(choice.usage), error.or(choice.error));
            self.finish_reason = filled(choice.finish_reason).or(self.finish_reason.take());
            if let Some(delta) = choice.delta {
                self.add(delta, reply);
            }
        }
        counts.iter().for_each(|counts| self.bill.read(counts));
        if let Some(usage) = counts.as_ref().and_then(usage) {
            reply.usage(usage);
        }
        // The usage comes after `finish_reason`, so only `[DONE]` or the body's end is final.
        error.map_or(Ok(ControlFlow::Continue(())), |error| Err(Failure::from_event(&error.to_string())))
    }

    fn finish(self, reply: &mut Reply) -> Result<Completion, Failure> {
        self.thinking.finish(reply);
        let is_cut_off = match self.finish_reason.as_deref() {
            None if self.compat.supports_finish_reason == Some(false) => false,
            None => return Err(Failure::cut_short()),
            Some("stop" | "end" | "eos" | "eos_token" | "end_turn" | "stop_sequence") => false,
            Some("tool_calls" | "function_call" | "tool_use") => false,
            Some("length" | "max_tokens" | "model_length") => true,
            Some(reason @ ("error" | "network_error" | "abort" | "insufficient_system_resource")) => {
                return Err(Failure::stopped(FailureKind::Transient, reason));
            }
            Some(reason @ "model_context_window_exceeded") => {
                return Err(Failure::stopped(FailureKind::Overflow, reason));
            }
            Some(reason) => return Err(Failure::stopped(FailureKind::Fatal, reason)),
        };
        let completion = Completion {
            raw_stop_reason: self.finish_reason,
            response_id: self.id,
            response_model: self.request.model.other_than(self.model),
            ..Completion::new(is_cut_off, !self.calls.is_empty())
        };
        Ok(self.bill.attach(completion, &self.request.model))
    }
}

fn filled(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty())
}

fn usage(counts: &Value) -> Option<Usage> {
    let first = |places: &[&Value]| places.iter().find_map(|count| count.as_u64());
    let (prompt, output) = (counts["prompt_tokens"].as_u64(), counts["completion_tokens"].as_u64());
    prompt.or(output)?;
    let details = &counts["prompt_tokens_details"];
    let cache_read = first(&[
        &details["cached_tokens"],
        &counts["prompt_token_details"]["cached_tokens"],
        &counts["prompt_cache_hit_tokens"],
        &counts["num_cached_tokens"],
        &counts["cached_tokens"],
    ]);
    let [prompt, output, cache_read, cache_write] =
        [prompt, output, cache_read, details["cache_write_tokens"].as_u64()].map(Option::unwrap_or_default);
    Some(Usage {
        reasoning: first(&[&counts["completion_tokens_details"]["reasoning_tokens"], &counts["reasoning_tokens"]]),
        ..Usage::from_totals(prompt, output, cache_read, cache_write)
    })
}
