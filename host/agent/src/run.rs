//! One run: turns, retries and queued messages, from a prompt until the agent settles.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use pinion_types::{AssistantMessage, Event, Message, StopReason, UserMessage};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::assembly::Assembly;
use crate::{Agent, Context, Failure, Request, Setup, calls, context};

pub(crate) struct Run<'a> {
    agent: &'a Agent,
    cancel: CancellationToken,
    /// What this attempt has added so far.
    added: Vec<Arc<Message>>,
    /// Failed requests in a row that were followed by another try.
    retries: u32,
}

struct TurnEnd {
    reply: Arc<Message>,
    failure: Option<Failure>,
    called_tools: bool,
}

impl<'a> Run<'a> {
    pub fn new(agent: &'a Agent, cancel: CancellationToken) -> Self {
        Self { agent, cancel, added: Vec::new(), retries: 0 }
    }

    /// Returns the last reply.
    pub async fn until_settled(mut self, prompt: UserMessage) -> io::Result<Arc<Message>> {
        let mut incoming = vec![prompt];
        loop {
            self.agent.emit(Event::AgentStart);
            incoming.extend(self.take_steering());
            let last = self.attempt(std::mem::take(&mut incoming)).await;
            let failure = last.as_ref().ok().and_then(|last| last.failure.clone());
            let delay = failure.as_ref().and_then(|failure| self.agent.setup().retry.delay(failure, self.retries));
            let messages = std::mem::take(&mut self.added);
            self.agent.emit(Event::AgentEnd { messages, will_retry: delay.is_some() });
            let reason = failure.map(|failure| failure.message);
            if let Some((delay, reason)) = delay.zip(reason.clone())
                && self.wait_to_retry(delay, reason).await
            {
                continue;
            }
            self.end_retries(Some(reason.unwrap_or_else(|| "The run was aborted.".into())));
            return Ok(last?.reply);
        }
    }

    async fn attempt(&mut self, mut incoming: Vec<UserMessage>) -> io::Result<TurnEnd> {
        loop {
            let turn = self.turn(incoming).await?;
            if turn.failure.is_some() || self.cancel.is_cancelled() {
                return Ok(turn);
            }
            incoming = self.take_steering();
            if incoming.is_empty() && !turn.called_tools {
                let mode = self.agent.setup().follow_up_mode;
                incoming = self.agent.change_queues(|queues| mode.take(&mut queues.follow_up));
                if incoming.is_empty() {
                    return Ok(turn);
                }
            }
        }
    }

    async fn turn(&mut self, incoming: Vec<UserMessage>) -> io::Result<TurnEnd> {
        let setup = self.agent.setup();
        self.agent.emit(Event::TurnStart);
        if let Some(change) = context::pending_change(&self.agent.transcript.messages(), &setup.instructions()) {
            self.add(Message::System(change))?;
        }
        for message in incoming {
            self.add(Message::User(message))?;
        }

        let (reply, failure) = self.ask(&setup).await;
        let saved = self.finish(Arc::new(Message::Assistant(reply.clone())))?;
        let mut tool_results = Vec::new();
        if reply.is_complete() {
            self.end_retries(None);
            for result in calls::run(self.agent, &setup, &reply, &self.cancel).await {
                tool_results.push(self.add(Message::ToolResult(result))?);
            }
        }
        let called_tools = !tool_results.is_empty();
        self.agent.emit(Event::TurnEnd { message: saved.clone(), tool_results });
        Ok(TurnEnd { reply: saved, failure, called_tools })
    }

    async fn ask(&self, setup: &Setup) -> (AssistantMessage, Option<Failure>) {
        let request = Request {
            model: setup.model.clone(),
            context: Context::new(&self.agent.transcript.messages(), &setup.model),
            thinking: setup.thinking,
            session_id: setup.session_id.clone(),
        };
        let mut assembly = Assembly::new(setup.model.clone(), setup.thinking.level);
        self.agent.emit(Event::MessageStart { message: Arc::new(Message::Assistant(assembly.so_far().clone())) });

        let (sender, mut batches) = mpsc::channel(4);
        let mut completing = setup.provider.complete(request, sender);
        let mut ending = None;
        let ending = loop {
            let batch = tokio::select! {
                biased;
                () = self.cancel.cancelled() => return (assembly.stopped(StopReason::Aborted, "The request was aborted."), None),
                Some(batch) = batches.recv() => batch,
                result = &mut completing, if ending.is_none() => {
                    // Batches sent just before the end are still to be read.
                    batches.close();
                    ending = Some(result);
                    continue;
                }
                () = std::future::ready(()), if ending.is_some() => break ending.expect("the guard checked it"),
            };
            match assembly.apply(batch) {
                Ok(events) => self.agent.emit_all(&events),
                Err(failure) => break Err(failure),
            }
        };
        match ending {
            Ok(completion) => {
                self.agent.emit_all(&assembly.end_open_blocks());
                (assembly.completed(completion), None)
            }
            Err(failure) => (assembly.stopped(StopReason::Error, &failure.message), Some(failure)),
        }
    }

    /// Returns false if the run was aborted meanwhile.
    async fn wait_to_retry(&mut self, delay: Duration, error_message: String) -> bool {
        self.retries += 1;
        self.agent.emit(Event::AutoRetryStart {
            attempt: self.retries,
            max_attempts: self.agent.setup().retry.max_retries,
            delay_ms: delay.as_millis() as u64,
            error_message,
        });
        self.cancel.run_until_cancelled(tokio::time::sleep(delay)).await.is_some()
    }

    fn end_retries(&mut self, final_error: Option<String>) {
        let attempt = std::mem::take(&mut self.retries);
        if attempt > 0 {
            self.agent.emit(Event::AutoRetryEnd { success: final_error.is_none(), attempt, final_error });
        }
    }

    fn take_steering(&self) -> Vec<UserMessage> {
        let mode = self.agent.setup().steering_mode;
        self.agent.change_queues(|queues| mode.take(&mut queues.steering))
    }

    fn add(&mut self, message: Message) -> io::Result<Arc<Message>> {
        let message = Arc::new(message);
        self.agent.emit(Event::MessageStart { message: message.clone() });
        self.finish(message)
    }

    fn finish(&mut self, message: Arc<Message>) -> io::Result<Arc<Message>> {
        self.agent.transcript.append(message.clone())?;
        self.added.push(message.clone());
        self.agent.emit(Event::MessageEnd { message: message.clone() });
        Ok(message)
    }
}
