//! The adapter for Anthropic's Messages API.

mod compat;
mod history;
mod request;
mod stream;
mod tools;

use pinion_sdk::http::Endpoint;
use pinion_sdk::provider::{Completion, Failure, Provider, Reply, Request, claude, post, sse};

struct Messages;

impl Provider for Messages {
    fn complete(mut request: Request, endpoint: &Endpoint, reply: &mut Reply) -> Result<Completion, Failure> {
        let compat = request.model.compat()?;
        if request::refuses_earlier_thinking(&request, &compat) {
            claude::remove_signed_thinking(&mut request);
        }
        let betas = request::betas(&request, &compat);
        let headers = request::headers(&request, &compat, &betas);
        let url = format!("{}/v1/messages", request.model.base_url);
        let response = post(endpoint, url, &headers, request::body(&request, &compat)?)?;
        sse::read(&response, stream::Stream::new(&request), reply)
    }
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), provider: Messages }

#[test]
fn streams() {
    pinion_test_streams::check(include_str!("../streams.toml"), |request, body, reply| {
        sse::read_from(200, "text/event-stream", body, stream::Stream::new(request), reply)
    });
}
