//! Turns the response's events into a reply.

use std::ops::ControlFlow;

use pinion_sdk::provider::sse::Decoder;
use pinion_sdk::provider::{Bill, Completion, Failure, FailureKind, Reply, Request, Usage};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::items::{Items, Kind};

/// The rare fields are boxed, since an event is moved several times for each token.
#[derive(Deserialize)]
pub struct Event {
    r#type: Option<String>,
    output_index: Option<u64>,
    item_id: Option<String>,
    delta: Option<String>,
    /// Untyped, because a reasoning item goes back with every field that it came with.
    item: Option<Box<Value>>,
    response: Option<Box<Response>>,
    error: Option<Box<Value>>,
    code: Option<Box<Value>>,
    message: Option<Box<Value>>,
}

#[derive(Default, Deserialize)]
struct Response {
    id: Option<String>,
    model: Option<String>,
    status: Option<String>,
    output: Option<Vec<Value>>,
    usage: Option<Value>,
    error: Option<Value>,
    incomplete_details: Option<Value>,
}

pub struct Stream<'a> {
    request: &'a Request,
    items: Items<'a>,
    id: Option<String>,
    last: Option<Response>,
}

impl<'a> Stream<'a> {
    pub fn new(request: &'a Request) -> Self {
        Self { request, items: Items::new(request), id: None, last: None }
    }
}

fn delta_kind(event: &str) -> Option<Kind> {
    match event {
        "response.output_text.delta" | "response.refusal.delta" => Some(Kind::Message),
        "response.reasoning_summary_text.delta" | "response.reasoning_text.delta" => Some(Kind::Reasoning),
        "response.function_call_arguments.delta" => Some(Kind::Call),
        _ => None,
    }
}

fn final_status(event: &str) -> Option<&str> {
    match event.strip_prefix("response.")? {
        "done" => Some("completed"),
        status => matches!(status, "completed" | "incomplete" | "failed").then_some(status),
    }
}

impl Decoder for Stream<'_> {
    type Event = Event;

    fn needs(kind: &str) -> bool {
        delta_kind(kind).is_some()
            || final_status(kind).is_some()
            || kind.starts_with("response.output_item.")
            || kind == "message"
    }

    fn event(&mut self, name: &str, event: Event, reply: &mut Reply) -> Result<ControlFlow<()>, Failure> {
        let name = event.r#type.as_deref().unwrap_or(name);
        if name == "error" || (name == "message" && event.error.is_some()) {
            let error = event.error.map_or_else(|| json!({"code": event.code, "message": event.message}), |it| *it);
            return Err(Failure::from_event(&error.to_string()));
        }
        let (index, id) = (event.output_index, event.item_id.as_deref());
        if let Some(kind) = delta_kind(name) {
            self.items.delta(kind, index, id, event.delta.unwrap_or_default(), reply)?;
        } else if let Some(status) = final_status(name) {
            let mut response = *event.response.unwrap_or_default();
            response.status.get_or_insert_with(|| status.into());
            self.last = Some(response);
            return Ok(ControlFlow::Break(()));
        }
        match name {
            "response.created" => self.id = event.response.and_then(|response| response.id),
            "response.output_item.added" => self.items.added(index, *event.item.unwrap_or_default(), reply),
            "response.output_item.done" => self.items.done(index, *event.item.unwrap_or_default(), reply),
            "response.reasoning_summary_part.added" => self.items.paragraph(index, id, reply),
            _ => {}
        }
        Ok(ControlFlow::Continue(()))
    }

    fn finish(mut self, reply: &mut Reply) -> Result<Completion, Failure> {
        let response = self.last.ok_or_else(Failure::cut_short)?;
        let mut bill = Bill::default();
        if let Some(counts) = &response.usage {
            bill.read(counts);
            reply.usage(usage(counts));
        }
        if let Some(error) = response.error {
            return Err(Failure::from_event(&error.to_string()));
        }
        self.items.completed(response.output.unwrap_or_default(), reply);

        let status = response.status.unwrap_or_default();
        let details = response.incomplete_details.unwrap_or_default();
        let reason = details["reason"].as_str();
        let is_cut_off = match (status.as_str(), reason) {
            ("incomplete", Some("max_output_tokens" | "max_tokens")) => true,
            ("incomplete", _) => return Err(Failure::stopped(FailureKind::Fatal, reason.unwrap_or(&status))),
            ("failed" | "cancelled", _) => {
                return Err(Failure::stopped(FailureKind::Transient, reason.unwrap_or(&status)));
            }
            _ if self.items.has_unfinished_call() => {
                return Err(Failure::transient("The provider ended its reply with a tool call unfinished."));
            }
            _ => false,
        };
        let completion = Completion {
            raw_stop_reason: Some(reason.map_or_else(|| status.clone(), |reason| format!("{status}.{reason}"))),
            response_id: response.id.or(self.id),
            response_model: self.request.model.other_than(response.model),
            ..Completion::new(is_cut_off, self.items.has_calls())
        };
        Ok(bill.attach(completion, &self.request.model))
    }
}

fn usage(counts: &Value) -> Usage {
    let details = &counts["input_tokens_details"];
    let [prompt, output, cache_read, cache_write] =
        [&counts["input_tokens"], &counts["output_tokens"], &details["cached_tokens"], &details["cache_write_tokens"]]
            .map(|count| count.as_u64().unwrap_or_default());
    let reasoning = counts["output_tokens_details"]["reasoning_tokens"].as_u64();
    Usage { reasoning, ..Usage::from_totals(prompt, output, cache_read, cache_write) }
}
