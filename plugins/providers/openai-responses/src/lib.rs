//! The adapter for OpenAI's Responses API.
//!
//! Nothing is stored at the provider. Each request has the whole history, with the model's reasoning
//! in the encrypted form that it came in.

mod compat;
mod form;
mod history;
mod items;
mod request;
mod stream;

use pinion_sdk::http::Endpoint;
use pinion_sdk::provider::{Completion, Failure, Provider, Reply, Request, post, sse};

struct Responses;

impl Provider for Responses {
    fn complete(request: Request, endpoint: &Endpoint, reply: &mut Reply) -> Result<Completion, Failure> {
        let form::Form { url, headers, compat } = form::of(&request.model)?;
        let affinity =
            compat.session_affinity_format.headers(Some("session-id"), &["x-client-request-id"], &request.session_id);
        let headers = [headers, &affinity].concat();
        let response = post(endpoint, url, &headers, request::body(&request, &compat)?)?;
        sse::read(&response, stream::Stream::new(&request), reply)
    }
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), provider: Responses }

#[test]
fn streams() {
    pinion_test_streams::check(include_str!("../streams.toml"), |request, body, reply| {
        sse::read_from(200, "text/event-stream", body, stream::Stream::new(request), reply)
    });
}
