//! One run: turns, retries, compactions and queued messages, from a prompt until the agent settles.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use pinion_trace::{Span, SpanKind};
use pinion_types::{
    AssistantMessage, CompactionReason, Event, Limit, Message, StopReason, ToolResultMessage, UserMessage, now_ms,
};

use crate::calls::Executor;
use crate::context::{self, is_image, pieces_of};
use crate::run_state::RunState;
use crate::{Agent, Context, Error, Failure, FailureKind, Hold, Note, Request, Setup, compaction, reply, spans};

const EMPTY_REPLY_PROMPT: &str = "[Your reply was empty. Continue the task, or report its status.]";

/// How a run ended.
#[derive(Clone, Debug)]
pub struct Outcome {
    last: Arc<Message>,
    /// The run was aborted.
    pub aborted: bool,
    /// The limit that the run reached, if it stopped for that with more to do.
    pub limit: Option<Limit>,
    /// Why its last request failed, after all retries.
    pub failure: Option<Failure>,
}

impl Outcome {
    /// Whether the run was aborted, failed or reached a limit. Then nothing should follow unasked.
    pub fn is_cut_short(&self) -> bool {
        self.aborted || self.limit.is_some() || self.reply().stop_reason == StopReason::Error
    }

    /// The last reply, which says whether the request failed.
    pub fn reply(&self) -> &AssistantMessage {
        let Message::Assistant(reply) = &*self.last else { unreachable!("a run returns its last reply") };
        reply
    }
}

impl Agent {
    /// Sends `message`, and runs until the model is done and the queues are empty.
    pub async fn prompt(&self, message: UserMessage) -> Result<Outcome, Error> {
        self.hold()?.prompt(message).await
    }

    /// Goes on with a run that was cut short, with no new prompt. `None` if there is nothing left to do.
    ///
    /// No call is run again. The model is told which of them were interrupted.
    pub async fn resume(&self) -> Result<Option<Outcome>, Error> {
        let hold = self.hold()?;
        if !self.can_resume() {
            return Ok(None);
        }
        self.run(hold, None).await.map(Some)
    }

    async fn run(&self, hold: Hold<'_>, prompt: Option<UserMessage>) -> Result<Outcome, Error> {
        let mut run = Run::new(&hold);
        let mut span = spans::of_session(SpanKind::Run, "pinion", &self.setup());
        let (reply, limit, failure) = (span.around(run.until_settled(prompt)).await, run.limit, run.failure.take());
        failure.iter().for_each(|failure| spans::record_failure(&mut span, failure));
        span.set(|| {
            [("pinion.aborted", hold.cancel.is_cancelled().into()), ("pinion.limit", serde_json::json!(limit))]
        });
        drop((run, span));
        let reply = reply.and_then(|reply| self.settle(!self.awaits_reply()).map(|()| reply));
        let aborted = hold.cancel.is_cancelled();
        // A listener may prompt again as soon as it hears that the agent has settled.
        drop(hold);
        self.emit(Event::AgentSettled { aborted, limit });
        Ok(Outcome { last: reply?, aborted, limit, failure })
    }
}

impl Hold<'_> {
    /// Runs [`Agent::prompt`], with no gap in which another run could start.
    pub async fn prompt(self, message: UserMessage) -> Result<Outcome, Error> {
        self.agent.change_state(RunState::reset_retries);
        let message = self.agent.setup().masked(message);
        self.agent.run(self, Some(message)).await
    }
}

struct Run<'a> {
    agent: &'a Agent,
    hold: &'a Hold<'a>,
    /// The messages that were taken from the queues and are not saved yet.
    incoming: VecDeque<UserMessage>,
    /// What this attempt has added so far.
    added: Vec<Arc<Message>>,
    /// The context's size after this run's last try at compacting it.
    compacted_to: Option<u64>,
    /// A request has overflowed, and no compaction could help.
    cannot_compact: bool,
    /// The models that still failed after their retries.
    failed_models: Vec<String>,
    limit: Option<Limit>,
    /// Why the last request failed.
    failure: Option<Failure>,
}

