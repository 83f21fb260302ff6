//! Warns a model that repeats one call with one result, and then stops it.

use pinion_sdk::hooks::{Hooks, Verdict};
use pinion_sdk::state;
use pinion_sdk::tool::Result;
use serde_json::{Value, json};

const DEFAULT_LIMIT: u64 = 10;
const WARN_EVERY: u64 = 4;

struct Repeats;

impl Hooks for Repeats {
    fn event(_: &str, data: Value) -> Result<Verdict<Value>> {
        let (tool, count) = (data["tool"].as_str().unwrap_or_default(), data["count"].as_u64().unwrap_or_default());
        let limit = state::setting("plugins.repeats.limit")?.unwrap_or(DEFAULT_LIMIT);
        Ok(match count {
            _ if count >= limit => Verdict::Change(json!({"fail": format!(
                "Stopped, because the model made the same {tool} call {count} times with the same result. \
                 The limit is plugins.repeats.limit in settings.json."
            )})),
            _ if count % WARN_EVERY == 0 => Verdict::Change(json!({"message": format!(
                "[You have made the same {tool} call {count} times, with the same result. Try something else, or say \
                 what blocks you. To wait for something, use one command that blocks. The run stops at {limit} times.]"
            )})),
            _ => Verdict::Pass,
        })
    }
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), hooks: Repeats }
