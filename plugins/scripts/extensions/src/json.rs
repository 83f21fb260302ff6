//! The contract's values as pi's JSON, and back.

use pinion_sdk::concurrent::editor::{self, Change, Draft, Suggestion, Verdict};
use pinion_sdk::concurrent::inference::{OwnModel, Query, Target};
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

pub fn definition(tool: &Value) -> ToolDefinition {
    let (name, description) = (text(&tool["name"]), text(&tool["description"]));
    ToolDefinition { name, description, parameters: tool["parameters"].to_string() }
}

pub fn pairs(value: &Value) -> Vec<(String, String)> {
    items(value).map(|pair| (text(&pair[0]), text(&pair[1]))).collect()
}

pub fn query(value: &Value) -> Query {
    let own = |own: &Value| OwnModel {
        description: own["model"].to_string(),
        key: optional(&own["key"]),
        headers: pairs(&own["headers"]),
        thinking_level: optional(&own["thinkingLevel"]),
    };
    Query {
        target: optional(&value["target"]).map_or_else(|| Target::Custom(own(&value["target"])), Target::Listed),
        system_prompt: text(&value["systemPrompt"]),
        messages: value["messages"].to_string(),
        tools: items(&value["tools"]).map(definition).collect(),
        max_tokens: value["maxTokens"].as_u64(),
    }
}

pub fn of_editor_event(event: editor::Event) -> Value {
    match event {
        editor::Event::Changed(Draft { before, after }) => json!({"draft": {"before": before, "after": after}}),
        editor::Event::Resized(size) => json!({"columns": size.columns, "rows": size.rows}),
        editor::Event::Key(key) => json!({"key": key.name, "text": key.text}),
    }
}

pub fn editor_change(value: &Value) -> Change {
    let draft = |it: &Value| Draft { before: text(&it["before"]), after: text(&it["after"]) };
    let suggestion = |it: &Value| Suggestion {
        label: text(&it["label"]),
        description: text(&it["description"]),
        before: text(&it["before"]),
    };
    let verdict = match value["kind"].as_str().unwrap_or_default() {
        "takesKeys" => return Change::TakesKeys(value["isOn"] == true),
        "lines" => return Change::Lines(value["lines"].is_array().then(|| texts(&value["lines"]))),
        "suggestions" => {
            return Change::Suggestions((draft(&value["draft"]), items(&value["all"]).map(suggestion).collect()));
        }
        "submit" => Verdict::Submit,
        "consume" => Verdict::Consume,
        _ => Verdict::Pass,
    };
    Change::Answer(editor::Answer { verdict, draft: value.get("draft").map(draft) })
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
