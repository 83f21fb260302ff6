//! One run: turns, retries, compactions and queued messages, from a prompt until the agent settles.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use pinion_trace::{Span, SpanKind};
use pinion_types::{CompactionReason, Content, Event, Limit, Message, UserMessage};
use tokio_util::sync::CancellationToken;

use crate::context::left_out::pieces_of;
use crate::{Agent, Context, Error, Failure, FailureKind, Note, Request, Setup, calls, compaction, context, reply};

const ASK_FOR_REPLY: &str = "[Your reply was empty. Go on with the task, or say where it stands.]";

pub(crate) struct Run<'a> {
    agent: &'a Agent,
    cancel: CancellationToken,
    /// Taken from the queues, and not saved yet.
    incoming: VecDeque<UserMessage>,
    /// What this attempt has added so far.
    added: Vec<Arc<Message>>,
    /// The context's size after this run's last try at compacting it.
    compacted_to: Option<u64>,
    /// A request has overflowed, and no compaction could help.
    cannot_compact: bool,
    /// The models that still failed after their retries.
    down: Vec<String>,
    pub limit: Option<Limit>,
    /// Why the last request failed.
    pub failure: Option<Failure>,
}

struct TurnEnd {
    reply: Arc<Message>,
    failure: Option<Failure>,
    called_tools: bool,
    /// With the model that was asked.
    setup: Arc<Setup>,
}

impl<'a> Run<'a> {
    pub fn new(agent: &'a Agent, cancel: CancellationToken) -> Self {
        Self {
            agent,
            cancel,
            incoming: VecDeque::new(),
            added: Vec::new(),
            compacted_to: None,
            cannot_compact: false,
            down: Vec::new(),
            limit: None,
            failure: None,
        }
    }

    /// Returns the last reply.
    pub async fn until_settled(&mut self, mut prompt: Option<UserMessage>) -> io::Result<Arc<Message>> {
        loop {
            self.agent.emit(Event::AgentStart);
            let last = self.attempt(prompt.take()).await;
            let failure = last.as_ref().ok().and_then(|last| last.failure.clone());
            let retries = self.agent.change_state(|state| state.retries);
            let delay = failure.as_ref().and_then(|failure| self.agent.setup().retry.delay(failure, retries));
            let messages = std::mem::take(&mut self.added);
            let is_handed_over = delay.is_none() && last.as_ref().is_ok_and(|last| self.hand_over(last));
            self.agent.emit(Event::AgentEnd { messages, will_retry: delay.is_some() || is_handed_over });
            let goes_on = match (&failure, delay, &last) {
                (Some(failure), Some(delay), _) => self.wait_to_retry(retries + 1, delay, failure).await?,
                (Some(failure), ..) if is_handed_over => {
                    self.end_retries(Some(failure.message.clone()));
                    self.agent.note(Note::Retry { attempt: 0 }).map(|()| true)?
                }
                (Some(Failure { kind: FailureKind::Overflow, .. }), _, Ok(last)) => {
                    self.recover_from_overflow(&last.setup).await?
                }
                _ => false,
            };
            if !goes_on {
                self.failure.clone_from(&failure);
                self.end_retries(Some(
                    failure.map_or_else(|| "The run was aborted.".into(), |failure| failure.message),
                ));
                return Ok(last?.reply);
            }
        }
    }

