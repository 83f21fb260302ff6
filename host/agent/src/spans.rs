//! What the loop's spans say, in the names of OpenTelemetry's GenAI conventions.

use pinion_trace::{Span, SpanKind};
use pinion_types::{AssistantMessage, Block, Message, StopReason, ToolCall, ToolOutput, text_of};
use serde_json::{Value, json};

use crate::{Failure, Request, Setup, Tool};

/// Begins the span of a run or a compaction, either of which can begin a trace.
pub(crate) fn of_session(kind: SpanKind, subject: &str, setup: &Setup) -> Span {
    let mut span = setup.tracer.span(kind, subject);
    span.set(|| {
        [
            ("gen_ai.conversation.id", json!(setup.session_id)),
            ("gen_ai.provider.name", json!(setup.model.provider)),
            ("gen_ai.request.model", json!(setup.model.id)),
            ("gen_ai.agent.name", json!((kind == SpanKind::Run).then_some(subject))),
        ]
    });
    span
}

pub(crate) fn of_request(Request { model, context, session_id, .. }: &Request) -> Span {
    let mut span = Span::child(SpanKind::Request, &model.id);
    span.set(|| {
        [
            ("gen_ai.conversation.id", json!(session_id)),
            ("gen_ai.provider.name", json!(model.provider)),
            ("gen_ai.request.model", json!(model.id)),
            ("gen_ai.request.max_tokens", json!(model.max_tokens)),
        ]
    });
    span.set_content("gen_ai.system_instructions", || json!([text(&context.system_prompt)]).to_string());
    // The earlier ones are in earlier spans. Repeating them would make a trace grow with the square of its turns.
    let new = context.messages.rsplit(|message| matches!(**message, Message::Assistant(_))).next().unwrap_or_default();
    span.set_content("gen_ai.input.messages", || Value::from_iter(new.iter().filter_map(|it| input(it))).to_string());
    span
}

pub(crate) fn record_reply(span: &mut Span, reply: &AssistantMessage, failure: Option<&Failure>) {
    let (usage, finish_reason) = (reply.usage, finish_reason(reply.stop_reason));
    span.set(|| {
        [
            ("gen_ai.response.id", json!(reply.response_id)),
            ("gen_ai.response.model", json!(reply.response_model.as_ref().unwrap_or(&reply.model))),
            ("gen_ai.response.finish_reasons", json!([finish_reason])),
            ("gen_ai.usage.input_tokens", json!(usage.prompt_tokens())),
            ("gen_ai.usage.output_tokens", json!(usage.output)),
            ("gen_ai.usage.cache_read.input_tokens", json!(usage.cache_read)),
            ("gen_ai.usage.cache_creation.input_tokens", json!(usage.cache_write)),
            ("pinion.cost", json!(usage.cost.total)),
        ]
    });
    span.set_content("gen_ai.output.messages", || {
        let parts: Value = reply.content.iter().filter_map(output).collect();
        json!([{"role": "assistant", "parts": parts, "finish_reason": finish_reason}]).to_string()
    });
    failure.into_iter().for_each(|failure| record_failure(span, failure));
}

pub(crate) fn record_failure(span: &mut Span, failure: &Failure) {
    span.fail(failure.kind.into(), &failure.message);
}

pub(crate) fn of_call(tool: &dyn Tool, call: &ToolCall) -> Span {
    let mut span = Span::child(SpanKind::ToolCall, &call.name);
    span.set(|| {
        [
            ("gen_ai.tool.name", json!(call.name)),
            ("gen_ai.tool.call.id", json!(call.id)),
            ("gen_ai.tool.type", json!("function")),
            ("pinion.plugin.name", json!(tool.plugin())),
        ]
    });
    span.set_content("gen_ai.tool.call.arguments", || call.arguments.to_string());
    span
}

pub(crate) fn record_output(span: &mut Span, output: &ToolOutput) {
    span.set_content("gen_ai.tool.call.result", || text_of(&output.content));
    if output.is_error {
        span.fail("tool_error", "");
    }
}

fn finish_reason(reason: StopReason) -> &'static str {
    match reason {
        StopReason::Length => "length",
        StopReason::ToolUse => "tool_call",
        StopReason::Error => "error",
        StopReason::Aborted => "aborted",
        StopReason::Stop | StopReason::Pending | StopReason::Deferred => "stop",
    }
}

fn text(content: &str) -> Value {
    json!({"type": "text", "content": content})
}

fn input(message: &Message) -> Option<Value> {
    match message {
        Message::User(user) => Some(json!({"role": "user", "parts": [text(&text_of(&user.content.0))]})),
        Message::ToolResult(result) => {
            let (id, response) = (&result.tool_call_id, text_of(&result.content.0));
            Some(json!({"role": "tool", "parts": [{"type": "tool_call_response", "id": id, "response": response}]}))
        }
        _ => None,
    }
}

fn output(block: &Block) -> Option<Value> {
    match block {
        Block::Text { text: said, .. } => Some(text(said)),
        Block::Thinking { thinking, .. } => Some(json!({"type": "reasoning", "content": thinking})),
        Block::ToolCall(ToolCall { id, name, arguments, .. }) => {
            Some(json!({"type": "tool_call", "id": id, "name": name, "arguments": arguments}))
        }
        Block::Unknown => None,
    }
}
