//! The conversation, as `messages`.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use pinion_sdk::messages::{Block, Message, ThinkingBlock};
use pinion_sdk::provider::{CacheControl, CallIds, IdForm, Stretch, images, is_blank, raw_object, runs};
use pinion_sdk::{Content, Image};
use serde::Serialize;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use crate::compat::Compat;

/// The form of a call's id and of a tool's name.
const FORM: IdForm = IdForm::Plain(64);

#[derive(Serialize)]
pub struct Turn<'a> {
    role: &'static str,
    content: Vec<Part<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Part<'a> {
    Text(#[serde(serialize_with = "pinion_sdk::provider::long_text")] Cow<'a, str>),
    Image {
        format: &'a str,
        source: Source<'a>,
    },
    ReasoningContent(Reasoning<'a>),
    ToolUse {
        tool_use_id: Cow<'a, str>,
        name: Cow<'a, str>,
        input: Cow<'a, RawValue>,
    },
    ToolResult(ToolResult<'a>),
    CachePoint {
        r#type: &'static str,
        #[serde(skip_serializing_if = "Option::is_none")]
        ttl: Option<&'static str>,
    },
}

#[derive(Serialize)]
pub struct Source<'a> {
    bytes: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Reasoning<'a> {
    ReasoningText {
        text: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        signature: Option<&'a str>,
    },
    RedactedContent(&'a str),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolResult<'a> {
    tool_use_id: Cow<'a, str>,
    content: Vec<Part<'a>>,
    /// Not every model takes the field, so a success goes without it.
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<&'static str>,
}

impl<'a> Part<'a> {
    pub fn cache_point(mark: CacheControl) -> Self {
        Self::CachePoint { r#type: "default", ttl: matches!(mark, CacheControl::Hour).then_some("1h") }
    }

    /// The API refuses blank text.
    pub fn text(text: impl Into<Cow<'a, str>>) -> Option<Self> {
        Some(text.into()).filter(|text| !is_blank(text)).map(Self::Text)
    }

    fn image(image: &'a Image) -> Self {
        let format = match image.mime_type.trim_start_matches("image/") {
            "jpg" => "jpeg",
            format @ ("png" | "jpeg" | "gif" | "webp") => format,
            // Sent as it is, it would fail every later request too.
            _ => return Self::Text("(An image in a format that the model cannot read.)".into()),
        };
        Self::Image { format, source: Source { bytes: &image.data } }
    }
}

/// Roles must alternate, so neighbours with the same one are joined. `mark` ends the user's last turn.
pub fn messages<'a>(
    stretch: Stretch<'a>,
    ids: &mut CallIds<'a>,
    compat: &Compat,
    mark: Option<Part<'a>>,
) -> Vec<Turn<'a>> {
    let mut turns: Vec<Turn> = Vec::new();
    for run in runs(stretch.messages) {
        let (role, mut content): (_, Vec<_>) = match &run[0] {
            Message::System(system) => ("user", Vec::from_iter(Part::text(&system.text))),
            Message::User(user) => ("user", parts(&user.content, || "(The message is empty.)".into())),
            Message::Assistant(assistant) => {
                ("assistant", assistant.content.iter().filter_map(|each| block(each, ids, compat)).collect())
            }
            Message::ToolResult(_) => ("user", results(run, ids)),
        };
        match turns.last_mut() {
            _ if content.is_empty() => {}
            Some(last) if last.role == role => last.content.append(&mut content),
            _ => turns.push(Turn { role, content }),
        }
    }
    if stretch.items_before == 0 && turns.first().is_none_or(|first| first.role != "user") {
        turns.insert(0, Turn { role: "user", content: vec![Part::Text("(The conversation begins.)".into())] });
    }
    if let Some(last) = turns.iter_mut().rfind(|turn| turn.role == "user") {
        last.content.extend(mark.filter(|_| stretch.is_last));
    }
    turns
}

/// The API refuses an empty list, so that becomes the text of `or_else`.
fn parts<'a>(content: &'a [Content], or_else: impl FnOnce() -> Cow<'a, str>) -> Vec<Part<'a>> {
    let parts = content.iter().filter_map(|part| match part {
        Content::Text(text) => Part::text(text),
        Content::Image(image) => Some(Part::image(image)),
    });
    Some(Vec::from_iter(parts)).filter(|parts| !parts.is_empty()).unwrap_or_else(|| vec![Part::Text(or_else())])
}

fn block<'a>(block: &'a Block, ids: &mut CallIds<'a>, compat: &Compat) -> Option<Part<'a>> {
    match block {
        Block::Text(text) => Part::text(&text.text),
        Block::Thinking(_) if compat.supports_reasoning_replay == Some(false) => None,
        Block::Thinking(thinking) => reasoning(thinking, compat),
        Block::ToolCall(call) => Some(Part::ToolUse {
            tool_use_id: ids.call(&call.id, FORM),
            // Through another API, a model may have called any name.
            name: FORM.fit(&call.name),
            input: input(&call.arguments),
        }),
    }
}

fn reasoning<'a>(thinking: &'a ThinkingBlock, compat: &Compat) -> Option<Part<'a>> {
    let (text, signature) = (&thinking.text, thinking.signature.as_deref().filter(|signature| !is_blank(signature)));
    let reasoning = match signature.filter(|_| compat.supports_thinking_signature != Some(false)) {
        _ if thinking.redacted => {
            Reasoning::RedactedContent(signature.filter(|data| BASE64_STANDARD.decode(data).is_ok())?)
        }
        None if is_blank(text) || compat.requires_signature() => return Part::text(text),
        signature => Reasoning::ReasoningText { text, signature },
    };
    Some(Part::ReasoningContent(reasoning))
}

/// A call's arguments, less any empty key, which the API refuses.
fn input(arguments: &str) -> Cow<'_, RawValue> {
    fn prune(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(prune),
            Value::Object(fields) => {
                fields.shift_remove("");
                fields.values_mut().for_each(prune);
            }
            _ => {}
        }
    }
    let raw = raw_object(arguments);
    // The search spares nearly every parse.
    if raw.get().contains("\"\"")
        && let Ok(mut value) = serde_json::from_str(raw.get())
    {
        prune(&mut value);
        return Cow::Owned(to_raw_value(&value).expect("a value has a JSON form"));
    }
    Cow::Borrowed(raw)
}

/// Claude takes only text in an error result, and results must come first, so its images follow them all.
fn results<'a>(run: &'a [Message], ids: &mut CallIds<'a>) -> Vec<Part<'a>> {
    let (mut results, mut after) = (Vec::new(), Vec::new());
    for result in run.iter().filter_map(Message::as_result) {
        let tool_use_id = ids.result(&result.call_id);
        if result.is_error && images(&result.content).next().is_some() {
            after.extend(Part::text(format!("Images from the failed call {tool_use_id}:")));
            after.extend(images(&result.content).map(Part::image));
        }
        let content =
            if result.is_error { vec![Part::Text(result.text())] } else { parts(&result.content, || result.text()) };
        results.push(Part::ToolResult(ToolResult { tool_use_id, content, status: result.is_error.then_some("error") }));
    }
    results.append(&mut after);
    results
}
