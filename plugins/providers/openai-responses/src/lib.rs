//! The adapter for OpenAI's Responses API.
//!
//! Nothing is stored at the provider. Each request has the whole history, with the model's reasoning
//! in the encrypted form that it came in.

mod compat;
mod history;
mod items;
mod request;
mod stream;

use pinion_sdk::http::Endpoint;
use pinion_sdk::provider::{Completion, Failure, Provider, Reply, Request, post, sse};

struct Responses;

impl Provider for Responses {
    fn complete(request: Request, endpoint: &Endpoint, reply: &mut Reply) -> Result<Completion, Failure> {
        let compat: compat::Compat = request.model.compat()?;
        let headers =
            compat.session_affinity_format.headers(Some("session-id"), &["x-client-request-id"], &request.session_id);
        let url = format!("{}/responses", request.model.base_url);
        let response = post(endpoint, url, &headers, request::body(&request, &compat)?)?;
        sse::read(&response, stream::Stream::new(&request), reply)
    }
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), provider: Responses }
