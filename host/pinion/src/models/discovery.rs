//! Asks a server which models it has. Where and how it says so is data.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use pinion_runtime::{AuthScheme, HttpClient};
use pinion_types::{InputKind, Model};
use serde::Deserialize;
use serde_json::Value;

use super::Registry;
use super::provider::Provider;

const MAX_LIST_BYTES: usize = 16 << 20;
const PATIENCE: Duration = Duration::from_secs(5);

/// JSON pointers, each with a value that is there or is in the list there.
type Signs = BTreeMap<String, Value>;

#[derive(Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Discovery {
    url: String,
    list: String,
    id: String,
    context_window: Vec<String>,
    image: Signs,
    reasoning: Signs,
    skip: Signs,
}

impl Default for Discovery {
    fn default() -> Self {
        Self {
            url: "models".into(),
            list: "/data".into(),
            id: "/id".into(),
            context_window: ["/max_model_len", "/meta/n_ctx", "/context_length", "/meta/n_ctx_train"]
                .map(Into::into)
                .into(),
            image: [("/architecture/input_modalities".into(), "image".into())].into(),
            reasoning: Signs::new(),
            skip: Signs::new(),
        }
    }
}

impl Discovery {
    fn model(&self, item: &Value, template: &Model) -> Option<Model> {
        let shows = |signs: &Signs| {
            let mut found = signs.iter().filter_map(|(pointer, sign)| Some((item.pointer(pointer)?, sign)));
            found.any(|(value, sign)| value == sign || value.as_array().is_some_and(|list| list.contains(sign)))
        };
        let id = item.pointer(&self.id)?.as_str().filter(|_| !shows(&self.skip))?;
        let window =
            self.context_window.iter().find_map(|pointer| item.pointer(pointer)?.as_u64().filter(|size| *size > 0));
        let context_window = window.unwrap_or(template.context_window);
        Some(Model {
            id: id.into(),
            name: id.into(),
            reasoning: shows(&self.reasoning),
            input: [InputKind::Text].into_iter().chain(shows(&self.image).then_some(InputKind::Image)).collect(),
            context_window,
            max_tokens: template.max_tokens.min(context_window / 4),
            ..template.clone()
        })
    }
}

impl Registry {
    /// The first time, this blocks until the server has answered. An error is the end of a sentence.
    pub(super) fn discovered<'a>(&self, provider: &'a Provider) -> Result<&'a [Model], &'a String> {
        let Some(discovery) = provider.discovery.as_ref().filter(|_| provider.own.is_empty()) else { return Ok(&[]) };
        // Choosing a model is no async work for any other provider, so this has a thread of its own.
        let ask = || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.map_err(|cause| cause.to_string())?.block_on(self.ask(provider, discovery))
        };
        let joined = || std::thread::scope(|scope| scope.spawn(ask).join().expect("asking does not panic"));
        provider.discovered.get_or_init(joined).as_deref()
    }

    async fn ask(&self, provider: &Provider, discovery: &Discovery) -> Result<Vec<Model>, String> {
        let http = Arc::new(HttpClient::new(None));
        let connected = self.try_connect(provider, &provider.template, &AuthScheme::Bearer, &http).await;
        let request = connected.map_err(|refusal| refusal.reason)?.0.get(&discovery.url)?;
        let (url, response) = (request.uri().to_string(), http.fetch(request, MAX_LIST_BYTES, PATIENCE).await?);
        let answer: Value = serde_json::from_slice(response.body()).unwrap_or_default();
        let items = answer.pointer(&discovery.list).and_then(Value::as_array);
        let items = items.ok_or_else(|| format!("{url} answered {}, with no list of models", response.status()))?;
        Ok(items.iter().filter_map(|item| discovery.model(item, &provider.template)).collect())
    }
}