struct TurnEnd {
    reply: Arc<Message>,
    failure: Option<Failure>,
    results: Vec<Arc<Message>>,
    called_tools: bool,
    /// The setup with the model that was asked.
    setup: Arc<Setup>,
}

impl<'a> Run<'a> {
    fn new(hold: &'a Hold<'a>) -> Self {
        Self {
            agent: hold.agent,
            hold,
            incoming: VecDeque::new(),
            added: Vec::new(),
            compacted_to: None,
            cannot_compact: false,
            failed_models: Vec::new(),
            limit: None,
            failure: None,
        }
    }

    /// Returns the last reply.
    async fn until_settled(&mut self, mut prompt: Option<UserMessage>) -> io::Result<Arc<Message>> {
        loop {
            self.agent.emit(Event::AgentStart);
            let last = self.attempt(prompt.take()).await;
            let failure = last.as_ref().ok().and_then(|last| last.failure.clone());
            let mut retries = self.agent.change_state(|state| state.retries);
            let mut delay = failure.as_ref().and_then(|failure| self.agent.setup().retry.delay(failure, retries));
            let messages = std::mem::take(&mut self.added);
            let has_failed_over = delay.is_none() && last.as_ref().is_ok_and(|last| self.fail_over(last));
            if let Some(failure) = failure.as_ref().filter(|_| delay.is_none() && !has_failed_over) {
                (delay, retries) = (self.delay_from_hooks(failure).await, 0);
            }
            self.agent.emit(Event::AgentEnd { messages, will_retry: delay.is_some() || has_failed_over });
            let continues = match (&failure, delay, &last) {
                (Some(failure), Some(delay), _) => self.wait_to_retry(retries + 1, delay, failure).await?,
                (Some(failure), ..) if has_failed_over => {
                    self.end_retries(Some(failure.message.clone()));
                    self.agent.note(Note::Retry { attempt: 0 }).map(|()| true)?
                }
                (Some(Failure { kind: FailureKind::Overflow, .. }), _, Ok(last)) => {
                    self.recover_from_overflow(&last.setup).await?
                }
                _ => false,
            };
            if !continues {
                self.failure.clone_from(&failure);
                let reason = failure.map_or_else(|| "The run was aborted.".into(), |failure| failure.message);
                self.end_retries(Some(reason));
                return Ok(last?.reply);
            }
        }
    }

    async fn attempt(&mut self, mut prompt: Option<UserMessage>) -> io::Result<TurnEnd> {
        self.take_queued(prompt.is_none() && !self.agent.awaits_reply());
        loop {
            let turn = Span::child(SpanKind::Turn, "").around(self.turn(prompt.take())).await?;
            if turn.failure.is_some() || self.hold.cancel.is_cancelled() {
                return Ok(turn);
            }
            self.limit = self.review(&turn).await;
            if self.limit.is_some() || self.hold.cancel.is_cancelled() {
                return Ok(turn);
            }
            let continues = turn.called_tools || self.agent.has_queued();
            self.limit = turn.setup.hooks.iter().find_map(|hook| hook.limit()).filter(|_| continues);
            if self.limit.is_some() {
                return Ok(turn);
            }
            self.take_queued(!turn.called_tools);
            if self.incoming.is_empty() && !turn.called_tools {
                return Ok(turn);
            }
        }
    }

    async fn review(&self, turn: &TurnEnd) -> Option<Limit> {
        let Message::Assistant(reply) = &*turn.reply else { return None };
        for hook in &turn.setup.hooks {
            let reviewing = hook.after_turn(reply, &turn.results, !turn.called_tools && !self.agent.has_queued());
            if let Some(limit) = self.hold.cancel.run_until_cancelled(reviewing).await? {
                return Some(limit);
            }
        }
        None
    }

    async fn delay_from_hooks(&self, failure: &Failure) -> Option<Duration> {
        for hook in &self.agent.setup().hooks {
            if let Some(delay) = self.hold.cancel.run_until_cancelled(hook.retry_delay(failure)).await? {
                return Some(delay);
            }
        }
        None
    }

