//! Writes a scripted reply as each API streams it.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::Reply;

/// A model API. Its name is also the name of the scripted provider that speaks it.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    /// OpenAI Chat Completions.
    Chat,
    /// OpenAI Responses.
    Responses,
    /// Anthropic Messages.
    Anthropic,
}

struct Call {
    id: String,
    name: String,
    arguments: String,
}

const OUTPUT_TOKENS: u64 = 10;

impl Api {
    /// All of them.
    pub const ALL: [Self; 3] = [Self::Chat, Self::Responses, Self::Anthropic];

    /// The scripted provider's name.
    pub fn provider(self) -> &'static str {
        ["chat", "responses", "claude"][self as usize]
    }

    pub(crate) fn name(self) -> &'static str {
        ["openai-completions", "openai-responses", "anthropic-messages"][self as usize]
    }

    pub(crate) fn of_path(path: &str) -> Option<Self> {
        let routes = ["/v1/chat/completions", "/responses", "/v1/messages"];
        Self::ALL
            .into_iter()
            .find(|api| path.split('?').next().is_some_and(|path| path.ends_with(routes[*api as usize])))
    }

    /// The events of reply number `n`.
    pub(crate) fn events(self, reply: &Reply, n: usize) -> Vec<String> {
        let calls = reply.calls.iter().enumerate().map(|(index, (name, arguments))| Call {
            id: format!("call_{n}_{index}"),
            name: name.clone(),
            arguments: arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned),
        });
        let (calls, input): (Vec<_>, _) = (calls.collect(), reply.input_tokens.unwrap_or(100));
        let named = |data: Value| format!("event: {}\ndata: {data}\n\n", data["type"].as_str().unwrap());
        match self {
            Self::Chat => {
                let chunks = chat(reply, &calls, input).into_iter().map(|data| format!("data: {data}\n\n"));
                chunks.chain(["data: [DONE]\n\n".into()]).collect()
            }
            Self::Responses => responses(reply, &calls, input, n).into_iter().map(named).collect(),
            Self::Anthropic => anthropic(reply, &calls, input, n).into_iter().map(named).collect(),
        }
    }
}

/// Short texts come in several deltas, and long ones in not too many.
fn pieces(text: &str) -> Vec<String> {
    let characters: Vec<_> = text.chars().collect();
    characters.chunks(7.max(characters.len() / 100)).map(String::from_iter).collect()
}

fn chat(reply: &Reply, calls: &[Call], input: u64) -> Vec<Value> {
    let mut deltas = vec![json!({"role": "assistant", "content": ""})];
    deltas.extend(pieces(&reply.thinking).iter().map(|piece| json!({"reasoning_content": piece})));
    deltas.extend(pieces(&reply.text).iter().map(|piece| json!({"content": piece})));
    for (index, call) in calls.iter().enumerate() {
        deltas.push(json!({"tool_calls": [{"index": index, "id": call.id, "function": {"name": call.name}}]}));
        let more = |piece| json!({"tool_calls": [{"index": index, "function": {"arguments": piece}}]});
        deltas.extend(pieces(&call.arguments).into_iter().map(more));
    }
    let finish = stop_reason(reply, ["length", "tool_calls", "stop"]);
    let ending = [
        json!({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]}),
        json!({"choices": [], "usage": {"prompt_tokens": input, "completion_tokens": OUTPUT_TOKENS}}),
    ];
    deltas.into_iter().map(|delta| json!({"choices": [{"index": 0, "delta": delta}]})).chain(ending).collect()
}

fn anthropic(reply: &Reply, calls: &[Call], input: u64, n: usize) -> Vec<Value> {
    let deltas = |kind: &str, field: &str, text: &str| -> Vec<_> {
        pieces(text).iter().map(|piece| json!({"type": kind, field: piece})).collect()
    };
    let mut blocks = Vec::new();
    if !reply.thinking.is_empty() {
        let mut thinking = deltas("thinking_delta", "thinking", &reply.thinking);
        thinking.push(json!({"type": "signature_delta", "signature": format!("signature-{n}")}));
        blocks.push((json!({"type": "thinking", "thinking": ""}), thinking));
    }
    if !reply.text.is_empty() {
        blocks.push((json!({"type": "text", "text": ""}), deltas("text_delta", "text", &reply.text)));
    }
    for Call { id, name, arguments } in calls {
        let start = json!({"type": "tool_use", "id": id, "name": name, "input": {}});
        blocks.push((start, deltas("input_json_delta", "partial_json", arguments)));
    }
    let usage = json!({"input_tokens": input, "cache_read_input_tokens": reply.cache_read, "cache_creation_input_tokens": reply.cache_write});
    let mut events = vec![json!({"type": "message_start", "message": {"id": format!("msg_{n}"), "usage": usage}})];
    for (index, (block, deltas)) in blocks.into_iter().enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events
            .extend(deltas.iter().map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let stop = stop_reason(reply, ["max_tokens", "tool_use", "end_turn"]);
    events.push(
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": OUTPUT_TOKENS}}),
    );
    events.push(json!({"type": "message_stop"}));
    events
}

fn responses(reply: &Reply, calls: &[Call], input: u64, n: usize) -> Vec<Value> {
    // Each item whole, the field that starts empty, and the event and text that fill it.
    let mut items = Vec::new();
    if !reply.thinking.is_empty() {
        let summary = json!([{"type": "summary_text", "text": reply.thinking}]);
        let item = json!({"type": "reasoning", "id": format!("rs_{n}"), "summary": summary, "encrypted_content": format!("signature-{n}")});
        items.push((item, "summary", "response.reasoning_summary_text.delta", &reply.thinking));
    }
    if !reply.text.is_empty() {
        let content = json!([{"type": "output_text", "text": reply.text}]);
        let item = json!({"type": "message", "id": format!("msg_{n}"), "role": "assistant", "content": content});
        items.push((item, "content", "response.output_text.delta", &reply.text));
    }
    for Call { id, name, arguments } in calls {
        let item = json!({"type": "function_call", "id": format!("fc_{id}"), "call_id": id, "name": name, "arguments": arguments});
        items.push((item, "arguments", "response.function_call_arguments.delta", arguments));
    }
    let mut events = vec![json!({"type": "response.created", "response": {"id": format!("resp_{n}")}})];
    for (index, (item, field, kind, text)) in items.iter().enumerate() {
        let mut start = item.clone();
        start[field] = if item[field].is_string() { json!("") } else { json!([]) };
        events.push(json!({"type": "response.output_item.added", "output_index": index, "item": start}));
        let delta = |piece| json!({"type": kind, "output_index": index, "item_id": item["id"], "delta": piece});
        events.extend(pieces(text).into_iter().map(delta));
        events.push(json!({"type": "response.output_item.done", "output_index": index, "item": item}));
    }
    let status = stop_reason(reply, ["incomplete", "completed", "completed"]);
    let response = json!({
        "id": format!("resp_{n}"),
        "status": status,
        "output": items.iter().map(|(item, ..)| item).collect::<Vec<_>>(),
        "usage": {"input_tokens": input, "output_tokens": OUTPUT_TOKENS},
        "incomplete_details": reply.length.then(|| json!({"reason": "max_output_tokens"})),
    });
    events.push(json!({"type": format!("response.{status}"), "response": response}));
    events
}

fn stop_reason<'a>(reply: &Reply, [cut_off, called, done]: [&'a str; 3]) -> &'a str {
    match reply {
        Reply { length: true, .. } => cut_off,
        Reply { calls, .. } if !calls.is_empty() => called,
        _ => done,
    }
}