    async fn attempt(&mut self, mut prompt: Option<UserMessage>) -> io::Result<TurnEnd> {
        self.take_queued(prompt.is_none() && !context::awaits_reply(&self.agent.transcript.messages()));
        loop {
            let turn = Span::child(SpanKind::Turn, "").around(self.turn(prompt.take())).await?;
            if turn.failure.is_some() || self.cancel.is_cancelled() {
                return Ok(turn);
            }
            let goes_on = turn.called_tools || self.agent.has_queued();
            self.limit = turn.setup.hooks.iter().find_map(|hook| hook.limit()).filter(|_| goes_on);
            if self.limit.is_some() {
                return Ok(turn);
            }
            self.take_queued(!turn.called_tools);
            if self.incoming.is_empty() && !turn.called_tools {
                return Ok(turn);
            }
        }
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
        self.lead_in(&setup, prompt)?;
        let setup = self.cancel.run_until_cancelled(setup.clone().routed(false)).await.unwrap_or(setup);
        if compaction::is_due(self.agent, &setup, self.compacted_to) {
            self.compact(&setup, CompactionReason::Threshold).await?;
        }
        let mut messages = self.agent.transcript.messages();
        for hook in &setup.hooks {
            self.cancel.run_until_cancelled(hook.before_request(&mut messages)).await;
        }

        let request = Request {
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
            reply::converse(&*setup.provider, request, &self.cancel, has_compacted, emit, warn).await;
        let saved = Arc::new(Message::Assistant(reply.clone()));
        self.agent.transcript.append(saved.clone())?;
        self.announce_end(&saved);
        let mut tool_results = Vec::new();
        if reply.is_complete() {
            self.end_retries(None);
            self.cannot_compact = false;
            self.agent.change_state(|state| state.forget_turn());
            tool_results = calls::run(self.agent, &setup, &reply, &self.cancel).await?;
            tool_results.iter().for_each(|result| self.announce(result));
        }
        let called_tools = !tool_results.iter().all(|result| context::ends_run(result));
        self.agent.emit(Event::TurnEnd { message: saved.clone(), tool_results });
        Ok(TurnEnd { reply: saved, failure, called_tools, setup })
    }

    /// Saves all that has to come before the request.
    fn lead_in(&mut self, setup: &Setup, prompt: Option<UserMessage>) -> io::Result<()> {
        let history = self.agent.transcript.messages();
        for call in context::open_calls(&history) {
            let finished = self
                .agent
                .change_state(|state| state.finished.iter().find(|result| result.tool_call_id == call.id).cloned());
            self.add(Message::ToolResult(
                finished.unwrap_or_else(|| context::interrupted(call, pinion_types::now_ms())),
            ))?;
        }
        if let Some(change) = context::pending_change(&history, &setup.instructions()) {
            self.add(Message::System(change))?;
        }
        // The same request tends to get the same silence, so after two it is changed.
        let is_empty = |message: &Arc<Message>| matches!(&**message, Message::Assistant(reply) if reply.error_message.as_deref() == Some(reply::EMPTY_REPLY));
        let is_silent = history.last_chunk::<2>().is_some_and(|last| last.iter().all(is_empty));
        if let Some(prompt) = prompt.or_else(|| is_silent.then(|| UserMessage::from_host(ASK_FOR_REPLY))) {
            self.add(Message::User(prompt))?;
        }
        while let Some(message) = self.incoming.front() {
            self.add(Message::User(message.clone()))?;
            self.incoming.pop_front();
        }
        Ok(())
    }

    /// Returns whether the context is smaller now. Listeners hear why not.
    async fn compact(&mut self, setup: &Arc<Setup>, reason: CompactionReason) -> io::Result<bool> {
        let outcome = compaction::perform(self.agent, setup, &self.cancel, reason, None).await;
        self.compacted_to = Some(self.agent.context_tokens());
        match outcome {
            Err(Error::Transcript(cause)) => Err(cause),
            outcome => Ok(outcome.is_ok()),
        }
    }

    /// Returns whether to send the request again.
    async fn recover_from_overflow(&mut self, setup: &Arc<Setup>) -> io::Result<bool> {
        let has_overflowed = self.agent.change_state(|state| state.has_overflowed);
        let may_try = compaction::is_automatic(setup) && !has_overflowed && !self.cannot_compact;
        if may_try && self.compact(setup, CompactionReason::Overflow).await? {
            return self.agent.note(Note::Overflow).map(|()| true);
        }
        // Images can make a request too large that has few tokens. The next try may leave some of them out.
        let has_images = |message: &Arc<Message>| pieces_of(message).iter().any(|it| matches!(it, Content::Image(_)));
        let was_tried = std::mem::replace(&mut self.cannot_compact, true) || has_overflowed;
        Ok(!was_tried && !self.cancel.is_cancelled() && self.agent.transcript.messages().iter().any(has_images))
    }

    /// Returns whether another model has taken the place of one that stays down.
    fn hand_over(&mut self, TurnEnd { failure, setup, .. }: &TurnEnd) -> bool {
        let Some(failure) = failure.as_ref().filter(|failure| failure.is_passing()) else { return false };
        // The two differ for a model that routes to others.
        self.down.extend([self.agent.setup().model.reference(), setup.model.reference()]);
        !self.cancel.is_cancelled() && setup.hooks.iter().any(|hook| hook.fail_over(&self.down, failure))
    }

    /// Returns false if the run or the wait was aborted meanwhile.
    async fn wait_to_retry(&mut self, attempt: u32, delay: Duration, failure: &Failure) -> io::Result<bool> {
        self.agent.note(Note::Retry { attempt })?;
        let given_up = self.agent.retry_aborted.notified();
        self.agent.emit(Event::AutoRetryStart {
            attempt,
            max_attempts: self.agent.setup().retry.max_retries,
            delay_ms: delay.as_millis() as u64,
            error_message: failure.message.clone(),
        });
        Ok(matches!(self.cancel.run_until_cancelled(tokio::time::timeout(delay, given_up)).await, Some(Err(_))))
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
        self.announce(&message);
        Ok(())
    }

    fn announce(&mut self, message: &Arc<Message>) {
        self.agent.emit(Event::MessageStart { message: message.clone() });
        self.announce_end(message);
    }

    fn announce_end(&mut self, message: &Arc<Message>) {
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
