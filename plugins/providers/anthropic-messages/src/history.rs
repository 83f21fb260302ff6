//! The conversation, as `messages`.

use std::borrow::Cow;

use pinion_sdk::messages::{Block, Message, ToolResultMessage};
use pinion_sdk::provider::{CacheControl, CallIds, IdForm, Request, Stretch, images, is_blank, raw_object, runs};
use pinion_sdk::{Content, Image};
use serde::Serialize;
use serde_json::value::RawValue;

use crate::compat::Compat;
use crate::tools::{self, Tool};

const ID_FORM: IdForm = IdForm::Plain(64);

/// `content` is always a list, so a message keeps its bytes when the cache mark moves on.
#[derive(Serialize)]
pub struct Turn<'a> {
    role: &'static str,
    content: Vec<Part<'a>>,
}

#[derive(Serialize)]
pub struct Part<'a> {
    #[serde(flatten)]
    kind: Kind<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<CacheControl>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Kind<'a> {
    Text { text: Cow<'a, str> },
    Image { source: Source<'a> },
    Thinking { thinking: &'a str, signature: &'a str },
    RedactedThinking { data: &'a str },
    ToolUse { id: Cow<'a, str>, name: &'a str, input: &'a RawValue },
    ToolResult { tool_use_id: Cow<'a, str>, content: Output<'a>, is_error: bool },
    ToolAddition { tool: AddedTool<'a> },
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "tool_definition")]
struct AddedTool<'a> {
    definition: Tool<'a>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "base64")]
struct Source<'a> {
    media_type: &'a str,
    data: &'a str,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Output<'a> {
    Text(#[serde(serialize_with = "pinion_sdk::provider::long_text")] Cow<'a, str>),
    Parts(Vec<Part<'a>>),
}

impl<'a> Part<'a> {
    fn new(kind: Kind<'a>) -> Self {
        Self { kind, cache_control: None }
    }

    /// The API refuses blank text.
    fn text(text: impl Into<Cow<'a, str>>) -> Option<Self> {
        Some(text.into()).filter(|text| !is_blank(text)).map(|text| Self::new(Kind::Text { text }))
    }

    fn image(image: &'a Image) -> Self {
        Self::new(Kind::Image { source: Source { media_type: &image.mime_type, data: &image.data } })
    }

    pub fn marked_text(text: &'a str, cache_control: Option<CacheControl>) -> Self {
        Self { kind: Kind::Text { text: text.into() }, cache_control }
    }
}

pub fn messages<'a>(
    request: &'a Request,
    compat: &Compat,
    stretch: Stretch<'a>,
    ids: &mut CallIds<'a>,
) -> Vec<Turn<'a>> {
    let mut turns = Vec::new();
    // A system message may come only at the end or just before a reply.
    let mut held = Vec::new();
    for run in runs(stretch.messages) {
        let (role, content): (_, Vec<_>) = match &run[0] {
            Message::System(system) => {
                let added = request.tools_added_by(system).into_iter().map(|definition| {
                    Part::new(Kind::ToolAddition { tool: AddedTool { definition: tools::tool(definition, compat) } })
                });
                let content = Vec::from_iter(Part::text(&system.text).into_iter().chain(added));
                held.extend((!content.is_empty()).then_some(Turn { role: "system", content }));
                continue;
            }
            Message::User(user) => ("user", parts(&user.content)),
            Message::Assistant(assistant) => {
                ("assistant", assistant.content.iter().filter_map(|each| block(each, ids, compat)).collect())
            }
            Message::ToolResult(_) => ("user", results(run, ids)),
        };
        if content.is_empty() {
            continue;
        }
        if role == "assistant" {
            turns.append(&mut held);
        }
        turns.push(Turn { role, content });
    }
    turns.append(&mut held);
    let mut sent = turns.iter_mut().filter(|turn| turn.role != "assistant").flat_map(|turn| &mut turn.content);
    if let Some(part) = sent.rfind(|part| !matches!(part.kind, Kind::ToolAddition { .. })) {
        part.cache_control = request.cache_mark().filter(|_| stretch.is_last);
    }
    turns
}

fn parts(content: &[Content]) -> Vec<Part<'_>> {
    let parts = content.iter().filter_map(|part| match part {
        Content::Text(text) => Part::text(text),
        Content::Image(image) => Some(Part::image(image)),
    });
    parts.collect()
}

fn block<'a>(block: &'a Block, ids: &mut CallIds<'a>, compat: &Compat) -> Option<Part<'a>> {
    let kind = match block {
        Block::Text(text) => return Part::text(&text.text),
        Block::Thinking(thinking) => match thinking.signature.as_deref().filter(|signature| !is_blank(signature)) {
            data if thinking.redacted => Kind::RedactedThinking { data: data? },
            Some(signature) => Kind::Thinking { thinking: &thinking.text, signature },
            None if compat.allow_empty_signature && !is_blank(&thinking.text) => {
                Kind::Thinking { thinking: &thinking.text, signature: "" }
            }
            None => return Part::text(&thinking.text),
        },
        Block::ToolCall(call) => {
            Kind::ToolUse { id: ids.call(&call.id, ID_FORM), name: &call.name, input: raw_object(&call.arguments) }
        }
    };
    Some(Part::new(kind))
}

/// An error result may hold only text, and results must come first, so its images follow them all.
fn results<'a>(run: &'a [Message], ids: &mut CallIds<'a>) -> Vec<Part<'a>> {
    let (mut results, mut after) = (Vec::new(), Vec::new());
    for result in run.iter().filter_map(Message::as_result) {
        let tool_use_id = ids.result(&result.call_id);
        let has_images = images(&result.content).next().is_some();
        if has_images && result.is_error {
            after.extend(Part::text(format!("Images from the failed call {tool_use_id}:")));
            after.extend(images(&result.content).map(Part::image));
        }
        let content = output(result, has_images);
        results.push(Part::new(Kind::ToolResult { tool_use_id, content, is_error: result.is_error }));
    }
    results.append(&mut after);
    results
}

fn output(result: &ToolResultMessage, has_images: bool) -> Output<'_> {
    if has_images && !result.is_error { Output::Parts(parts(&result.content)) } else { Output::Text(result.text()) }
}
