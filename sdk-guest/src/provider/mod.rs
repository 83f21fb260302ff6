//! Adapters for model APIs.
//!
//! An adapter writes a [`JsonBody`], hands it to [`post`], and reads the response with an
//! [`sse::Decoder`]. Sending and reading are apart so that an API with another framing can use the
//! first alone. Both turn whatever goes wrong into a [`Failure`] that is classified and fit to show.

mod bill;
mod body;
mod cache;
pub mod claude;
mod content;
mod escape;
mod failure;
pub mod gemini;
mod history;
mod ids;
mod reply;
mod request;
mod send;
pub mod sse;

pub use bill::Bill;
pub use body::{Function, JsonBody, raw_object};
pub use cache::{AffinityFormat, CacheControl, CacheKeyMode, CacheOptions};
pub use content::{DataUrl, images, is_blank, joined_text, runs};
pub use escape::long_text;
pub use history::Stretch;
pub use ids::{CallIds, IdForm};
pub use reply::Reply;
pub use send::{header, post, post_with};

use crate::bindings::pinion::plugin::reply::Reply as Sink;
pub use crate::bindings::pinion::plugin::reply::{Event, Failure, FailureKind, StopReason, Usage};
use crate::bindings::provider::exports::pinion::plugin::provider as contract;
pub use contract::{Completion, Model, Request, Thinking, ThinkingLevel};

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

/// A fixed seed gives the same cases on every run.
#[cfg(test)]
pub(crate) fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
