//! Asks a server which models it has. Where and how it says so is data.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::future::join_all;
use pinion_config::Variables;
use pinion_runtime::{Endpoint, HttpClient};
use pinion_types::{InputKind, Model, ThinkingLevel};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::secret::Secret;

const MAX_ANSWER_BYTES: usize = 16 << 20;
const MAX_MODELS_LOOKED_UP: usize = 100;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);

/// JSON pointers, each with a value that is there or is in the list there.
type Conditions = BTreeMap<String, Value>;

#[derive(Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Discovery {
    url: String,
    list: String,
    id: String,
    /// Each model's id is posted there, and the answer becomes its item's `shown`.
    show_url: Option<String>,
    /// A list of the same form, whose items become `loaded`.
    loaded_url: Option<String>,
    context_window: Vec<String>,
    image: Conditions,
    reasoning: Conditions,
    thinking_level_map: BTreeMap<ThinkingLevel, Option<String>>,
    skip: Conditions,
}

impl Default for Discovery {
    fn default() -> Self {
        let windows = ["/max_model_len", "/meta/n_ctx", "/context_length", "/meta/n_ctx_train"];
        Self {
            url: "models".into(),
            list: "/data".into(),
            id: "/id".into(),
            show_url: None,
            loaded_url: None,
            context_window: windows.map(Into::into).into(),
            image: [("/architecture/input_modalities".into(), "image".into())].into(),
            reasoning: Conditions::new(),
            thinking_level_map: BTreeMap::new(),
            skip: Conditions::new(),
        }
    }
}

/// `source` is a pointer, a pointer and the word before the number in the text there, or a value such as `$NAME`.
fn number(source: &str, item: &Value, variables: &Variables) -> Option<u64> {
    match source.split_once(' ') {
        _ if !source.starts_with('/') => Secret::from(source.to_owned()).expand(variables).ok()??.parse().ok(),
        Some((pointer, name)) => {
            item.pointer(pointer)?.as_str()?.split_whitespace().skip_while(|word| *word != name).nth(1)?.parse().ok()
        }
        None => item.pointer(source)?.as_u64(),
    }
}

impl Discovery {
    pub fn model(&self, item: &Value, template: &Model, variables: &Variables) -> Option<Model> {
        let shows = |conditions: &Conditions| {
            let mut found = conditions.iter().filter_map(|(pointer, sign)| Some((item.pointer(pointer)?, sign)));
            found.any(|(value, sign)| value == sign || value.as_array().is_some_and(|list| list.contains(sign)))
        };
        let id = item.pointer(&self.id)?.as_str().filter(|_| !shows(&self.skip))?;
        let mut windows = self.context_window.iter().filter_map(|source| number(source, item, variables));
        let context_window = windows.find(|size| *size > 0).unwrap_or(template.context_window);
        Some(Model {
            id: id.into(),
            name: id.into(),
            reasoning: shows(&self.reasoning),
            thinking_level_map: self.thinking_level_map.clone(),
            input: [InputKind::Text].into_iter().chain(shows(&self.image).then_some(InputKind::Image)).collect(),
            context_window,
            max_tokens: template.max_tokens.min(context_window / 4),
            ..template.clone()
        })
    }

    pub async fn items(&self, endpoint: &Endpoint, http: &HttpClient) -> Result<Vec<Value>, String> {
        let ask = async |path: &str, body: Option<Value>| {
            let request = endpoint.request(path, body.map(|body| body.to_string().into()))?;
            let (url, response) =
                (request.uri().to_string(), http.fetch(request, MAX_ANSWER_BYTES, REQUEST_TIMEOUT).await?);
            let answer: Value = pinion_types::parse_limited(response.body()).unwrap_or_default();
            Ok::<_, String>((answer, format!("{url} returned {} without a model list", response.status())))
        };
        let list = async |path: &str| {
            let (answer, problem) = ask(path, None).await?;
            let items = answer.pointer(&self.list).and_then(Value::as_array).ok_or(problem)?;
            Ok::<Vec<_>, String>(items.iter().filter(|item| item.is_object()).cloned().collect())
        };
        let mut items = list(&self.url).await?;
        let loaded = if let Some(url) = &self.loaded_url { list(url).await.unwrap_or_default() } else { Vec::new() };
        let look_up = async |item: &mut Value| {
            let id = item.pointer(&self.id).cloned();
            item["loaded"] = json!(loaded.iter().find(|other| other.pointer(&self.id) == id.as_ref()));
            if let Some(url) = &self.show_url {
                item["shown"] = ask(url, Some(json!({"model": id}))).await.unwrap_or_default().0;
            }
        };
        join_all(items.iter_mut().take(MAX_MODELS_LOOKED_UP).map(|item| look_up(item))).await;
        Ok(items)
    }
}