    fn take_queued(&mut self, model_is_done: bool) {
        let setup = self.agent.setup();
        self.incoming = self.agent.change_state(|state| match state.steering.is_empty() && model_is_done {
            true => setup.follow_up_mode.take(&mut state.follow_up).into(),
            false => setup.steering_mode.take(&mut state.steering).into(),
        });
    }

    async fn turn(&mut self, prompt: Option<UserMessage>) -> io::Result<TurnEnd> {
        let setup = self.agent.setup();
        self.agent.emit(Event::TurnStart);
        self.save_inputs(&setup, prompt)?;
        let setup = self.hold.cancel.run_until_cancelled(setup.clone().routed(false)).await.unwrap_or(setup);
        let mut messages = self.agent.transcript.messages();
        if self.needs_compaction(&setup, &messages) {
            self.compact(&setup, CompactionReason::Threshold).await?;
            messages = self.agent.transcript.messages();
        }
        for hook in &setup.hooks {
            self.hold.cancel.run_until_cancelled(hook.before_request(&mut messages)).await;
        }

        let request = || Request {
            model: setup.model.clone(),
            context: Context::new(&messages, &setup.model),
            thinking: setup.thinking,
            session_id: setup.session_id.clone(),
            one_off: false,
        };
        let emit = |events: &[Event]| self.agent.listeners.emit(events);
        let warn = |text: &str| setup.hooks.iter().for_each(|hook| hook.warn(text));
        let has_compacted = self.cannot_compact || self.agent.change_state(|state| state.has_overflowed);
        let (reply, failure) =
            reply::stream_turn(&*setup.provider, request, &self.hold.cancel, has_compacted, emit, warn).await;
        let saved = Arc::new(Message::Assistant(reply.clone()));
        self.agent.transcript.append(saved.clone())?;
        self.emit_message_end(&saved);
        let mut tool_results = Vec::new();
        if reply.is_complete() {
            self.end_retries(None);
            self.cannot_compact = false;
            self.agent.change_state(|state| state.reset_turn());
            tool_results = Executor { agent: self.agent, setup: &setup, cancel: &self.hold.cancel }.run(&reply).await?;
            tool_results.iter().for_each(|result| self.emit_message(result));
        }
        let called_tools = !tool_results.iter().all(|result| context::ends_run(result));
        self.agent.emit(Event::TurnEnd { message: saved.clone(), tool_results: tool_results.clone() });
        Ok(TurnEnd { reply: saved, failure, results: tool_results, called_tools, setup })
    }

    /// Saves all that has to come before the request.
    fn save_inputs(&mut self, setup: &Setup, prompt: Option<UserMessage>) -> io::Result<()> {
        let history = self.agent.transcript.messages();
        for call in context::open_calls(&history) {
            let is_own = |result: &&ToolResultMessage| result.tool_call_id == call.id;
            let finished = self.agent.change_state(|state| state.finished.iter().find(is_own).cloned());
            self.add(Message::ToolResult(finished.unwrap_or_else(|| context::interrupted(call, now_ms()))))?;
        }
        if let Some(change) = context::pending_change(&history, &setup.instructions()) {
            self.add(Message::System(change))?;
        }
        // The same request tends to get the same silence, so after two it is changed.
        let is_empty = |message: &Arc<Message>| matches!(&**message, Message::Assistant(reply) if reply.error_message.as_deref() == Some(reply::EMPTY_REPLY));
        let is_silent = history.last_chunk::<2>().is_some_and(|last| last.iter().all(is_empty));
        if let Some(prompt) = prompt.or_else(|| is_silent.then(|| UserMessage::from_host(EMPTY_REPLY_PROMPT))) {
            self.add(Message::User(prompt))?;
        }
        while let Some(message) = self.incoming.front() {
            self.add(Message::User(message.clone()))?;
            self.incoming.pop_front();
        }
        Ok(())
    }

