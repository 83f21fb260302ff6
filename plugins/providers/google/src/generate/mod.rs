//! `streamGenerateContent`, on the Gemini API and on Vertex AI.

mod history;
mod request;
mod stream;
mod url;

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
    let model = &request.model;
    let url = url::of(model.api == "google-vertex", &model.base_url, &model.id)?;
    let response = error::post(endpoint, url, request::body(request, compat)?)?;
    sse::read(&response, stream::Stream::new(request), reply)
}

#[test]
fn streams() {
    pinion_test_streams::check(include_str!("../../streams.toml"), |request, body, reply| {
        sse::read_from(200, "text/event-stream", body, stream::Stream::new(request), reply)
    });
}
