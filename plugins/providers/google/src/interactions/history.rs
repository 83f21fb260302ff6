//! The conversation, as the steps of `input`.

use std::borrow::Cow;

use pinion_sdk::Content;
use pinion_sdk::messages::{Block, Message};
use pinion_sdk::provider::gemini::NO_SIGNATURE;
use pinion_sdk::provider::{CallIds, IdForm, images, is_blank, raw_object};
use serde::Serialize;
use serde_json::value::RawValue;

use crate::compat::Compat;
use crate::thinking::valid;

const ID_FORM: IdForm = IdForm::Plain(64);

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Step<'a> {
    UserInput {
        content: Vec<Part<'a>>,
    },
    ModelOutput {
        content: Vec<Part<'a>>,
    },
    Thought {
        signature: &'a str,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        summary: Vec<Part<'a>>,
    },
    FunctionCall {
        id: Cow<'a, str>,
        name: &'a str,
        arguments: &'a RawValue,
    },
    FunctionResult {
        call_id: Cow<'a, str>,
        name: &'a str,
        result: Output<'a>,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        is_error: bool,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Part<'a> {
    Text { text: &'a str },
    Image { mime_type: &'a str, data: &'a str },
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Output<'a> {
    Text(#[serde(serialize_with = "pinion_sdk::provider::long_text")] Cow<'a, str>),
    Parts(Vec<Part<'a>>),
}

pub fn steps<'a>(history: &'a [Message], ids: &mut CallIds<'a>, compat: &Compat) -> Vec<Step<'a>> {
    let mut steps = Vec::new();
    for message in history {
        match message {
            Message::System(system) => steps.push(Step::UserInput { content: text(&system.text) }),
            Message::User(user) => steps.push(Step::UserInput { content: parts(&user.content) }),
            Message::Assistant(assistant) => add_reply(&mut steps, &assistant.content, ids, compat),
            Message::ToolResult(it) => {
                let has_images = images(&it.content).next().is_some();
                let result = if has_images { Output::Parts(parts(&it.content)) } else { Output::Text(it.text()) };
                let call_id = ids.result(&it.call_id);
                steps.push(Step::FunctionResult { call_id, name: &it.tool_name, result, is_error: it.is_error });
            }
        }
    }
    steps.retain(
        |step| !matches!(step, Step::UserInput { content } | Step::ModelOutput { content } if content.is_empty()),
    );
    steps
}

/// Here a signature is on a thought of its own, which must come before the reply's calls.
fn add_reply<'a>(steps: &mut Vec<Step<'a>>, blocks: &'a [Block], ids: &mut CallIds<'a>, compat: &Compat) {
    let mut stand_in = compat.requires_thought_signatures.then_some(NO_SIGNATURE);
    for block in blocks {
        match block {
            Block::Text(it) => steps.push(Step::ModelOutput { content: text(&it.text) }),
            Block::Thinking(it) => {
                let Some(signature) = valid(&it.signature) else { continue };
                stand_in = None;
                steps.push(Step::Thought { signature, summary: text(&it.text) });
            }
            Block::ToolCall(call) => {
                steps.extend(stand_in.take().map(|signature| Step::Thought { signature, summary: Vec::new() }));
                let id = ids.call(&call.id, ID_FORM);
                steps.push(Step::FunctionCall { id, name: &call.name, arguments: raw_object(&call.arguments) });
            }
        }
    }
}

fn text(text: &str) -> Vec<Part<'_>> {
    if is_blank(text) { Vec::new() } else { vec![Part::Text { text }] }
}

fn parts(content: &[Content]) -> Vec<Part<'_>> {
    let parts = content.iter().flat_map(|part| match part {
        Content::Text(words) => text(words),
        Content::Image(image) => vec![Part::Image { mime_type: &image.mime_type, data: &image.data }],
    });
    parts.collect()
}
