//! Runs the tool calls of one reply: checked one by one, run together, answered in call order.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::StreamExt;
use futures::channel::oneshot;
use futures::future::OptionFuture;
use futures::stream::FuturesUnordered;
use pinion_types::{
    AssistantMessage, Event, Message, StopReason, ToolCall, ToolOutput, ToolResultMessage, UserContent, now_ms,
};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::agent::Queue;
use crate::arguments;
use crate::{Agent, Note, Progress, Setup, Tool, Verdict, spans};

/// Each running call holds an instance, and maybe a process. Further calls wait their turn.
const MAX_PARALLEL_CALLS: usize = 64;
/// A result that waits longer than this for an earlier call is saved on the side. Most never do.
const CHECKPOINT_DELAY: Duration = Duration::from_millis(100);

/// This field of the details holds the result of a plugin's call as data.
const VALUE: &str = "value";

const CUT_OFF: &str = "This call did not run: the reply hit the output limit, so its arguments may be incomplete. \
    Call it again, in smaller steps if it was long.";
const ABORTED_BEFORE: &str = "This call did not run: the user aborted the run.";
const ABORTED_DURING: &str = "The user aborted this call before it finished.";

pub(crate) struct Executor<'a> {
    pub agent: &'a Agent,
    pub setup: &'a Setup,
    pub cancel: &'a CancellationToken,
}

impl Executor<'_> {
    /// Saves and returns one result for each call, whatever happens, so that the history stays valid.
    pub async fn run(&self, reply: &AssistantMessage) -> io::Result<Vec<Arc<Message>>> {
        let slots = Semaphore::new(MAX_PARALLEL_CALLS);
        let mut last_in_queue = HashMap::new();
        let mut admitted = Vec::new();
        for call in reply.calls() {
            self.agent.emit(Event::ToolExecutionStart { call: call.into(), args: call.arguments.clone() });
            let admission = match reply.stop_reason {
                StopReason::Length => Err(CUT_OFF.into()),
                _ => self.cancel.run_until_cancelled(self.admit(call)).await.unwrap_or(Err(ABORTED_BEFORE.into())),
            };
            // Dropping `done` lets the next call with the same key start.
            let (done, ended) = oneshot::channel::<()>();
            let key = admission.as_ref().ok().and_then(|(tool, call)| tool.queue_key(&call.arguments));
            admitted.push((call, admission, key.and_then(|key| last_in_queue.insert(key, ended)), done));
        }

        let running = admitted.into_iter().enumerate().map(async |(index, (call, admission, ahead, _done))| {
            if let Some(ahead) = ahead {
                _ = ahead.await;
            }
            let _slot = slots.acquire().await;
            let started = Instant::now();
            let output = match admission {
                Ok((tool, call)) => self.execute(&*tool, &call).await,
                Err(reason) => self.refusal(reason),
            };
            (index, self.conclude(call, output, started))
        });
        save_in_order(self.agent, running.collect()).await
    }

    /// Returns the call as it is to run, or what to tell the model.
    async fn admit(&self, call: &ToolCall) -> Result<(Arc<dyn Tool>, ToolCall), String> {
        let tools = &self.setup.tools;
        let tool = tools.iter().find(|tool| tool.definition().name == call.name).ok_or_else(|| {
            let names: Vec<_> = tools.iter().map(|tool| tool.definition().name.as_str()).collect();
            let known = if names.is_empty() { "none".into() } else { names.join(", ") };
            format!("There is no tool named {:?}. Available tools: {known}.", call.name)
        })?;
        if let Some(text) = &call.malformed_arguments {
            return Err(arguments::explain_malformed(&call.name, text));
        }
        let mut call = call.clone();
        arguments::conform(&self.agent.validators, tool.definition(), &mut call.arguments)?;
        for hook in &self.setup.hooks {
            match hook.before_call(&call).await {
                Verdict::Allow => {}
                Verdict::Block(reason) => return Err(reason),
                Verdict::Rewrite(rewritten) => {
                    call.arguments = rewritten;
                    arguments::conform(&self.agent.validators, tool.definition(), &mut call.arguments)
                        .map_err(|problem| format!("A hook rewrote this call. {problem}"))?;
                }
            }
        }
        for hook in self.setup.hooks.iter().filter(|_| tool.can_write()) {
            hook.before_write().await?;
        }
        Ok((tool.clone(), call))
    }

    fn refusal(&self, reason: String) -> ToolOutput {
        let mut output = ToolOutput::error(reason);
        self.setup.mask_output(&mut output);
        output
    }

    async fn execute(&self, tool: &dyn Tool, call: &ToolCall) -> ToolOutput {
        let mut span = spans::of_call(tool, call);
        let output = span.around(self.run_with_hooks(tool, call)).await;
        spans::record_output(&mut span, &output);
        output
    }

    async fn run_with_hooks(&self, tool: &dyn Tool, call: &ToolCall) -> ToolOutput {
        if self.cancel.is_cancelled() {
            return ToolOutput::error(ABORTED_BEFORE);
        }
        let progress = Progress::default();
        let mut partial = progress.0.subscribe();
        let mut running = tool.run(call, progress.clone());
        let mut output = loop {
            tokio::select! {
                biased;
                () = self.cancel.cancelled() => break progress.cut_short(ABORTED_DURING),
                Ok(()) = partial.changed() => {
                    let mut partial_result = partial.borrow_and_update().clone();
                    self.setup.mask_output(&mut partial_result);
                    self.agent.emit(Event::ToolExecutionUpdate { call: call.into(), args: call.arguments.clone(), partial_result });
                }
                output = &mut running => break output,
            }
        };
        drop(running);
        self.setup.mask_output(&mut output);
        let has_value = call.parent.is_some() && output.details.as_ref().is_some_and(|all| all.get(VALUE).is_some());
        let unhooked = has_value.then(|| output.content.clone());
        for hook in &self.setup.hooks {
            let before = output.clone();
            // A hook may be there to redact, so output that it has not seen is withheld.
            tokio::select! {
                biased;
                () = hook.after_call(call, &mut output) => {}
                () = self.cancel.cancelled() => return ToolOutput::error(ABORTED_DURING),
            }
            if output != before {
                self.setup.mask_output(&mut output);
            }
        }
        // What a hook has taken out of the text must not get through as data.
        if unhooked.is_some_and(|content| content != output.content) {
            output.details.as_mut().and_then(|details| details.as_object_mut()?.shift_remove(VALUE));
        }
        output
    }

    fn conclude(&self, call: &ToolCall, output: ToolOutput, started: Instant) -> ToolResultMessage {
        let duration_ms = started.elapsed().as_millis() as u64;
        let (result, is_error) = (output.clone(), output.is_error);
        self.agent.emit(Event::ToolExecutionEnd { call: call.into(), result, is_error, duration_ms });
        let tool = self.setup.tools.iter().find(|tool| tool.definition().name == call.name);
        ToolResultMessage {
            plugin: tool.and_then(|tool| tool.plugin()).filter(|plugin| *plugin != call.name).map(Into::into),
            tool_call_id: call.id.clone(),
            tool_name: call.name.clone(),
            content: UserContent(output.content),
            details: output.details,
            is_error,
            duration_ms: Some(duration_ms),
            timestamp: now_ms(),
            ..ToolResultMessage::default()
        }
    }
}

