//! The conversation, as `contents`.

use std::borrow::Cow;

use pinion_sdk::messages::{Block, Message};
use pinion_sdk::provider::gemini::NO_SIGNATURE;
use pinion_sdk::provider::{CallIds, IdForm, images, is_blank, raw_object, runs};
use pinion_sdk::{Content, Image};
use serde::Serialize;
use serde_json::value::RawValue;

use crate::compat::Compat;
use crate::thinking::valid;

const ID_FORM: IdForm = IdForm::Plain(64);

#[derive(Serialize)]
pub struct Turn<'a> {
    role: &'static str,
    parts: Vec<Part<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Part<'a> {
    #[serde(flatten)]
    kind: Kind<'a>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    thought: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    thought_signature: Option<&'a str>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Kind<'a> {
    Text(#[serde(serialize_with = "pinion_sdk::provider::long_text")] Cow<'a, str>),
    InlineData {
        mime_type: &'a str,
        data: &'a str,
    },
    FunctionCall {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<Cow<'a, str>>,
        name: &'a str,
        args: &'a RawValue,
    },
    FunctionResponse {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<Cow<'a, str>>,
        name: &'a str,
        response: Outcome<'a>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        parts: Vec<Part<'a>>,
    },
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Outcome<'a> {
    Output(#[serde(serialize_with = "pinion_sdk::provider::long_text")] Cow<'a, str>),
    Error(#[serde(serialize_with = "pinion_sdk::provider::long_text")] Cow<'a, str>),
}

impl<'a> Part<'a> {
    fn new(kind: Kind<'a>) -> Self {
        Self { kind, thought: false, thought_signature: None }
    }

    /// The API refuses empty text, unless it carries a signature.
    fn text(text: impl Into<Cow<'a, str>>, thought_signature: Option<&'a str>) -> Option<Self> {
        let text = Some(text.into()).filter(|text| !is_blank(text) || thought_signature.is_some())?;
        Some(Self { thought_signature, ..Self::new(Kind::Text(text)) })
    }

    fn image(image: &'a Image) -> Self {
        Self::new(Kind::InlineData { mime_type: &image.mime_type, data: &image.data })
    }
}

pub fn instruction(text: &str) -> Turn<'_> {
    Turn { role: "user", parts: Vec::from_iter(Part::text(text, None)) }
}

pub fn contents<'a>(history: &'a [Message], ids: &mut CallIds<'a>, compat: &Compat) -> Vec<Turn<'a>> {
    let mut turns: Vec<Turn> = Vec::new();
    let mut add = |role, mut parts: Vec<Part<'a>>| match turns.last_mut() {
        _ if parts.is_empty() => {}
        // A turn with calls must follow a user's turn.
        Some(last) if role == "model" && last.role == role => last.parts.append(&mut parts),
        _ => turns.push(Turn { role, parts }),
    };
    let mut ids = compat.requires_tool_call_ids.then_some(ids);
    for run in runs(history) {
        match &run[0] {
            Message::System(system) => add("user", instruction(&system.text).parts),
            Message::User(user) => add("user", user.content.iter().filter_map(part).collect()),
            Message::Assistant(assistant) => add("model", reply(&assistant.content, &mut ids, compat)),
            Message::ToolResult(_) => results(run, &mut ids, compat).into_iter().for_each(|parts| add("user", parts)),
        }
    }
    turns
}

fn part(content: &Content) -> Option<Part<'_>> {
    match content {
        Content::Text(text) => Part::text(text, None),
        Content::Image(image) => Some(Part::image(image)),
    }
}

fn reply<'a>(blocks: &'a [Block], ids: &mut Option<&mut CallIds<'a>>, compat: &Compat) -> Vec<Part<'a>> {
    // Only the first of parallel calls is signed, and Vertex has refused the stand-in on the others.
    let mut stand_in = compat.requires_thought_signatures.then_some(NO_SIGNATURE);
    let parts = blocks.iter().filter_map(|block| match block {
        Block::Text(text) => Part::text(&text.text, valid(&text.signature)),
        Block::Thinking(it) => Part::text(&it.text, valid(&it.signature)).map(|part| Part { thought: true, ..part }),
        Block::ToolCall(call) => {
            let id = ids.as_mut().map(|ids| ids.call(&call.id, ID_FORM));
            let kind = Kind::FunctionCall { id, name: &call.name, args: raw_object(&call.arguments) };
            // A signed first call uses the stand-in up too.
            Some(Part { thought_signature: valid(&call.signature).or(stand_in.take()), ..Part::new(kind) })
        }
    });
    parts.collect()
}

/// The turn that answers calls may hold nothing else, so images that do not fit in a result get the next one.
fn results<'a>(run: &'a [Message], ids: &mut Option<&mut CallIds<'a>>, compat: &Compat) -> [Vec<Part<'a>>; 2] {
    let (mut results, mut after) = (Vec::new(), Vec::new());
    for (index, result) in run.iter().filter_map(Message::as_result).enumerate() {
        let name = &result.tool_name;
        let mut parts: Vec<_> = images(&result.content).map(Part::image).collect();
        if !parts.is_empty() && !compat.supports_multimodal_tool_results {
            after.extend(Part::text(format!("Images from result {} ({name}):", index + 1), None));
            after.append(&mut parts);
        }
        let id = ids.as_mut().map(|ids| ids.result(&result.call_id));
        let response = if result.is_error { Outcome::Error(result.text()) } else { Outcome::Output(result.text()) };
        results.push(Part::new(Kind::FunctionResponse { id, name, response, parts }));
    }
    [results, after]
}
