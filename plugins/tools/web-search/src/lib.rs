//! The `web_search` tool.

mod findings;

use std::collections::BTreeMap;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use pinion_sdk::Download;
use pinion_sdk::concurrent::http::{self, Request, Response};
use pinion_sdk::concurrent::{block_on, inference};
use pinion_sdk::tool::{Call, Failure, Output, Result, Tool};
use pinion_sdk::{model, state};
use serde_json::{Value, json};

const MAX_RESPONSE_BYTES: usize = 8 << 20;
const ERROR_BYTES: usize = 500;
const REMEDY: &str = "The user can set plugins.web-search.url in settings.json to a search endpoint.";

#[derive(serde::Deserialize)]
struct Search {
    query: String,
}

impl Tool for Search {
    fn run(self, _: &Call) -> Result<Output> {
        let Download { status, bytes, .. } = block_on(async move {
            let response = match state::setting::<String>("plugins.web-search.url")? {
                Some(url) => ask_endpoint(&url, &self.query).await?,
                None => ask_provider(&self.query).await?,
            };
            Download::read(response, MAX_RESPONSE_BYTES).await
        })?;
        let text = String::from_utf8_lossy(&bytes);
        match serde_json::from_str(&text) {
            Ok(answer) if status < 400 => Ok(Output::text(findings::of(&answer))),
            _ => Err(Failure(format!(
                "The search failed with HTTP {status}: {}",
                &text[..text.floor_char_boundary(ERROR_BYTES)]
            ))),
        }
    }
}

async fn ask_endpoint(url: &str, query: &str) -> Result<Response> {
    if !url.contains("{query}") {
        return Err(Failure::new("plugins.web-search.url in settings.json must contain {query}."));
    }
    let url = url.replace("{query}", &utf8_percent_encode(query, NON_ALPHANUMERIC).to_string());
    let headers: BTreeMap<String, String> = state::setting("plugins.web-search.headers")?.unwrap_or_default();
    let headers = headers.into_iter().chain([("accept".into(), "application/json".into())]).collect();
    Ok(http::send_for_agent(Request { method: "GET".into(), url, headers, body: Vec::new() }).await?)
}

/// Asks the session's model once more, with only the query and its provider's search tool.
async fn ask_provider(query: &str) -> Result<Response> {
    let model: Value = serde_json::from_str(&model::current()?.extra.unwrap_or_default()).unwrap_or_default();
    let [api, provider, id] = ["api", "provider", "id"].map(|key| model[key].as_str().unwrap_or_default());
    let prompt = format!("Search the web for this, and report briefly what the sources say:\n{query}");
    let messages = json!([{"role": "user", "content": prompt}]);
    let (url, headers, body): (String, &[_], _) = match (api, provider) {
        ("anthropic-messages", _) => {
            let tools = json!([{"type": "web_search_20250305", "name": "web_search", "max_uses": 3}]);
            let body = json!({"model": id, "max_tokens": 4096, "messages": messages, "tools": tools});
            ("/v1/messages".into(), &[("x-api-key", ""), ("anthropic-version", "2023-06-01")], body)
        }
        ("openai-responses", _) => (
            "/responses".into(),
            &[],
            json!({"model": id, "input": prompt, "store": false, "tools": [{"type": "web_search"}]}),
        ),
        ("google-generative-ai", _) => {
            let contents = json!([{"parts": [{"text": prompt}]}]);
            let body = json!({"model": format!("models/{id}"), "contents": contents, "tools": [{"google_search": {}}]});
            (format!("/models/{id}:generateContent"), &[("x-goog-api-key", "")], body)
        }
        ("openai-completions", "openrouter") => {
            ("/chat/completions".into(), &[], json!({"model": id, "messages": messages, "plugins": [{"id": "web"}]}))
        }
        _ => return Err(Failure(format!("The provider {provider} has no web search. {REMEDY}"))),
    };
    let headers = headers.iter().chain(&[("content-type", "application/json")]);
    let headers = headers.map(|(name, value)| ((*name).into(), (*value).into())).collect();
    let request = Request { method: "POST".into(), url, headers, body: body.to_string().into() };
    Ok(inference::send_with_key(provider.into(), request).await?)
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), tool: Search }
