//! The adapter for OpenAI's Chat Completions API and its many look-alikes.
//!
//! The defaults send only what nearly every server accepts. The rest is turned on by `compat`.
//! Mistral's API has a name of its own, which only chooses another path and other defaults.

mod calls;
mod compat;
mod dialect;
mod history;
mod reasoning;
mod request;
mod send;
mod stream;
mod thinking;

use pinion_sdk::http::Endpoint;
use pinion_sdk::provider::{Completion, Failure, Provider, Reply, Request, sse};

struct Chat;

impl Provider for Chat {
    fn complete(mut request: Request, endpoint: &Endpoint, reply: &mut Reply) -> Result<Completion, Failure> {
        let (url, compat) = dialect::of(&request.model)?;
        let response = send::post(endpoint, &url, &mut request, &compat)?;
        sse::read(&response, stream::Stream::new(&request, &compat), reply)
    }
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), provider: Chat }

#[test]
fn streams() {
    for api in ["openai-completions", "mistral-conversations"] {
        pinion_test_streams::check(include_str!("../streams.toml"), |request, body, reply| {
            let (_, compat) = dialect::of(&pinion_sdk::provider::Model { api: api.into(), ..request.model.clone() })?;
            sse::read_from(200, "text/event-stream", body, stream::Stream::new(request, &compat), reply)
        });
    }
}
