//! The `model` import.

use std::sync::Arc;

use pinion_agent::{Failure, FailureKind, ModelAccess, Question};
use pinion_types::{AssistantMessage, Model, StopReason, Usage};
use wasmtime::component::{Accessor, Resource};

use super::{Answer, Host, apart, caller, children, hold, invalid, wait};
use crate::Right;
use crate::bindings::wit::types::Error;
use crate::bindings::wit::{model, reply};
use crate::exports::messages;
use crate::instance::{Caller, Instance};

/// Each one costs the user money, and waiting for it uses up none of the plugin's time.
const MAX_QUESTIONS_PER_CALL: usize = 200;

impl model::Host for Instance {
    fn current(&mut self) -> Answer<model::ModelInfo> {
        Ok(self.caller.session().map(|session| describe(&session.current_model())))
    }

    fn available(&mut self) -> Answer<Vec<model::ModelInfo>> {
        Ok(self.caller.session().map(|session| session.available_models().iter().map(describe).collect()))
    }

    fn select(&mut self, model: String) -> Answer<()> {
        self.count_question()?;
        let granted = self.caller.grants().named(Right::Model, "", "select a model");
        Ok(granted.and_then(|()| self.caller.session()?.select_model(&model).map_err(invalid)))
    }

    fn agents(&mut self) -> Answer<Vec<model::AgentProfile>> {
        let granted = self.caller.grants().named(Right::Model, "", "list the named agents");
        Ok(granted.and_then(|()| Ok(self.caller.session()?.agents())))
    }
}

impl Instance {
    fn count_question(&mut self) -> wasmtime::Result<()> {
        self.questions_asked += 1;
        wasmtime::ensure!(
            self.questions_asked <= MAX_QUESTIONS_PER_CALL,
            "it turned to a model more than {MAX_QUESTIONS_PER_CALL} times"
        );
        Ok(())
    }
}

fn describe(model: &Model) -> model::ModelInfo {
    let Model { context_window, max_tokens, reasoning, .. } = *model;
    model::ModelInfo {
        reference: model.reference(),
        name: model.name.clone(),
        context_window,
        max_tokens,
        reasoning,
        // An address can hold a token.
        extra: Some(serde_json::json!(Model { base_url: String::new(), ..model.clone() }).to_string()),
    }
}

fn access(caller: &Caller, pattern: Option<&str>) -> Result<Arc<dyn ModelAccess>, Error> {
    caller.grants().named(Right::Model, "", "ask a model")?;
    match caller.model.clone().filter(|_| pattern.is_none()) {
        Some(own) => Ok(own),
        None => caller.session()?.model_access(&caller.plugin.manifest().name, pattern).map_err(invalid),
    }
}

impl<T> model::HostWithStore<T> for Host {
    async fn ask(
        store: &Accessor<T, Self>,
        question: model::Question,
    ) -> wasmtime::Result<Result<model::Answer, reply::Failure>> {
        let nesting = store.with(|mut access| access.get().count_question().map(|()| access.get().nesting.clone()))?;
        // A provider, a router or a hook on requests can ask a question that comes back to it.
        let access =
            access(&caller(store), question.model.as_deref()).and_then(|access| nesting.admit().map(|_| access));
        let answer = nesting.below(async move {
            let messages = question.messages.into_iter().filter_map(messages::lift).map(Arc::new).collect();
            let question =
                Question { system_prompt: question.system_prompt, messages, max_tokens: question.max_tokens };
            access.map_err(|refusal| Failure::fatal(refusal.message))?.ask(question).await
        });
        Ok(wait(store, apart(answer)).await?.map(lower_answer).map_err(lower_failure))
    }

    async fn start_child(
        store: &Accessor<T, Self>,
        assignment: model::Assignment,
    ) -> Answer<Resource<children::ChildHandle>> {
        hold(store, children::start(store, assignment).await?)
    }
}

pub(super) fn lower_usage(Usage { input, output, cache_read, cache_write, reasoning, .. }: Usage) -> reply::Usage {
    reply::Usage { input, output, cache_read, cache_write, reasoning }
}

fn lower_answer(answer: AssistantMessage) -> model::Answer {
    model::Answer {
        content: answer.content.iter().filter_map(messages::lower_block).collect(),
        stop_reason: match answer.stop_reason {
            StopReason::Length => reply::StopReason::Length,
            StopReason::ToolUse => reply::StopReason::ToolUse,
            _ => reply::StopReason::Stop,
        },
        usage: lower_usage(answer.usage),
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
