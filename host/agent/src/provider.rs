//! How the loop asks a model.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use pinion_types::{
    AssistantMessage, Block, Event, Message, Model, Object, StopReason, ThinkingLevel, ToolDefinition, Usage,
};

use crate::Context;

/// Speaks to a model.
#[async_trait]
pub trait Provider: Send + Sync {
    /// Streams one reply into `reply`.
    async fn complete(&self, request: Request, reply: ReplySender) -> Result<Completion, Failure>;
}

/// All that a model is asked with.
#[derive(Clone, Debug)]
pub struct Request {
    /// The model to ask.
    pub model: Arc<Model>,
    /// The conversation, fit to send to that model.
    pub context: Context,
    /// How hard it should think.
    pub thinking: Thinking,
    /// The session's id, which is the same for every request of a conversation.
    pub session_id: String,
    /// No later request extends this one, so it is not worth caching.
    pub one_off: bool,
}

/// How hard a model should think.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Thinking {
    /// A level that the model supports.
    pub level: ThinkingLevel,
    /// The level as a number of tokens, for an API that takes one.
    pub budget_tokens: u64,
}

/// Takes batches of events. Sending waits while listeners are behind, and fails once the loop stops reading.
pub type ReplySender = tokio::sync::mpsc::Sender<Vec<ReplyEvent>>;

/// A step of a streaming reply. Blocks are numbered from 0 in the order they start.
#[derive(Clone, Debug, PartialEq)]
pub enum ReplyEvent {
    /// A new block, with the start of its arguments' text if it is a call.
    Start(Block, String),
    /// More of a block's text, or of a call's arguments.
    Delta(usize, String),
    /// A block's signature.
    Signature(usize, String),
    /// A block in place of one of the same kind, with the text of its arguments if it is a call.
    Replace(usize, Block, String),
    /// A block is whole.
    End(usize),
    /// The token counts so far.
    Usage(Usage),
}

/// How a reply ended, when it did not fail.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Completion {
    /// Why the reply ended: `Stop`, `Length` or `ToolUse`.
    pub stop_reason: StopReason,
    /// The API's own word for it.
    pub raw_stop_reason: Option<String>,
    /// The API's id for the reply.
    pub response_id: Option<String>,
    /// The model that answered, if it is not the one that was asked for.
    pub response_model: Option<String>,
    /// Whatever else the adapter wants saved, as the message's `providerData`.
    pub data: Object,
}

/// Why a request failed.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    /// The kind of failure, which decides what is done about it.
    pub kind: FailureKind,
    /// The reason, as a sentence.
    pub message: String,
    /// How long the provider asked to be left alone.
    pub retry_after: Option<Duration>,
}

impl Failure {
    /// A failure that no retry would mend.
    pub fn fatal(message: impl Into<String>) -> Self {
        Self { kind: FailureKind::Fatal, message: message.into(), retry_after: None }
    }

    /// Whether the same request could succeed later.
    pub fn is_transient(&self) -> bool {
        matches!(self.kind, FailureKind::RateLimit | FailureKind::Transient)
    }
}

/// Answers every request with itself.
#[async_trait]
impl Provider for Failure {
    async fn complete(&self, _: Request, _: ReplySender) -> Result<Completion, Failure> {
        Err(self.clone())
    }
}

/// All that the retry policy knows of a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum FailureKind {
    /// The credential was refused.
    Auth,
    /// Too many requests for now.
    RateLimit,
    /// The context is too long for the model.
    Overflow,
    /// A passing fault.
    Transient,
    /// A failure that no retry would mend.
    Fatal,
}

/// A request that is no part of the conversation.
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
    async fn ask(&self, question: Question) -> Result<AssistantMessage, Failure> {
        self.stream(question, Vec::new(), &|_| {}).await
    }

    /// Asks with tools, and gives `emit` the reply's events. Each try begins with `MessageStart`.
    async fn stream(
        &self,
        question: Question,
        tools: Vec<ToolDefinition>,
        emit: &(dyn for<'e> Fn(&'e [Event]) + Sync),
    ) -> Result<AssistantMessage, Failure>;
}
