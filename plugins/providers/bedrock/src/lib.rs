//! The adapter for Amazon Bedrock's ConverseStream API.
//!
//! One API serves many makers' models, and each refuses the others' extras. So the defaults send
//! only what all accept, and `compat` turns on the rest. The host picks the region and signs.

mod compat;
mod exception;
mod frames;
mod history;
mod request;
mod stream;
mod thinking;

use pinion_sdk::http::Endpoint;
use pinion_sdk::provider::{Completion, Failure, Provider, Reply, Request, claude, post_with};

struct Converse;

impl Provider for Converse {
    fn complete(mut request: Request, endpoint: &Endpoint, reply: &mut Reply) -> Result<Completion, Failure> {
        let compat = request.model.compat()?;
        if thinking::is_turned_off(&request, &compat) {
            claude::remove_signed_thinking(&mut request);
        }
        let body = request::body(&request, &compat)?;
        let response = post_with(endpoint, request::url(&request.model), &[], body, |failure, response, body| {
            exception::of_response(failure, &response.headers, body)
        })?;
        frames::read(response.status, || response.body.read(), stream::Stream::new(&request), reply)
    }
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), provider: Converse }

#[test]
fn streams() {
    pinion_test_streams::check(include_str!("../streams.toml"), |request, body, reply| {
        frames::read(200, body, stream::Stream::new(request), reply)
    });
}
