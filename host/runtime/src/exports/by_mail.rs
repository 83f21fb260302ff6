//! Tells a service of an event. There, the event and the answer are JSON.

use pinion_types::{ToolCall, ToolOutput, UserContent, text_of};
use serde::Deserialize;
use serde_json::{Value, json};

use super::hooks::HookEvent;
use super::output;
use crate::bindings::hooks::exports::pinion::plugin::hooks::{Answer, Input};
use crate::bindings::wit::inbox::Task;
use crate::bindings::wit::types::Image;
use crate::instance::Caller;

#[derive(Deserialize)]
struct InputData {
    text: String,
    #[serde(default)]
    images: Vec<pinion_types::Image>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ResultData {
    content: UserContent,
    details: Option<Value>,
    is_error: bool,
}

/// The outer error is the service's end, and the inner one its own word.
pub(super) async fn ask(caller: &Caller, event: HookEvent<'_>) -> Result<Result<Answer, String>, String> {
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
    let output = caller.ask_service(name.into(), Task::Event(data), Default::default(), Default::default()).await?;
    if output.is_error {
        return Ok(Err(text_of(&output.content)));
    }
    Ok(lift(event, output.details.unwrap_or_default()).map_err(|cause| format!("its answer does not fit: {cause}.")))
}

fn lift(event: HookEvent, answer: Value) -> serde_json::Result<Answer> {
    if let Some(reason) = answer.get("block") {
        return Ok(Answer::Block(String::deserialize(reason)?));
    }
    let Some(data) = answer.get("data") else {
        return serde_json::from_value::<Option<pinion_types::Object>>(answer).map(|_| Answer::Pass);
    };
    Ok(match event {
        HookEvent::Input(..) => {
            let InputData { text, images } = InputData::deserialize(data)?;
            let images = images.into_iter().map(|image| Image { mime_type: image.mime_type, data: image.data });
            Answer::Input(Input { text, images: images.collect() })
        }
        HookEvent::ToolCall(_) => Answer::Arguments(data.to_string()),
        HookEvent::ToolResult(..) => {
            let ResultData { content, details, is_error } = ResultData::deserialize(data)?;
            Answer::Output(output::lower(&ToolOutput { content: content.0, details, is_error }))
        }
        HookEvent::Named(..) => Answer::Data(data.to_string()),
    })
}
