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
mod assembly;
mod calls;
pub mod compaction;
mod context;
mod fn_tool;
mod hook;
mod listeners;
mod model_access;
mod provider;
mod queue;
mod refusal;
mod reply;
mod retry;
mod run;
mod run_state;
mod setup;
mod spans;
mod tool;
mod transcript;

pub use agent::{Agent, Error, Hold, Outcome};
pub use async_trait::async_trait;
pub use context::Context;
pub use fn_tool::tool_fn;
pub use hook::{Hook, Verdict};
pub use listeners::Listener;
pub use model_access::{ModelAccess, Question};
pub use provider::{Completion, Failure, FailureKind, Provider, ReplyEvent, ReplySender, Request, Thinking};
pub use queue::QueueMode;
pub use reply::stream as stream_reply;
pub use retry::RetryPolicy;
pub use run_state::{Note, Step};
pub use setup::Setup;
pub use tool::{Progress, Tool};
pub use transcript::{MemoryTranscript, Past, Rewrite, Transcript};
