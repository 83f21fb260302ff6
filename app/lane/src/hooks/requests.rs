//! The way of a request: to its model, through the plugin that speaks that model's API, past the hooks.

use std::sync::{Arc, Mutex};

use pinion_agent::{Completion, Failure, Provider, ReplySender, Request, async_trait};
use pinion_runtime::Tap;
use pinion_types::Model;
use serde::Deserialize;
use serde_json::{Value, json};

use super::PluginHooks;

const STREAM_EVENT: &str = "provider_stream_event";

/// Shows a request to the hooks. If one hears the stream, it also holds the model and the unfinished line.
struct HookTap(PluginHooks, Option<(Arc<Model>, Mutex<Vec<u8>>)>);

/// The adapter is looked up for each request, so a reload takes effect at the next.
#[async_trait]
impl Provider for PluginHooks {
    async fn complete(&self, request: Request, reply: ReplySender) -> Result<Completion, Failure> {
        let hooks = self.0.upgrade().ok_or_else(|| Failure::fatal("The session has ended."))?;
        hooks.tools.host.check_guards().await.map_err(|error| Failure::fatal(error.to_string()))?;
        let toolset = hooks.tools.current();
        drop(hooks);
        let is_heard = |event| toolset.listening_to(event).next().is_some();
        let stream = is_heard(STREAM_EVENT).then(|| (request.model.clone(), Mutex::default()));
        let is_tapped =
            stream.is_some() || ["before_provider_request", "after_provider_response"].into_iter().any(is_heard);
        let tap = is_tapped.then(|| Arc::new(HookTap(Self(self.0.clone()), stream)) as _);
        toolset.loaded.client().complete(&toolset.environment, request, tap, reply).await
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RequestAnswer {
    payload: Option<Value>,
    headers: Option<indexmap::IndexMap<String, String>>,
}

#[async_trait]
impl Tap for HookTap {
    async fn request(&self, url: &str, headers: &mut Vec<(String, String)>, body: &mut Vec<u8>) {
        let Some(hooks) = self.0.0.upgrade() else { return };
        let listeners = hooks.listeners("before_provider_request").await;
        for plugin in &listeners.plugins {
            let payload: Value = serde_json::from_slice(body).unwrap_or_default();
            let data = json!({"url": url, "headers": Value::from_iter(headers.clone()), "payload": payload});
            if let Some(answer) = listeners.ask_for::<RequestAnswer>(plugin, &data).await {
                answer.payload.into_iter().for_each(|payload| *body = payload.to_string().into());
                answer.headers.into_iter().for_each(|changed| *headers = changed.into_iter().collect());
            }
        }
    }

    async fn response(&self, status: u16, headers: &[(String, String)]) {
        let data = || json!({"status": status, "headers": Value::from_iter(headers.to_owned())});
        self.0.0.upgrade().iter().for_each(|hooks| hooks.announce("after_provider_response", data));
    }

    fn body(&self, chunk: &[u8]) {
        let (Some(hooks), Some((model, line))) = (self.0.0.upgrade(), &self.1) else { return };
        let mut line = line.lock().unwrap();
        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            line.extend(piece);
            let whole = if piece.ends_with(b"\n") { std::mem::take(&mut *line) } else { continue };
            if let Some(data) = whole.strip_prefix(b"data:").and_then(|it| serde_json::from_slice::<Value>(it).ok()) {
                let event = || json!({"provider": model.provider, "api": model.api, "model": model.id, "data": data});
                hooks.announce(STREAM_EVENT, event);
            }
        }
    }
}
