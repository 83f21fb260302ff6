//! The requests that plugins make with a model of their own, or by hand with the user's key.

use std::sync::{Arc, Mutex};

use pinion_agent::{Completion, Failure, Provider, ReplySender, Request, Transcript, async_trait};
use pinion_history::History;
use pinion_models::{Registry, reported_usage};
use pinion_runtime::Tap;
use pinion_runtime::access::{Outcome, OwnModel};
use pinion_types::{Model, Usage};
use serde_json::Value;

use crate::tools::Toolset;

/// A response reports its usage at its start or at its end, so this much of each is kept.
const KEPT_BYTES: usize = 1 << 20;

/// Sends a plugin's own model's requests through the session's adapters.
pub(crate) struct OwnProvider {
    pub toolset: Arc<Toolset>,
    pub own: OwnModel,
}

#[async_trait]
impl Provider for OwnProvider {
    async fn complete(&self, request: Request, reply: ReplySender) -> Result<Completion, Failure> {
        self.toolset.loaded.client().complete_own(&self.toolset.environment, &self.own, request, reply).await
    }
}

/// The provider's model that a request's body names, or else its first.
pub(crate) fn model_of(registry: &Registry, provider: &str, body: &[u8]) -> Outcome<Model> {
    let body: Value = serde_json::from_slice(body).unwrap_or_default();
    let named = body["model"].as_str().and_then(|id| registry.listed(provider, id.trim_start_matches("models/")));
    named.map_or_else(|| registry.first_usable(Some(provider)).map_err(|cause| cause.to_string()), Ok)
}

/// Books tokens at the model's listed prices, whatever cost they come with.
pub(crate) fn book(history: &History, plugin: &str, model: &Model, usage: Usage) -> std::io::Result<()> {
    match usage.priced(&model.cost) {
        usage if usage.total_tokens == 0 => Ok(()),
        usage => history.record_usage(&format!("plugin:{plugin}"), model, usage),
    }
}

/// Books the usage that a response reports, once that has ended.
pub(crate) struct Booking {
    history: Arc<History>,
    plugin: String,
    model: Model,
    body: Mutex<Vec<u8>>,
}

impl Booking {
    pub fn new(history: Arc<History>, plugin: &str, model: Model) -> Self {
        Self { history, plugin: plugin.into(), model, body: Mutex::default() }
    }
}

#[async_trait]
impl Tap for Booking {
    async fn request(&self, _: &str, _: &mut Vec<(String, String)>, _: &mut Vec<u8>) {}

    async fn response(&self, _: u16, _: &[(String, String)]) {}

    fn body(&self, chunk: &[u8]) {
        let mut body = self.body.lock().unwrap();
        body.extend(chunk);
        let length = body.len();
        if length > 3 * KEPT_BYTES {
            body.drain(KEPT_BYTES..length - KEPT_BYTES);
        }
    }
}

impl Drop for Booking {
    fn drop(&mut self) {
        // A session that cannot be written says so itself.
        _ = book(&self.history, &self.plugin, &self.model, reported_usage(&self.body.lock().unwrap()));
    }
}
