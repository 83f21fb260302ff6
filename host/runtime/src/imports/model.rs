//! The `model` import: questions to a model, and child agents.

use std::sync::Arc;

use pinion_agent::{Failure, FailureKind, ModelAccess, Question};
use pinion_types::{AssistantMessage, Model, StopReason, Usage};
use tokio::sync::{Mutex, watch};
use wasmtime::component::{Accessor, Resource};

use super::fs::blocking;
use super::{Answer, Host, caller, hold, in_own_task, invalid, nesting, shared, wait};
use crate::Right;
use crate::access::{Assignment, ChildReport, Membership};
use crate::bindings::wit::messages::ToolCall;
use crate::bindings::wit::types::Error;
use crate::bindings::wit::{model, reply};
use crate::exports::messages;
use crate::instance::{Caller, Instance};

/// Each one costs the user money, and waiting for it uses up none of the plugin's time.
const MAX_QUESTIONS: usize = 200;
const MAX_PROMPT_BYTES: usize = 1 << 20;

impl model::Host for Instance {
    fn current(&mut self) -> Answer<model::ModelInfo> {
        Ok(describe(&self.caller, &self.caller.session()?.current_model()))
    }

    fn available(&mut self) -> Answer<Vec<model::ModelInfo>> {
        Ok(self.caller.session()?.available_models().iter().map(|model| describe(&self.caller, model)).collect())
    }

    fn select(&mut self, model: String) -> Answer<()> {
        self.count_question()?;
        self.caller.require(Right::Model, "", "select a model")?;
        Ok(self.caller.session()?.select_model(&model)?)
    }

    fn agents(&mut self) -> Answer<Vec<model::AgentProfile>> {
        self.caller.require(Right::Model, "", "list the named agents")?;
        Ok(self.caller.session()?.agents())
    }
}

impl Instance {
    fn count_question(&mut self) -> wasmtime::Result<()> {
        self.request.questions += 1;
        let is_allowed = self.request.questions <= MAX_QUESTIONS;
        wasmtime::ensure!(is_allowed, "it called a model more than {MAX_QUESTIONS} times");
        Ok(())
    }
}

fn describe(caller: &Caller, model: &Model) -> model::ModelInfo {
    let Model { context_window, max_tokens, reasoning, .. } = *model;
    // An address can hold a token, so only a plugin that may send requests there is told it.
    let may_send = caller.plugin.may(Right::Key, &model.provider);
    let base_url = if may_send { model.base_url.clone() } else { String::new() };
    model::ModelInfo {
        reference: model.reference(),
        name: model.name.clone(),
        context_window,
        max_tokens,
        reasoning,
        extra: Some(serde_json::json!(Model { base_url, ..model.clone() }).to_string()),
    }
}

pub(super) fn access(caller: &Caller, pattern: Option<&str>) -> Result<Arc<dyn ModelAccess>, Error> {
    caller.require(Right::Model, "", "call a model")?;
    match caller.model.clone().filter(|_| pattern.is_none()) {
        Some(own) => Ok(own),
        None => caller.session()?.model_access(caller.plugin.name(), pattern).map_err(invalid),
    }
}

impl<T> model::HostWithStore<T> for Host {
    async fn ask(
        store: &Accessor<T, Self>,
        question: model::Question,
    ) -> wasmtime::Result<Result<model::Answer, reply::Failure>> {
        store.with(|mut access| access.get().count_question())?;
        let nesting = nesting(store);
        // A provider, a router or a hook on requests can ask a question that comes back to it.
        let access =
            access(&caller(store), question.model.as_deref()).and_then(|access| nesting.admit().map(|_| access));
        let answer = nesting.below(async move {
            let messages = question.messages.into_iter().filter_map(messages::lift).map(Arc::new).collect();
            let question =
                Question { system_prompt: question.system_prompt, messages, max_tokens: question.max_tokens };
            access.map_err(|refusal| Failure::fatal(refusal.message))?.ask(question).await
        });
        Ok(wait(store, in_own_task(answer)).await?.map(lower_answer).map_err(lower_failure))
    }

    async fn start_child(store: &Accessor<T, Self>, assignment: model::Assignment) -> Answer<Resource<model::Child>> {
        let checked = blocking(store, move |caller, _| granted(caller, assignment)).await;
        let (nesting, session) = (nesting(store), caller(store).session());
        nesting.admit()?;
        let (session, checked) = (session?, checked?);
        hold(store, Arc::new(nesting.within(|| session.start_child(checked))?.into()))
    }
}

fn lower_usage(Usage { input, output, cache_read, cache_write, reasoning, .. }: Usage) -> reply::Usage {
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

/// A plugin can hand on only what it may use itself.
fn granted(caller: &Caller, asked: model::Assignment) -> Result<Assignment, Error> {
    let model::Assignment { name, task, instructions, model, tools, folder, extra } = asked;
    let extra = extra.unwrap_or("{}".into());
    caller.require(Right::Model, "", "start a child agent")?;
    if task.trim().is_empty() || name.len() + task.len() + instructions.len() + extra.len() > MAX_PROMPT_BYTES {
        return Err(invalid(format!("A child agent needs a task of at most {} MiB.", MAX_PROMPT_BYTES >> 20)));
    }
    let offered = caller.session()?.tools().into_iter().filter(|listed| !listed.is_hidden && !listed.is_deferred);
    let is_wanted =
        |name: &String| tools.as_ref().is_none_or(|tools| tools.iter().any(|tool| tool.eq_ignore_ascii_case(name)));
    let mut names: Vec<_> = offered.map(|listed| listed.tool.definition().name.clone()).filter(is_wanted).collect();
    match tools {
        Some(_) => names.iter().try_for_each(|name| caller.require_tool(name))?,
        None => names.retain(|name| caller.plugin.may(Right::Tools, name)),
    }
    let folder =
        folder.map(|folder| caller.readable(&folder).and_then(|_| caller.writable(folder.trim_end_matches('/'))));
    let membership = serde_json::from_str(&extra).ok().filter(|it| *it != Membership::default());
    if membership.is_some() {
        // The child's last words can come to the model.
        caller.require(Right::Context, "", "start a child agent that outlives the call")?;
    }
    Ok(Assignment { name, task, instructions, model, tools: names, folder: folder.transpose()?, membership })
}

// The child is aborted when the last copy is dropped.
handle!(model::Child => Arc<Mutex<watch::Receiver<ChildReport>>>);

impl model::HostChild for Instance {
    destructor!(model::Child);
}

impl<T> model::HostChildWithStore<T> for Host {
    async fn next(store: &Accessor<T, Self>, handle: Resource<model::Child>) -> wasmtime::Result<model::Report> {
        let reports = shared(store, &handle)?;
        let mut reports = reports.lock().await;
        let has_ended = reports.borrow().ending.is_some();
        let is_gone = has_ended || wait(store, reports.changed()).await.is_err();
        let ChildReport { session, model, calls, last_calls, text, usage, ending } =
            reports.borrow_and_update().clone();
        let lower = |pinion_types::ToolCall { id, name, arguments, .. }| ToolCall {
            id,
            name,
            arguments: arguments.to_string(),
            signature: None,
        };
        Ok(model::Report {
            session,
            model,
            calls,
            last_calls: last_calls.into_iter().map(lower).collect(),
            text,
            usage: lower_usage(usage),
            cost: usage.cost.total,
            ending: ending.or_else(|| is_gone.then(|| model::Ending::Failed("It ended unexpectedly.".into()))),
            extra: None,
        })
    }
}
