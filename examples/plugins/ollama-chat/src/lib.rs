//! An adapter for Ollama's own `/api/chat`, which streams one JSON object to a line. It sends text and calls, but no images.

use pinion_sdk::http::Endpoint;
use pinion_sdk::messages::{Block, Message};
use pinion_sdk::provider::{self, Completion, Failure, Provider, Reply, Request, Usage, joined_text};
use pinion_sdk::random;
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Line {
    message: Piece,
    error: Option<String>,
    done: bool,
    done_reason: String,
    prompt_eval_count: u64,
    eval_count: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Piece {
    content: String,
    tool_calls: Vec<Value>,
}

struct Ollama;

impl Provider for Ollama {
    fn complete(request: Request, endpoint: &Endpoint, reply: &mut Reply) -> Result<Completion, Failure> {
        let url = format!("{}/api/chat", request.model.base_url);
        let response = provider::post(endpoint, url, &[], body(&request).to_string().into())?;
        let (mut unread, mut text_block, mut has_calls) = (Vec::new(), None, false);
        loop {
            let Some(end) = unread.iter().position(|&byte| byte == b'\n') else {
                reply.flush();
                match response.body.read()? {
                    bytes if bytes.is_empty() => return Err(Failure::cut_short()),
                    bytes => unread.extend(bytes),
                }
                continue;
            };
            let line: Line = serde_json::from_slice(unread.drain(..=end).as_slice()).map_err(|cause| {
                Failure::fatal(format!("The server's answer is not Ollama's: {cause}. Check baseUrl."))
            })?;
            if let Some(error) = line.error {
                return Err(Failure::fatal(error));
            }
            if !line.message.content.is_empty() {
                let block = *text_block.get_or_insert_with(|| reply.start_text());
                reply.delta(block, line.message.content);
            }
            for function in line.message.tool_calls.iter().map(|call| &call["function"]) {
                // The host pairs a call and its result by id, which this API does without.
                let id = format!("call_{:x}", random::next_u64());
                let block = reply.start_call(id, function["name"].as_str().unwrap_or_default().into());
                reply.delta(block, function["arguments"].to_string());
                has_calls = true;
            }
            if line.done {
                reply.usage(Usage::from_totals(line.prompt_eval_count, line.eval_count, 0, 0));
                return Ok(Completion::new(line.done_reason == "length", has_calls));
            }
        }
    }
}

fn body(request: &Request) -> Value {
    let system = json!({"role": "system", "content": request.system_prompt});
    let tools = request.tools.iter().map(|tool| {
        let function =
            json!({"name": tool.name, "description": tool.description, "parameters": parsed(&tool.parameters)});
        json!({"type": "function", "function": function})
    });
    json!({
        "model": request.model.id,
        "messages": Value::from_iter([system].into_iter().chain(request.messages.iter().map(message))),
        "tools": Value::from_iter(tools),
        "options": {"num_ctx": request.model.context_window, "num_predict": request.model.max_tokens},
    })
}

fn message(message: &Message) -> Value {
    match message {
        Message::System(system) => json!({"role": "system", "content": system.text}),
        Message::User(user) => json!({"role": "user", "content": joined_text(&user.content)}),
        Message::ToolResult(result) => json!({"role": "tool", "tool_name": result.tool_name, "content": result.text()}),
        Message::Assistant(assistant) => {
            let (mut text, mut calls) = (String::new(), Vec::new());
            for block in &assistant.content {
                match block {
                    Block::Text(block) => text += &block.text,
                    Block::ToolCall(call) => {
                        calls.push(json!({"function": {"name": call.name, "arguments": parsed(&call.arguments)}}))
                    }
                    Block::Thinking(_) => {}
                }
            }
            json!({"role": "assistant", "content": text, "tool_calls": calls})
        }
    }
}

fn parsed(json: &str) -> Value {
    serde_json::from_str(json).expect("the host sends valid JSON")
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), provider: Ollama }
