//! Lets a plugin ask the session's model something on the side.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use pinion_types::{AssistantMessage, CompactionReason, Event, Message, Model, Usage};
use tokio_util::sync::CancellationToken;

use crate::listeners::Listeners;
use crate::{Context, Failure, Request, Setup, reply};

/// A request with no tools, which is no part of the conversation.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Question {
    /// The instructions.
    pub system_prompt: String,
    /// What the model is to answer.
    pub messages: Vec<Arc<Message>>,
    /// A lower limit on the reply than the model's own.
    pub max_tokens: Option<u64>,
}

/// Asks a model, with retries. What that costs is booked to the session.
#[async_trait]
pub trait ModelAccess: Send + Sync {
    /// The reply, whole or cut off at the output limit.
    async fn ask(&self, question: Question) -> Result<AssistantMessage, Failure>;
}

/// Asks on behalf of a compaction, or of a branch summary if there is no `reason`.
pub(crate) struct SummaryAccess {
    pub setup: Arc<Setup>,
    pub listeners: Listeners,
    pub reason: Option<CompactionReason>,
    pub spent: Mutex<Usage>,
}

#[async_trait]
impl ModelAccess for SummaryAccess {
    async fn ask(&self, question: Question) -> Result<AssistantMessage, Failure> {
        let Setup { model, provider, thinking, session_id, retry, .. } = &*self.setup;
        let max_tokens = question.max_tokens.map_or(model.max_tokens, |most| most.min(model.max_tokens));
        let request = Request {
            context: Context { system_prompt: question.system_prompt, ..Context::new(&question.messages, model) },
            model: Arc::new(Model { max_tokens, ..Model::clone(model) }),
            thinking: *thinking,
            session_id: session_id.clone(),
            one_off: true,
        };
        let mut retries = 0;
        loop {
            // An abort drops this future.
            let (reply, failure) = reply::stream(&**provider, request.clone(), &CancellationToken::new(), |_| {}).await;
            *self.spent.lock().unwrap() += reply.usage;
            let Some((delay, failure)) =
                failure.as_ref().and_then(|failure| Some((retry.delay(failure, retries)?, failure)))
            else {
                self.listeners.emit((retries > 0).then_some(Event::SummarizationRetryFinished).as_slice());
                return failure.map_or(Ok(reply), Err);
            };
            retries += 1;
            self.listeners.emit(&[Event::SummarizationRetryScheduled {
                attempt: retries,
                max_attempts: retry.max_retries,
                delay_ms: delay.as_millis() as u64,
                error_message: failure.message.clone(),
            }]);
            tokio::time::sleep(delay).await;
            let source = if self.reason.is_some() { "compaction" } else { "branchSummary" };
            self.listeners.emit(&[Event::SummarizationRetryAttemptStart { source, reason: self.reason }]);
        }
    }
}
