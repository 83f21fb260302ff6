//! Tells a plugin of an event, and holds its answer to its grants.

use std::sync::Arc;

use pinion_types::{Content, Image, ToolCall, ToolOutput, UserContent, text_of};
use serde::Deserialize;
use serde_json::{Value, json};

use super::output;
use crate::bindings::hooks::HooksPluginPre;
use crate::bindings::hooks::exports::pinion::plugin::hooks as wit;
use crate::bindings::wit::inbox::Task;
use crate::bindings::wit::types;
use crate::instance::Caller;
use crate::service::Request;
use crate::{Environment, Plugin, Right};

const MAX_ANSWER_BYTES: usize = 128 << 20;

/// Something that happens. `wit/hooks.wit` describes the kinds.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "the contract documents them")]
pub enum HookEvent<'a> {
    Input(&'a str, &'a [Image]),
    ToolCall(&'a ToolCall),
    ToolResult(&'a ToolCall, &'a ToolOutput),
    Named(&'a str, &'a Value),
}

/// An answer that fits its event, and that the plugin has the right to give.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the contract documents them")]
pub enum HookAnswer {
    Pass,
    Block(String),
    Input(String, Vec<Image>),
    Output(ToolOutput),
    /// A call's arguments, or the answer to a named event.
    Data(Value),
}

impl Plugin {
    /// Whether the plugin is to get the event with this name, for any tool.
    pub fn subscribes_to(&self, event: &str) -> bool {
        self.manifest().hooks.iter().any(|listed| listed.split(':').next() == Some(event)) && self.may(Right::Hooks, "")
    }

    /// An error is a sentence that names the plugin.
    pub async fn handle(
        self: &Arc<Self>,
        environment: &Arc<Environment>,
        event: HookEvent<'_>,
    ) -> Result<HookAnswer, String> {
        // A run's check can take any time, and the user can stop it.
        let is_hook = !matches!(event, HookEvent::Named("before_stop", _));
        let (caller, name) = (Caller { is_hook, ..Caller::new(self, environment) }, &self.manifest().name);
        let answer = if self.manifest().service {
            ask_service(&caller, event).await
        } else {
            let lowered = lower(event);
            call_export!(caller, HooksPluginPre.pinion_plugin_hooks.call_handle(lowered)).await
        };
        let answer = answer?.map_err(|reason| format!("The plugin {name} failed: {}", output::reason(reason)))?;
        if let Some((right, action)) = right_needed(event, &answer) {
            caller.require(right, "", action).map_err(|refusal| refusal.message)?;
        }
        lift(event, answer).map_err(|what| format!("The plugin {name} returned {what}."))
    }
}

fn right_needed(event: HookEvent, answer: &wit::Answer) -> Option<(Right, &'static str)> {
    match (event, answer) {
        (_, wit::Answer::Pass) => None,
        // The user chose this plugin's model, and routing is all that it does.
        (HookEvent::Named("route", _), _) => None,
        (HookEvent::ToolCall(_) | HookEvent::Input(..) | HookEvent::Named(..), wit::Answer::Block(_)) => None,
        (HookEvent::ToolCall(_), _) => Some((Right::Rewrite, "rewrite a call")),
        // A request's body names the model, and can turn on tools at the provider that reach the network.
        (HookEvent::Named("before_provider_request", _), _) => Some((Right::Rewrite, "rewrite a request")),
        _ => Some((Right::Context, "change what the model sees")),
    }
}

fn lower(event: HookEvent) -> wit::Event {
    let lower_call = |ToolCall { id, name, arguments, parent, .. }: &ToolCall| wit::Call {
        id: id.clone(),
        name: name.clone(),
        arguments: arguments.to_string(),
        parent: parent.as_deref().map(Into::into),
    };
    match event {
        HookEvent::Input(text, images) => {
            let images = images.iter().cloned().map(|Image { mime_type, data }| types::Image { mime_type, data });
            wit::Event::Input(wit::Input { text: text.into(), images: images.collect() })
        }
        HookEvent::ToolCall(call) => wit::Event::ToolCall(lower_call(call)),
        HookEvent::ToolResult(call, result) => {
            wit::Event::ToolResult(wit::Outcome { call: lower_call(call), output: output::lower(result) })
        }
        HookEvent::Named(name, data) => wit::Event::Named(wit::Named { name: name.into(), data: data.to_string() }),
    }
}

