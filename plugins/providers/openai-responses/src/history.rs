//! The conversation, as `input` items.

use std::borrow::Cow;

use pinion_sdk::messages::{AssistantMessage, Block, Message, TextBlock, ToolResultMessage};
use pinion_sdk::provider::{CallIds, DataUrl, Function, IdForm, Model, Request, Stretch, images, is_blank, raw_object};
use pinion_sdk::{Content, ToolDefinition};
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::compat::Compat;

const ID_FORM: IdForm = IdForm::Plain(64);

/// Models otherwise take the latest list of tools for the whole set.
const MORE_TOOLS: &str = "You now have the following tools too, besides the ones that you had.";

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
pub struct Tool<'a> {
    #[serde(flatten)]
    function: Function<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    strict: Option<bool>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Item<'a> {
    AdditionalTools {
        role: &'static str,
        tools: Vec<Tool<'a>>,
    },
    Message {
        role: &'static str,
        id: String,
        status: &'static str,
        content: [Part<'a>; 1],
        #[serde(skip_serializing_if = "Value::is_null")]
        phase: Value,
    },
    FunctionCall {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a str>,
        call_id: Cow<'a, str>,
        name: &'a str,
        arguments: &'a str,
        status: &'static str,
    },
    FunctionCallOutput {
        call_id: Cow<'a, str>,
        output: Body<'a>,
    },
    #[serde(untagged)]
    Input {
        role: &'static str,
        content: Body<'a>,
    },
    #[serde(untagged)]
    Reasoning(&'a RawValue),
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Body<'a> {
    Text(#[serde(serialize_with = "pinion_sdk::provider::long_text")] Cow<'a, str>),
    Parts(Vec<Part<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Part<'a> {
    InputText { text: &'a str },
    InputImage { detail: &'static str, image_url: DataUrl<'a> },
    OutputText { text: &'a str, annotations: [(); 0] },
}

pub fn tools<'a>(definitions: Vec<&'a ToolDefinition>, compat: &Compat) -> Vec<Tool<'a>> {
    // Left unsaid, OpenAI may make a schema strict, and so make its optional arguments required.
    let strict = (compat.supports_strict_mode != Some(false)).then_some(false);
    definitions.into_iter().map(|tool| Tool { function: tool.into(), strict }).collect()
}

pub fn input<'a>(request: &'a Request, compat: &Compat, stretch: Stretch<'a>, ids: &mut CallIds<'a>) -> Vec<Item<'a>> {
    let is_developer = request.model.reasoning && compat.supports_developer_role != Some(false);
    let role = if is_developer || compat.requires_developer_role { "developer" } else { "system" };
    let system = |text: &'a str| (!is_blank(text)).then(|| Item::Input { role, content: Body::Text(text.into()) });
    let mut items = Vec::new();
    if stretch.items_before == 0 {
        let tools = if compat.requires_tools_as_input { tools(request.first_tools(), compat) } else { Vec::new() };
        items.extend((!tools.is_empty()).then_some(Item::AdditionalTools { role: "developer", tools }));
        items.extend(system(&request.system_prompt));
    }
    for message in stretch.messages {
        match message {
            Message::System(message) => {
                items.extend(system(&message.text));
                let tools = tools(request.tools_added_by(message), compat);
                if !tools.is_empty() {
                    items.extend(
                        system(MORE_TOOLS).into_iter().chain([Item::AdditionalTools { role: "developer", tools }]),
                    );
                }
            }
            Message::User(user) => match parts(&user.content) {
                parts if parts.is_empty() => {}
                parts => items.push(Item::Input { role: "user", content: Body::Parts(parts) }),
            },
            Message::Assistant(assistant) => {
                add_reply(&mut items, stretch.items_before, assistant, &request.model, ids)
            }
            Message::ToolResult(result) => items.push(output(result, ids)),
        }
    }
    items
}

fn parts(content: &[Content]) -> Vec<Part<'_>> {
    let parts = content.iter().filter_map(|part| match part {
        Content::Text(text) => (!text.is_empty()).then_some(Part::InputText { text }),
        Content::Image(image) => Some(Part::InputImage { detail: "auto", image_url: DataUrl(image) }),
    });
    parts.collect()
}

fn add_reply<'a>(
    items: &mut Vec<Item<'a>>,
    items_before: usize,
    message: &'a AssistantMessage,
    model: &Model,
    ids: &mut CallIds<'a>,
) {
    // The API knows which reasoning item went with an item's id, and refuses the id without it.
    let mut keeps_ids = model.wrote(message);
    for block in &message.content {
        match block {
            Block::Thinking(thinking) => {
                match thinking.signature.as_deref().and_then(|saved| reasoning(saved, model)) {
                    Some(item) => items.push(Item::Reasoning(item)),
                    None => keeps_ids = false,
                }
            }
            Block::Text(text) if text.text.is_empty() => {}
            Block::Text(text) => items.push(said(text, keeps_ids, items_before + items.len())),
            Block::ToolCall(call) => {
                let (call_id, id) = split_id(&call.id);
                items.push(Item::FunctionCall {
                    id: Some(id).filter(|id| keeps_ids && id.starts_with("fc_") && ID_FORM.accepts(id)),
                    call_id: ids.call(call_id, ID_FORM),
                    name: &call.name,
                    arguments: &call.arguments,
                    status: "completed",
                });
            }
        }
    }
    // It also refuses reasoning that led to nothing, as when the output limit cut a reply short.
    while matches!(items.last(), Some(Item::Reasoning(_))) {
        items.pop();
    }
}

/// A model can reason without being configured to. Then nobody asked for the encrypted form, and the
/// item is only a name for something that the provider did not keep.
fn reasoning<'a>(signature: &'a str, model: &Model) -> Option<&'a RawValue> {
    let has_substance = || {
        let item: Value = serde_json::from_str(signature).unwrap_or_default();
        item["encrypted_content"].is_string() || item["content"][0].is_object()
    };
    Some(raw_object(signature)).filter(|item| item.get() != "{}" && (model.reasoning || has_substance()))
}

fn said(text: &TextBlock, keeps_id: bool, position: usize) -> Item<'_> {
    let signature = text.signature.as_deref().unwrap_or_default();
    let saved: Value = serde_json::from_str(signature).unwrap_or_default();
    // Older sessions hold the bare id.
    let id = Some(saved["id"].as_str().unwrap_or(signature)).filter(|id| keeps_id && ID_FORM.accepts(id));
    Item::Message {
        role: "assistant",
        id: id.map_or_else(|| format!("msg_pinion_{position}"), Into::into),
        status: "completed",
        content: [Part::OutputText { text: &text.text, annotations: [] }],
        phase: saved["phase"].clone(),
    }
}

fn output<'a>(result: &'a ToolResultMessage, ids: &mut CallIds<'a>) -> Item<'a> {
    let output = match images(&result.content).next() {
        Some(_) => Body::Parts(parts(&result.content)),
        None => Body::Text(result.text()),
    };
    Item::FunctionCallOutput { call_id: ids.result(split_id(&result.call_id).0), output }
}

/// A saved id is the call's id and its item's, joined by `|`.
fn split_id(id: &str) -> (&str, &str) {
    id.split_once('|').unwrap_or((id, ""))
}
