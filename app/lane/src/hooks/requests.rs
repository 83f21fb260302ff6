//! The way of a request: to its model, through the plugin that speaks that model's API, past the hooks.

use std::sync::Arc;

use pinion_agent::{Completion, Failure, Provider, ReplySender, Request, async_trait};
use pinion_runtime::Tap;
use serde::Deserialize;
use serde_json::{Value, json};

use super::PluginHooks;

/// The adapter is looked up for each request, so a reload takes effect at the next.
#[async_trait]
impl Provider for PluginHooks {
    async fn complete(&self, request: Request, reply: ReplySender) -> Result<Completion, Failure> {
        let hooks = self.0.upgrade().ok_or_else(|| Failure::fatal("The session has ended."))?;
        hooks.tools.host.check_guards().await.map_err(|error| Failure::fatal(error.to_string()))?;
        let toolset = hooks.tools.current();
        drop(hooks);
        let mut listeners =
            toolset.listening_to("before_provider_request").chain(toolset.listening_to("after_provider_response"));
        let tap = listeners.next().map(|_| Arc::new(Self(self.0.clone())) as _);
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
impl Tap for PluginHooks {
    async fn request(&self, url: &str, headers: &mut Vec<(String, String)>, body: &mut Vec<u8>) {
        let Some(hooks) = self.0.upgrade() else { return };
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
        self.0.upgrade().iter().for_each(|hooks| hooks.announce("after_provider_response", data));
    }
}
