//! Adapters for model APIs.

mod reply;

pub use reply::Reply;

use crate::bindings::pinion::plugin::reply::Reply as Sink;
pub use crate::bindings::pinion::plugin::reply::{Event, Usage};
use crate::bindings::provider::exports::pinion::plugin::provider as contract;
pub use contract::{Completion, Failure, FailureKind, Model, Request, StopReason, Thinking, ThinkingLevel};

use crate::export::{Exported, log_panics};
use crate::http::Endpoint;

/// An adapter for a model API.
pub trait Provider {
    /// Asks the model through `endpoint`, which adds the credential, and streams its answer into `reply`.
    fn complete(request: Request, endpoint: &Endpoint, reply: &mut Reply) -> Result<Completion, Failure>;
}

impl<T: Provider> contract::Guest for Exported<T> {
    fn complete(request: Request, endpoint: Endpoint, sink: Sink) -> Result<Completion, Failure> {
        log_panics();
        let mut reply = Reply::to(sink);
        let outcome = T::complete(request, &endpoint, &mut reply);
        reply.flush();
        outcome
    }
}