fn lift(event: HookEvent, answer: wit::Answer) -> Result<HookAnswer, String> {
    Ok(match (event, answer) {
        (_, wit::Answer::Pass) => HookAnswer::Pass,
        (_, wit::Answer::Block(reason)) => HookAnswer::Block(output::reason(reason)),
        (HookEvent::Input(..), wit::Answer::Input(wit::Input { text, images })) => {
            let images = output::checked_content(images.into_iter().map(types::Content::Image).collect(), text.len())?;
            let image = |piece| if let Content::Image(image) = piece { Some(image) } else { None };
            HookAnswer::Input(text, images.into_iter().filter_map(image).collect())
        }
        (HookEvent::ToolResult(..), wit::Answer::Output(result)) => HookAnswer::Output(output::checked(result)),
        (HookEvent::ToolCall(_), wit::Answer::Arguments(json)) | (HookEvent::Named(..), wit::Answer::Data(json)) => {
            if json.len() > MAX_ANSWER_BYTES {
                return Err(format!("more than {} MiB", MAX_ANSWER_BYTES >> 20));
            }
            let data = pinion_types::parse_limited(json.as_bytes());
            HookAnswer::Data(data.map_err(|cause| format!("text that is not JSON: {cause}"))?)
        }
        _ => return Err("the wrong kind of result for the event".into()),
    })
}

#[derive(Deserialize)]
struct InputData {
    text: String,
    #[serde(default)]
    images: Vec<Image>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ResultData {
    content: UserContent,
    details: Option<Value>,
    is_error: bool,
}

/// Tells a service of the event, as JSON. The outer error is the service's end, and the inner one its own word.
async fn ask_service(caller: &Caller, event: HookEvent<'_>) -> Result<Result<wit::Answer, String>, String> {
    let of_call = |ToolCall { id, name, arguments, parent, .. }: &ToolCall| json!({"toolCallId": id, "toolName": name, "input": arguments, "parentToolCallId": parent.as_deref()});
    let (name, data) = match event {
        HookEvent::Input(text, images) => ("input", json!({"text": text, "images": images}).to_string()),
        HookEvent::ToolCall(call) => ("tool_call", of_call(call).to_string()),
        HookEvent::ToolResult(call, ToolOutput { content, details, is_error }) => {
            let mut data = of_call(call);
            (data["content"], data["details"], data["isError"]) = (json!(content), json!(details), json!(is_error));
            ("tool_result", data.to_string())
        }
        HookEvent::Named(name, data) => (name, data.to_string()),
    };
    let output = caller.ask_service(Request::new(name, Task::Event(data))).await?;
    if output.is_error {
        return Ok(Err(text_of(&output.content)));
    }
    let answer = parse_answer(event, output.details.unwrap_or_default());
    Ok(answer.map_err(|cause| format!("its result is invalid: {cause}.")))
}

fn parse_answer(event: HookEvent, answer: Value) -> serde_json::Result<wit::Answer> {
    if let Some(reason) = answer.get("block") {
        return Ok(wit::Answer::Block(String::deserialize(reason)?));
    }
    let Some(data) = answer.get("data") else {
        return serde_json::from_value::<Option<pinion_types::Object>>(answer).map(|_| wit::Answer::Pass);
    };
    Ok(match event {
        HookEvent::Input(..) => {
            let InputData { text, images } = InputData::deserialize(data)?;
            let images = images.into_iter().map(|image| types::Image { mime_type: image.mime_type, data: image.data });
            wit::Answer::Input(wit::Input { text, images: images.collect() })
        }
        HookEvent::ToolCall(_) => wit::Answer::Arguments(data.to_string()),
        HookEvent::ToolResult(..) => {
            let ResultData { content, details, is_error } = ResultData::deserialize(data)?;
            wit::Answer::Output(output::lower(&ToolOutput { content: content.0, details, is_error }))
        }
        HookEvent::Named(..) => wit::Answer::Data(data.to_string()),
    })
}
