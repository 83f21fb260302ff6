//! Asks a model whose provider a service has offered, and answers for itself.

use std::sync::Arc;

use pinion_agent::{Completion, Failure, FailureKind, ReplyEvent, ReplySender, Request};
use pinion_types::{AssistantMessage, Block, ReplyUpdate, StopReason, ToolOutput, text_of};
use serde_json::json;
use tokio::sync::mpsc;

use super::output;
use crate::bindings::wit::inbox::Task;
use crate::instance::Caller;
use crate::{Environment, Plugin, service};

impl Plugin {
    /// Sends the event `provider_request`. Its updates list pi's events on the reply, and its answer is the whole reply.
    pub async fn serve_model(
        self: &Arc<Self>,
        environment: &Arc<Environment>,
        Request { model, context, thinking, session_id, .. }: &Request,
        reply: ReplySender,
    ) -> Result<Completion, Failure> {
        let data = json!({"model": model, "systemPrompt": context.system_prompt, "tools": context.tools,
            "messages": context.messages, "thinkingLevel": thinking.level, "sessionId": session_id});
        let (sender, mut updates) = mpsc::unbounded_channel::<ToolOutput>();
        let request = service::Request::new("provider_request", Task::Event(data.to_string()));
        let caller = Caller::new(self, environment);
        let mut answering = std::pin::pin!(caller.ask_service(service::Request { updates: Some(sender), ..request }));
        let mut started = 0;
        let answer = loop {
            tokio::select! {
                biased;
                Some(update) = updates.recv() => {
                    let events: Vec<_> = serde_json::from_value(update.details.into()).unwrap_or_default();
                    _ = reply.send(events.into_iter().filter_map(|it| streamed(it, &mut started)).collect()).await;
                }
                answer = &mut answering => break answer.map_err(Failure::fatal)?,
            }
        };
        let details = answer.details.unwrap_or_default();
        if answer.is_error || details["failure"].is_string() {
            let kind = match details["failure"].as_str() {
                Some("overflow") => FailureKind::Overflow,
                Some("transient") => FailureKind::Transient,
                _ => FailureKind::Fatal,
            };
            let message = details["message"].as_str().map_or_else(|| text_of(&answer.content), Into::into);
            return Err(Failure { kind, message: output::reason(message), retry_after: None });
        }
        let unfit = |cause| Failure::fatal(format!("Invalid reply from {}: {cause}.", self.name()));
        let AssistantMessage { content, usage, stop_reason, response_id, .. } =
            serde_json::from_value(details).map_err(unfit)?;
        let whole = content.into_iter().enumerate().map(|(index, block)| {
            let arguments = if let Block::ToolCall(call) = &block { call.arguments.to_string() } else { String::new() };
            match index < started {
                true => ReplyEvent::Replace(index, block, arguments),
                false => ReplyEvent::Start(block, arguments),
            }
        });
        _ = reply.send(whole.chain([ReplyEvent::Usage(usage)]).collect()).await;
        let is_usual = matches!(stop_reason, StopReason::Length | StopReason::ToolUse);
        let stop_reason = if is_usual { stop_reason } else { StopReason::Stop };
        Ok(Completion { stop_reason, response_id, ..Completion::default() })
    }
}

/// Only text and thinking are shown as they come, and only up to the first call.
fn streamed(update: ReplyUpdate, started: &mut usize) -> Option<ReplyEvent> {
    let (index, block) = match update {
        ReplyUpdate::TextStart { content_index } => {
            (content_index, Block::Text { text: String::new(), signature: None })
        }
        ReplyUpdate::ThinkingStart { content_index } => {
            (content_index, Block::Thinking { thinking: String::new(), signature: None, redacted: false })
        }
        ReplyUpdate::TextDelta { content_index, delta } | ReplyUpdate::ThinkingDelta { content_index, delta } => {
            return (content_index < *started).then_some(ReplyEvent::Delta(content_index, delta));
        }
        _ => return None,
    };
    (index == *started).then(|| *started += 1).map(|()| ReplyEvent::Start(block, String::new()))
}
