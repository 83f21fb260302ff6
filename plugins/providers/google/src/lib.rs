//! The adapter for Google's Gemini models. They have two wire formats: `generateContent`, which Vertex AI takes at
//! another path, and Interactions.

mod compat;
mod error;
mod generate;
mod interactions;
mod schema;
mod thinking;

use pinion_sdk::http::Endpoint;
use pinion_sdk::provider::{Completion, Failure, Provider, Reply, Request};

struct Google;

impl Provider for Google {
    fn complete(request: Request, endpoint: &Endpoint, reply: &mut Reply) -> Result<Completion, Failure> {
        let compat = compat::Compat::of(&request.model)?;
        match request.model.api.as_str() {
            "google-interactions" => interactions::complete(&request, &compat, endpoint, reply),
            _ => generate::complete(&request, &compat, endpoint, reply),
        }
    }
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), provider: Google }
