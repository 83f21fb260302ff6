//! The agent loop: ask the model, run its tool calls, and go on until it has nothing more to do.
//!
//! The loop works over the traits [`Provider`], [`Tool`], [`Hook`], [`Compactor`](compaction::Compactor) and
//! [`Transcript`]. It knows no WebAssembly, no files and no wire format, so it runs just as well on native implementations.
//!
//! It keeps no history of its own. Every request is derived from the transcript, and every message is
//! appended there before it has any effect.
//!
//! Cancelling is dropping: an aborted provider's or tool's future is dropped, and must clean up then.

mod agent;
mod arguments;
mod calls;
mod compact;
pub mod compaction;
mod context;
mod provider;
mod refusal;
mod reply;
mod reply_builder;
mod retry;
mod run;
mod run_state;
mod setup;
mod side_requests;
mod spans;
mod tool;
mod transcript;

pub use agent::{Agent, Error, Hold, Listener};
pub use async_trait::async_trait;
pub use compaction::Past;
pub use context::Context;
pub use provider::{
    Completion, Failure, FailureKind, ModelAccess, Provider, Question, ReplyEvent, ReplySender, Request, Thinking,
};
pub use reply::stream as stream_reply;
pub use retry::RetryPolicy;
pub use run::Outcome;
pub use run_state::{Note, QueueMode, Step};
pub use setup::{Hook, Setup, Verdict};
pub use tool::{Progress, Tool};
pub use transcript::{MemoryTranscript, Rewrite, Transcript};
