//! Hooks. They hear the events that `plugin.json` lists.

use pinion_sdk::hooks::{Call, Hooks, Verdict};
use pinion_sdk::tool::Result;
use serde_json::Value;

struct Guard;

impl Hooks for Guard {
    fn tool_call(call: Call) -> Result<Verdict<Value>> {
        let path = call.arguments["path"].as_str().unwrap_or_default();
        if path.ends_with(".env") {
            return Ok(Verdict::Block(format!("{path} contains secrets.")));
        }
        Ok(Verdict::Pass)
    }
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), hooks: Guard }

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict_on(path: &str) -> Verdict<Value> {
        let arguments = serde_json::json!({"path": path});
        Guard::tool_call(Call { arguments, ..Call::default() }).unwrap()
    }

    #[test]
    fn blocks_only_env_files() {
        assert!(matches!(verdict_on("app/.env"), Verdict::Block(_)));
        assert_eq!(verdict_on("README.md"), Verdict::Pass);
    }
}
