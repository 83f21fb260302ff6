//! Translates tool calls between pinion's names and those that Claude Code's hooks look for.

use pinion_sdk::fs;
use pinion_sdk::hooks::Call;
use pinion_sdk::tool::paths;
use serde_json::{Value, json};

const NAMES: [(&str, &str); 12] = [
    ("bash", "Bash"),
    ("read", "Read"),
    ("write", "Write"),
    ("edit", "Edit"),
    ("grep", "Grep"),
    ("find", "Glob"),
    ("ls", "LS"),
    ("fetch", "WebFetch"),
    ("web_search", "WebSearch"),
    ("todo", "TodoWrite"),
    ("subagent", "Task"),
    ("ask", "AskUserQuestion"),
];

pub fn name(call: &Call) -> &str {
    // A guard on commands has to see those that start a job too.
    let own = if call.name == "job" && call.arguments["action"] == "start" { "bash" } else { &call.name };
    NAMES.iter().find(|(name, _)| *name == own).map_or(own, |(_, theirs)| theirs)
}

/// The names that a matcher can use for this call.
pub fn aliases(call: &Call) -> Vec<&str> {
    [name(call), &call.name].into_iter().chain((call.name == "edit").then_some("MultiEdit")).collect()
}

/// The call's arguments, with their other names beside them.
pub fn input(call: &Call) -> Value {
    let mut input = call.arguments.clone();
    if let Some(path) = call.arguments["path"].as_str().filter(|_| ["read", "write", "edit"].contains(&&*call.name)) {
        // A guard has to see the file that the tool will use, in its plain spelling.
        let path = paths::meant(path);
        let plain = if path.starts_with('~') { None } else { paths::in_workspace(path) };
        let path = plain.as_deref().unwrap_or(path);
        input["file_path"] =
            if path.starts_with(['/', '~']) { path.into() } else { format!("{}/{path}", fs::workspace()) }.into();
    }
    if let Some(edits) = call.arguments["edits"].as_array().filter(|_| call.name == "edit") {
        let joined = |key: &str| edits.iter().filter_map(|edit| edit[key].as_str()).collect::<Vec<_>>().join("\n");
        (input["old_string"], input["new_string"]) = (joined("oldText").into(), joined("newText").into());
    }
    input
}

/// The arguments for an input that a hook has changed.
pub fn arguments(call: &Call, changed: Value) -> Value {
    let (before, mut arguments) = (input(call), call.arguments.clone());
    for (key, value) in changed.as_object().into_iter().flatten().filter(|(key, value)| before[key] != **value) {
        match &**key {
            "file_path" => arguments["path"] = value.clone(),
            "old_string" | "new_string" => {
                let text = |key| changed.get(key).unwrap_or(&before[key]);
                arguments["edits"] = json!([{"oldText": text("old_string"), "newText": text("new_string")}]);
            }
            _ => arguments[key] = value.clone(),
        }
    }
    arguments
}
