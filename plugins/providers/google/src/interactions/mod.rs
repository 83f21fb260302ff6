//! The Interactions API, with nothing stored on the server: each request has the whole conversation.

mod history;
mod request;
mod stream;

use pinion_sdk::http::Endpoint;
use pinion_sdk::provider::{Completion, Failure, Reply, Request, sse};

use crate::compat::Compat;
use crate::error;

pub fn complete(
    request: &Request,
    compat: &Compat,
    endpoint: &Endpoint,
    reply: &mut Reply,
) -> Result<Completion, Failure> {
    let method = if compat.uses_per_user_quota { ":createPerUserQuota" } else { "" };
    let url = format!("{}/interactions{method}", request.model.base_url);
    let response = error::post(endpoint, url, request::body(request, compat)?)?;
    sse::read(&response, stream::Stream::new(request), reply)
}

#[test]
fn streams() {
    pinion_test_streams::check(include_str!("../../interactions.toml"), |request, body, reply| {
        sse::read_from(200, "text/event-stream", body, stream::Stream::new(request), reply)
    });
}
