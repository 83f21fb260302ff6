//! Reads the conversation out of a request, the same way for every API.

use serde_json::{Value, json};

fn text(content: &Value) -> String {
    match content {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n"),
        other => other.as_str().unwrap_or_default().into(),
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// `{kind, id, text}` in order. The kind is `system`, `user`, `assistant`, `call` or `result`.
pub(crate) fn items(body: &Value) -> Vec<Value> {
    let item = |kind: &str, id: &Value, content: &Value| json!({"kind": kind, "id": id, "text": text(content)});
    let mut items = Vec::from_iter(body.get("system").map(|system| item("system", &Value::Null, system)));
    for message in list(&body["messages"]).iter().chain(list(&body["input"])) {
        let role = message["role"].as_str().unwrap_or_default().replace("developer", "system");
        let whole = [json!({"text": message["content"]})];
        match (message["type"].as_str(), role.as_str()) {
            (Some("function_call"), _) => {
                items.push(item("call", message.get("call_id").unwrap_or(&message["id"]), &message["name"]));
            }
            (Some("function_result"), _) => items.push(item("result", &message["call_id"], &message["result"])),
            (Some("function_call_output"), _) => items.push(item("result", &message["call_id"], &message["output"])),
            (_, "tool") => items.push(item("result", &message["tool_call_id"], &message["content"])),
            (_, "") => {}
            _ => items.extend(message["content"].as_array().map_or(&whole[..], Vec::as_slice).iter().filter_map(
                |part| match part["type"].as_str() {
                    Some("tool_use") => Some(item("call", &part["id"], &part["name"])),
                    Some("tool_result") => Some(item("result", &part["tool_use_id"], &part["content"])),
                    _ => (!text(&part["text"]).is_empty()).then(|| item(&role, &Value::Null, &part["text"])),
                },
            )),
        }
        items.extend(
            list(&message["tool_calls"]).iter().map(|call| item("call", &call["id"], &call["function"]["name"])),
        );
    }
    items
}

/// Why a real service would refuse this conversation.
pub(crate) fn objection(items: &[Value]) -> Option<String> {
    let mut waiting = Vec::new();
    for item in items.iter().chain([&json!({"kind": "user"})]) {
        match (item["kind"].as_str(), waiting.iter().position(|id| *id == item["id"])) {
            (Some("call"), None) => waiting.push(item["id"].clone()),
            (Some("call"), Some(_)) => return Some(format!("two calls have the id {}", item["id"])),
            (Some("result"), Some(call)) => drop(waiting.remove(call)),
            (Some("result"), None) => return Some(format!("the result {} answers no call", item["id"])),
            (Some("user"), _) if !waiting.is_empty() => return Some(format!("the calls {waiting:?} have no result")),
            _ => {}
        }
    }
    None
}
