//! Asks a model through a plugin's `provider` export.

use std::sync::Arc;
use std::time::Duration;

use pinion_agent::{Completion, Failure, FailureKind, ReplyEvent, ReplySender, Request};
use pinion_types::{StopReason, ThinkingLevel, Usage};

use super::{messages, output};
use crate::bindings::provider::ProviderPluginPre;
use crate::bindings::provider::exports::pinion::plugin::provider as wit;
use crate::bindings::wit::reply;
use crate::http::Stall;
use crate::instance::Caller;
use crate::{Endpoint, Environment, Plugin};

impl Plugin {
    /// Streams one reply into `reply`. The plugin's requests go through `endpoint`.
    pub async fn complete(
        self: &Arc<Self>,
        environment: &Arc<Environment>,
        request: Request,
        endpoint: Endpoint,
        reply: ReplySender,
    ) -> Result<Completion, Failure> {
        let prefix = self.prefixes.take(request);
        let (request, endpoint, prefix) =
            (lower(&prefix.request, prefix.left_out()), Arc::new(endpoint), Arc::new(prefix.into()));
        let stall = environment.stall_timeout.map(Stall::new);
        let caller = Caller { stall, prefix: Some(Arc::clone(&prefix)), ..Caller::new(self, environment) };
        let held = endpoint.clone();
        let ending =
            call_export!(caller, ProviderPluginPre.pinion_plugin_provider.call_complete(request), holding held, reply);
        let ending = ending.await.map_err(Failure::fatal)?;
        drop(caller);
        Arc::into_inner(prefix)
            .and_then(|prefix| prefix.into_inner().ok())
            .into_iter()
            .for_each(|it| self.prefixes.keep(it));
        ending.map(completion).map_err(|failed| failure(failed, &endpoint))
    }
}

fn lower(request: &Request, (left_out, extra): (usize, Option<String>)) -> wit::Request {
    let Request { model, context, thinking, session_id, one_off } = request;
    let level = match thinking.level {
        ThinkingLevel::Off => wit::ThinkingLevel::Off,
        ThinkingLevel::Minimal => wit::ThinkingLevel::Minimal,
        ThinkingLevel::Low => wit::ThinkingLevel::Low,
        ThinkingLevel::Medium => wit::ThinkingLevel::Medium,
        ThinkingLevel::High => wit::ThinkingLevel::High,
        ThinkingLevel::Xhigh => wit::ThinkingLevel::Xhigh,
        ThinkingLevel::Max => wit::ThinkingLevel::Max,
    };
    let effort = model.thinking_level_map.get(&thinking.level).cloned().flatten();
    let mut sampling = model.sampling_params.clone();
    sampling.extend(model.sampling_params_by_thinking_level.get(&thinking.level).cloned().unwrap_or_default());
    wit::Request {
        model: wit::Model {
            provider: model.provider.clone(),
            id: model.id.clone(),
            api: model.api.clone(),
            base_url: model.base_url.trim_end_matches('/').into(),
            reasoning: model.reasoning,
            context_window: model.context_window,
            max_tokens: model.max_tokens,
            compat: messages::json(&model.compat),
            sampling_params: messages::json(&sampling),
            extra: None,
        },
        system_prompt: context.system_prompt.clone(),
        tools: context.tools.iter().map(output::lower_definition).collect(),
        messages: context.messages[left_out..].iter().filter_map(|message| messages::lower(message)).collect(),
        thinking: wit::Thinking { level, effort, budget_tokens: thinking.budget_tokens },
        session_id: session_id.clone(),
        one_off: *one_off,
        extra,
    }
}

fn completion(done: wit::Completion) -> Completion {
    let stop_reason = match done.stop_reason {
        reply::StopReason::Stop => StopReason::Stop,
        reply::StopReason::Length => StopReason::Length,
        reply::StopReason::ToolUse => StopReason::ToolUse,
    };
    let wit::Completion { raw_stop_reason, response_id, response_model, extra, .. } = done;
    let data = extra.and_then(|json| pinion_types::parse_storable(&json).ok()?.as_object().cloned());
    Completion { stop_reason, raw_stop_reason, response_id, response_model, data: data.unwrap_or_default() }
}

fn failure(failed: reply::Failure, endpoint: &Endpoint) -> Failure {
    let kind = match failed.kind {
        reply::FailureKind::Auth => FailureKind::Auth,
        reply::FailureKind::RateLimit => FailureKind::RateLimit,
        reply::FailureKind::Overflow => FailureKind::Overflow,
        reply::FailureKind::Transient => FailureKind::Transient,
        reply::FailureKind::Fatal => FailureKind::Fatal,
    };
    // An error inside a stream has not been redacted yet, and this text is saved and shown.
    let message = output::reason(endpoint.redact(failed.message));
    Failure { kind, message, retry_after: failed.retry_after_ms.map(Duration::from_millis) }
}

pub(crate) fn reply_event(event: reply::Event) -> ReplyEvent {
    match event {
        reply::Event::Start(block) => {
            let (block, arguments) = messages::lift_block(block);
            ReplyEvent::Start(block, arguments)
        }
        reply::Event::Replace((index, block)) => {
            let (block, arguments) = messages::lift_block(block);
            ReplyEvent::Replace(index as usize, block, arguments)
        }
        reply::Event::Delta((index, text)) => ReplyEvent::Delta(index as usize, text),
        reply::Event::Signature((index, signature)) => ReplyEvent::Signature(index as usize, signature),
        reply::Event::End(index) => ReplyEvent::End(index as usize),
        reply::Event::Usage(reply::Usage { input, output, cache_read, cache_write, reasoning }) => {
            ReplyEvent::Usage(Usage { input, output, cache_read, cache_write, reasoning, ..Usage::default() })
        }
    }
}
