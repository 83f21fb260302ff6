//! Lets a plugin ask the session's model.

use std::sync::Arc;

use pinion_agent::{Failure, FailureKind, Question};
use pinion_types::{AssistantMessage, StopReason, Usage};
use wasmtime::component::Accessor;

use super::{Host, apart, caller, wait};
use crate::bindings::wit::{model, reply};
use crate::exports::messages;
use crate::instance::Instance;

/// Each one costs the user money, and waiting for it uses up none of the plugin's time.
const MAX_QUESTIONS_PER_CALL: usize = 200;

impl model::Host for Instance {}

impl<T> model::HostWithStore<T> for Host {
    async fn ask(
        store: &Accessor<T, Self>,
        question: model::Question,
    ) -> wasmtime::Result<Result<model::Answer, reply::Failure>> {
        let asked = store.with(|mut access| {
            access.get().questions_asked += 1;
            access.get().questions_asked
        });
        wasmtime::ensure!(
            asked <= MAX_QUESTIONS_PER_CALL,
            "it asked the model more than {MAX_QUESTIONS_PER_CALL} times"
        );
        let caller = caller(store);
        let answer = async move {
            caller.grants().model().map_err(|refusal| Failure::fatal(refusal.message))?;
            let model = caller.model.as_ref().ok_or_else(|| Failure::fatal("No model can be asked from this call."))?;
            let messages = question.messages.into_iter().filter_map(messages::lift).map(Arc::new).collect();
            model
                .ask(Question { system_prompt: question.system_prompt, messages, max_tokens: question.max_tokens })
                .await
        };
        Ok(wait(store, apart(answer)).await?.map(lower_answer).map_err(lower_failure))
    }
}

fn lower_answer(answer: AssistantMessage) -> model::Answer {
    let Usage { input, output, cache_read, cache_write, reasoning, .. } = answer.usage;
    model::Answer {
        content: answer.content.iter().filter_map(messages::lower_block).collect(),
        stop_reason: match answer.stop_reason {
            StopReason::Length => reply::StopReason::Length,
            StopReason::ToolUse => reply::StopReason::ToolUse,
            _ => reply::StopReason::Stop,
        },
        usage: reply::Usage { input, output, cache_read, cache_write, reasoning },
        extra: None,
    }
}

fn lower_failure(failure: Failure) -> reply::Failure {
    let kind = match failure.kind {
        FailureKind::Auth => reply::FailureKind::Auth,
        FailureKind::RateLimit => reply::FailureKind::RateLimit,
        FailureKind::Overflow => reply::FailureKind::Overflow,
        FailureKind::Transient => reply::FailureKind::Transient,
        FailureKind::Fatal => reply::FailureKind::Fatal,
    };
    let retry_after_ms = failure.retry_after.map(|wait| wait.as_millis() as u64);
    reply::Failure { kind, message: failure.message, retry_after_ms }
}
