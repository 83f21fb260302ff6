//! Lets a plugin ask the session's model something on the side.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use pinion_types::{
    AssistantMessage, CompactionReason, Content, Event, Model, ReplyUpdate, ToolDefinition, Usage, text_of,
};
use tokio_util::sync::CancellationToken;

use crate::agent::Listeners;
use crate::context::pieces_mut;
use crate::{Agent, Context, Failure, ModelAccess, Question, Request, Setup, Transcript, reply};

pub(crate) struct SideRequester {
    setup: Arc<Setup>,
    purpose: Purpose,
    pub spent: Mutex<Usage>,
}

pub(crate) enum Purpose {
    /// A compaction, or a branch summary if there is no `reason`. Its cost is saved with its result.
    Summary { listeners: Listeners, reason: Option<CompactionReason>, written: Arc<AtomicUsize> },
    /// Any other request. It is booked as it ends, as this kind of usage.
    Other(Arc<dyn Transcript>, String),
    /// A request that a plugin pays for itself.
    Unbooked,
}

impl Agent {
    /// Lets a plugin ask the model of `setup`, and records the cost in this agent's transcript.
    pub fn model_access(&self, plugin: &str, setup: Arc<Setup>) -> Arc<dyn ModelAccess> {
        SideRequester::new(setup, Purpose::Other(self.transcript.clone(), format!("plugin:{plugin}")))
    }
}

impl Setup {
    /// Lets a plugin ask this model at its own cost.
    pub fn unbooked_access(self) -> Arc<dyn ModelAccess> {
        SideRequester::new(self.into(), Purpose::Unbooked)
    }
}

impl SideRequester {
    pub fn new(setup: Arc<Setup>, purpose: Purpose) -> Arc<Self> {
        Arc::new(Self { setup, purpose, spent: Mutex::default() })
    }

    fn count_written(&self, events: &[Event]) {
        let Purpose::Summary { written, .. } = &self.purpose else { return };
        for event in events {
            if let Event::MessageUpdate { assistant_message_event: ReplyUpdate::TextDelta { delta, .. }, .. } = event {
                written.fetch_add(delta.len(), Ordering::Relaxed);
            }
        }
    }

    fn emit(&self, event: impl FnOnce(Option<CompactionReason>) -> Event) {
        if let Purpose::Summary { listeners, reason, .. } = &self.purpose {
            listeners.emit(&[event(*reason)]);
        }
    }
}

impl Question {
    /// A plugin can quote any file that it may read.
    fn mask(&mut self, setup: &Setup) {
        let mut instructions = [Content::text(std::mem::take(&mut self.system_prompt))];
        setup.mask(&mut instructions);
        self.system_prompt = text_of(&instructions);
        self.messages.iter_mut().for_each(|message| setup.mask(pieces_mut(message)));
    }
}

#[async_trait]
impl ModelAccess for SideRequester {
    async fn stream(
        &self,
        mut question: Question,
        tools: Vec<ToolDefinition>,
        emit: &(dyn for<'e> Fn(&'e [Event]) + Sync),
    ) -> Result<AssistantMessage, Failure> {
        question.mask(&self.setup);
        let setup = self.setup.clone().routed(true).await;
        let Setup { model, provider, thinking, session_id, retry, .. } = &*setup;
        let max_tokens = question.max_tokens.map_or(model.max_tokens, |most| most.min(model.max_tokens));
        let request = Request {
            // A request with tools is one of a conversation, which a cache pays off for.
            one_off: tools.is_empty(),
            context: Context {
                system_prompt: question.system_prompt,
                tools,
                ..Context::new(&question.messages, model)
            },
            model: Arc::new(Model { max_tokens, ..Model::clone(model) }),
            thinking: *thinking,
            session_id: session_id.clone(),
        };
        let mut retries = 0;
        loop {
            let count = |events: &[Event]| {
                self.count_written(events);
                emit(events);
            };
            // An abort drops this future.
            let (reply, failure) = reply::stream(&**provider, request.clone(), &CancellationToken::new(), count).await;
            *self.spent.lock().unwrap() += reply.usage;
            if let Purpose::Other(transcript, kind) = &self.purpose
                && reply.usage.total_tokens > 0
            {
                transcript.record_usage(kind, model, reply.usage).map_err(|cause| Failure::fatal(cause.to_string()))?;
            }
            let delay = failure.as_ref().and_then(|failure| retry.delay(failure, retries));
            let Some((delay, failure)) = delay.zip(failure.as_ref()) else {
                if retries > 0 {
                    self.emit(|_| Event::SummarizationRetryFinished);
                }
                return failure.map_or(Ok(reply), Err);
            };
            retries += 1;
            self.emit(|_| Event::SummarizationRetryScheduled {
                attempt: retries,
                max_attempts: retry.max_retries,
                delay_ms: delay.as_millis() as u64,
                error_message: failure.message.clone(),
            });
            tokio::time::sleep(delay).await;
            self.emit(|reason| Event::SummarizationRetryAttemptStart {
                source: reason.map_or("branchSummary", |_| "compaction").into(),
                reason,
            });
        }
    }
}
