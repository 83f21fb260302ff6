//! The adapter for OpenAI's Chat Completions API and its many look-alikes.
//!
//! The defaults send only what nearly every server accepts. The rest is turned on by `compat`.

mod calls;
mod compat;
mod history;
mod reasoning;
mod request;
mod stream;
mod thinking;

use pinion_sdk::http::Endpoint;
use pinion_sdk::provider::{Completion, Failure, Provider, Reply, Request, post, sse};

struct Chat;

impl Provider for Chat {
    fn complete(request: Request, endpoint: &Endpoint, reply: &mut Reply) -> Result<Completion, Failure> {
        let compat = request.model.compat()?;
        let url = format!("{}/chat/completions", request.model.base_url);
        let response = post(endpoint, url, &request::headers(&request, &compat), request::body(&request, &compat)?)?;
        sse::read(&response, stream::Stream::new(&request, &compat), reply)
    }
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), provider: Chat }