    fn needs_compaction(&self, setup: &Setup, messages: &[Arc<Message>]) -> bool {
        setup.compacts_automatically()
            && self.agent.tokens_of(messages, setup) > setup.compaction.threshold_after(&setup.model, self.compacted_to)
            // A prompt that is too long by itself has nothing before it that could be cut.
            && compaction::items(messages).len() > 1
    }

    /// Returns whether the context is smaller now. Listeners hear why not.
    async fn compact(&mut self, setup: &Arc<Setup>, reason: CompactionReason) -> io::Result<bool> {
        let outcome = self.hold.compact(setup, reason, None).await;
        self.compacted_to = Some(self.agent.context_tokens());
        match outcome {
            Err(Error::Transcript(cause)) => Err(cause),
            outcome => Ok(outcome.is_ok()),
        }
    }

    /// Returns whether to send the request again.
    async fn recover_from_overflow(&mut self, setup: &Arc<Setup>) -> io::Result<bool> {
        let has_overflowed = self.agent.change_state(|state| state.has_overflowed);
        let may_try = setup.compacts_automatically() && !has_overflowed && !self.cannot_compact;
        if may_try && self.compact(setup, CompactionReason::Overflow).await? {
            return self.agent.note(Note::Overflow).map(|()| true);
        }
        // Images can make a request too large that has few tokens. The next try may leave some of them out.
        let has_images = |message: &Arc<Message>| pieces_of(message).iter().any(is_image);
        let was_tried = std::mem::replace(&mut self.cannot_compact, true) || has_overflowed;
        Ok(!was_tried && !self.hold.cancel.is_cancelled() && self.agent.transcript.messages().iter().any(has_images))
    }

    /// Returns whether another model has taken the place of one that stays down.
    fn fail_over(&mut self, TurnEnd { failure, setup, .. }: &TurnEnd) -> bool {
        let Some(failure) = failure.as_ref().filter(|failure| failure.is_transient()) else { return false };
        // The two differ for a model that routes to others.
        self.failed_models.extend([self.agent.setup().model.reference(), setup.model.reference()]);
        !self.hold.cancel.is_cancelled() && setup.hooks.iter().any(|hook| hook.fail_over(&self.failed_models, failure))
    }

    /// Returns false if the run or the wait was aborted meanwhile.
    async fn wait_to_retry(&mut self, attempt: u32, delay: Duration, failure: &Failure) -> io::Result<bool> {
        self.agent.note(Note::Retry { attempt })?;
        let aborted = self.agent.retry_aborted.notified();
        self.agent.emit(Event::AutoRetryStart {
            attempt,
            max_attempts: self.agent.setup().retry.max_retries,
            delay_ms: delay.as_millis() as u64,
            error_message: failure.message.clone(),
        });
        Ok(matches!(self.hold.cancel.run_until_cancelled(tokio::time::timeout(delay, aborted)).await, Some(Err(_))))
    }

    fn end_retries(&mut self, final_error: Option<String>) {
        let attempt = self.agent.change_state(|state| std::mem::take(&mut state.retries));
        if attempt > 0 {
            self.agent.emit(Event::AutoRetryEnd { success: final_error.is_none(), attempt, final_error });
        }
    }

    fn add(&mut self, message: Message) -> io::Result<()> {
        let message = Arc::new(message);
        self.agent.transcript.append(message.clone())?;
        self.emit_message(&message);
        Ok(())
    }

    fn emit_message(&mut self, message: &Arc<Message>) {
        self.agent.emit(Event::MessageStart { message: message.clone() });
        self.emit_message_end(message);
    }

    fn emit_message_end(&mut self, message: &Arc<Message>) {
        self.added.push(message.clone());
        self.agent.emit(Event::MessageEnd { message: message.clone() });
    }
}

impl Drop for Run<'_> {
    /// What could not be saved goes back to the queue.
    fn drop(&mut self) {
        if !self.incoming.is_empty() {
            self.agent.change_state(|state| {
                self.incoming.drain(..).rev().for_each(|message| state.steering.push_front(message))
            });
        }
    }
}
