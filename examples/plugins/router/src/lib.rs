//! The virtual model `router/auto`, which gives short prompts to a small model and the rest to a large one.

use pinion_sdk::hooks::{Hooks, Verdict};
use pinion_sdk::state;
use pinion_sdk::tool::{Failure, Result};
use serde_json::{Value, json};

const SHORT_PROMPT_BYTES: usize = 200;

struct Router;

impl Hooks for Router {
    fn event(_name: &str, route: Value) -> Result<Verdict<Value>> {
        let is_short = route["prompt"].as_str().is_some_and(|prompt| prompt.len() <= SHORT_PROMPT_BYTES);
        let model = match (route["reason"].as_str(), route["previous"].as_str()) {
            // Another model in mid-task would lose the provider's cache.
            (Some("continuation"), Some(previous)) => previous.into(),
            (Some("user"), _) if is_short => model_for("small")?,
            _ => model_for("large")?,
        };
        Ok(Verdict::Change(json!({"model": model})))
    }
}

fn model_for(size: &str) -> Result<String> {
    let key = format!("plugins.router.{size}");
    state::setting(&key)?.ok_or_else(|| Failure(format!("Set {key} in settings.json to a model, as provider/id.")))
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), hooks: Router }
