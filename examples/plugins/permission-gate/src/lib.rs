//! Asks the user before a tool runs a command or changes a file.

use pinion_sdk::hooks::{Call, Hooks, Verdict};
use pinion_sdk::tool::Result;
use pinion_sdk::{state, ui};
use serde_json::Value;

/// Naming what is harmless, and not what is dangerous, also covers the tools that are installed later.
const HARMLESS: [&str; 4] = ["read", "grep", "find", "ls"];

struct Gate;

impl Hooks for Gate {
    fn tool_call(call: Call) -> Result<Verdict<Value>> {
        let allowed: Vec<String> = state::setting("plugins.permission-gate.allow")?.unwrap_or_default();
        Ok(if HARMLESS.contains(&call.name.as_str()) || allowed.contains(&call.name) {
            Verdict::Pass
        } else if !ui::is_interactive() {
            Verdict::Block(format!("{} needs the user's permission, and nobody is there to give it.", call.name))
        } else if ui::confirm(&format!("Allow {}?", call.name), &format!("{:#}", call.arguments)) {
            Verdict::Pass
        } else {
            Verdict::Block("The user did not allow this call.".into())
        })
    }
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), hooks: Gate }
