//! The contract's values as pi's JSON, and back.

use pinion_sdk::messages::{AssistantMessage, Block, Message, TextBlock, ToolCall, ToolResultMessage, UserMessage};
use pinion_sdk::model::{StopReason, Usage};
use pinion_sdk::tool::{LinesView, Output};
use pinion_sdk::ui::{Display, Notice, Spinner, Status, Tone, Widget};
use pinion_sdk::{Content, Image, ToolDefinition, concurrent};
use serde_json::{Value, json};

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

pub fn optional(value: &Value) -> Option<String> {
    value.as_str().map(Into::into)
}

pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub fn texts(value: &Value) -> Vec<String> {
    items(value).map(text).collect()
}

fn lines(value: &Value) -> Option<Vec<String>> {
    value.is_array().then(|| texts(value))
}

pub fn parsed(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_default()
}

pub fn content(value: &Value) -> Vec<Content> {
    let piece = |piece: &Value| match piece["type"].as_str() {
        Some("image") => Content::Image(Image { mime_type: text(&piece["mimeType"]), data: text(&piece["data"]) }),
        _ => Content::Text(text(&piece["text"])),
    };
    optional(value).map(Content::Text).into_iter().chain(items(value).map(piece)).collect()
}

pub fn output(value: &Value) -> Output {
    let output = Output::new(content(&value["content"]));
    let output = if value["details"].is_null() { output } else { output.with_details(value["details"].clone()) };
    if value["isError"] == true { output.failed() } else { output }
}

pub fn of_output(output: &Output) -> Value {
    let piece = |piece: &Content| match piece {
        Content::Text(text) => json!({"type": "text", "text": text}),
        Content::Image(Image { mime_type, data }) => json!({"type": "image", "mimeType": mime_type, "data": data}),
    };
    json!({"content": Value::from_iter(output.content().iter().map(piece)), "details": output.details(), "isError": output.is_error()})
}

pub fn of_definition(tool: &ToolDefinition) -> Value {
    json!({"name": tool.name, "description": tool.description, "parameters": parsed(&tool.parameters)})
}

/// Thinking is left out, since only the model that thought it could take it back.
pub fn message(value: &Value) -> Message {
    let block = |block: &Value| match block["type"].as_str()? {
        "text" => Some(Block::Text(TextBlock { text: text(&block["text"]), signature: None })),
        "toolCall" => Some(Block::ToolCall(ToolCall {
            id: text(&block["id"]),
            name: text(&block["name"]),
            arguments: block["arguments"].to_string(),
            signature: None,
        })),
        _ => None,
    };
    match value["role"].as_str() {
        Some("assistant") => Message::Assistant(AssistantMessage {
            content: items(&value["content"]).filter_map(block).collect(),
            api: text(&value["api"]),
            provider: text(&value["provider"]),
            model: text(&value["model"]),
            extra: None,
        }),
        Some("toolResult") => Message::ToolResult(ToolResultMessage {
            call_id: text(&value["toolCallId"]),
            tool_name: text(&value["toolName"]),
            content: content(&value["content"]),
            is_error: value["isError"] == true,
            extra: None,
        }),
        _ => Message::User(UserMessage { content: content(&value["content"]), extra: None }),
    }
}

pub fn of_answer(answer: concurrent::model::Answer) -> Value {
    let block = |block: Block| match block {
        Block::Text(block) => Some(json!({"type": "text", "text": block.text})),
        Block::Thinking(block) => Some(json!({"type": "thinking", "thinking": block.text})),
        Block::ToolCall(_) => None,
    };
    let Usage { input, output, cache_read, cache_write, .. } = answer.usage;
    json!({
        "content": Value::from_iter(answer.content.into_iter().filter_map(block)),
        "stopReason": if answer.stop_reason == StopReason::Length { "length" } else { "stop" },
        "usage": {"input": input, "output": output, "cacheRead": cache_read, "cacheWrite": cache_write},
    })
}

pub fn display(kind: &str, value: &Value) -> Display {
    let (key, words) = (text(&value["key"]), optional(&value["text"]));
    match kind {
        "status" => Display::Status(Status { key, text: words }),
        "widget" => {
            Display::Widget(Widget { key, lines: lines(&value["lines"]), below_editor: value["isBelow"] == true })
        }
        "title" => Display::Title(words.unwrap_or_default()),
        "editorText" => Display::EditorText(words.unwrap_or_default()),
        "lines" => Display::Lines(LinesView {
            head: None,
            folded: lines(&value["folded"]),
            unfolded: lines(&value["unfolded"]),
        }),
        "workingMessage" => Display::WorkingMessage(words),
        "spinner" => {
            let interval_ms = value["intervalMs"].as_f64().unwrap_or(100.0) as u32;
            Display::Spinner(lines(&value["frames"]).map(|frames| Spinner { frames, interval_ms }))
        }
        "thinkingLabel" => Display::ThinkingLabel(words),
        "theme" => Display::Theme(words.unwrap_or_default()),
        "alert" => Display::Alert(words.unwrap_or_default()),
        "warning" => Display::Notice(Notice { text: words.unwrap_or_default(), tone: Tone::Warning }),
        "error" => Display::Notice(Notice { text: words.unwrap_or_default(), tone: Tone::Error }),
        _ => Display::Notice(Notice { text: words.unwrap_or_default(), tone: Tone::Info }),
    }
}

pub fn form(kind: &str, value: &Value) -> concurrent::ui::Form {
    use concurrent::ui::Form;
    match kind {
        "select" => Form::Select(texts(value)),
        "confirm" => Form::Confirm(text(value)),
        "editor" => Form::Editor(text(value)),
        _ => Form::Input(text(value)),
    }
}