impl Agent {
    /// Runs a call that is not the model's, with one of `tools`. The call is checked, passes the hooks and emits
    /// events like any other, but is not saved. Dropping the future aborts it.
    pub async fn call(&self, call: &ToolCall, tools: Vec<Arc<dyn Tool>>) -> ToolOutput {
        let (setup, started) = (Setup { tools, ..Setup::clone(&self.setup()) }, Instant::now());
        let executor = Executor { agent: self, setup: &setup, cancel: &CancellationToken::new() };
        self.emit(Event::ToolExecutionStart { call: call.into(), args: call.arguments.clone() });
        let output = match executor.admit(call).await {
            Ok((tool, call)) => {
                let queue = tool.queue_key(&call.arguments).map(|key| self.nested_queue(&call, key));
                let _turn = OptionFuture::from(queue.as_ref().map(|queue| queue.lock())).await;
                executor.execute(&*tool, &call).await
            }
            Err(reason) => executor.refusal(reason),
        };
        let ToolResultMessage { content, details, is_error, .. } = executor.conclude(call, output, started);
        ToolOutput { content: content.0, details, is_error }
    }

    fn nested_queue(&self, call: &ToolCall, key: String) -> Arc<Queue> {
        let mut queues = self.nested_queues.lock().unwrap();
        queues.retain(|_, queue| queue.strong_count() > 0);
        let place = queues.entry((call.parent.as_deref().unwrap_or_default().into(), key)).or_default();
        let queue = place.upgrade().unwrap_or_default();
        *place = Arc::downgrade(&queue);
        queue
    }
}

/// Saves each result as soon as those before it are saved, so that a kill loses no finished call.
async fn save_in_order(
    agent: &Agent,
    mut running: FuturesUnordered<impl Future<Output = (usize, ToolResultMessage)>>,
) -> io::Result<Vec<Arc<Message>>> {
    let (mut saved, mut waiting, mut unnoted) = (Vec::new(), BTreeMap::<_, ToolResultMessage>::new(), Vec::new());
    let mut due = tokio::time::Instant::now();
    loop {
        tokio::select! {
            biased;
            next = running.next() => {
                let Some((index, result)) = next else { return Ok(saved) };
                if unnoted.is_empty() {
                    due = tokio::time::Instant::now() + CHECKPOINT_DELAY;
                }
                waiting.insert(index, result);
                unnoted.push(index);
                while let Some(result) = waiting.remove(&saved.len()) {
                    let message = Arc::new(Message::ToolResult(result));
                    agent.transcript.append(message.clone())?;
                    saved.push(message);
                }
                unnoted.retain(|index| *index > saved.len());
            }
            () = tokio::time::sleep_until(due), if !unnoted.is_empty() => {
                for index in unnoted.drain(..) {
                    agent.note(Note::Finished { result: waiting[&index].clone() })?;
                }
            }
        }
    }
}
