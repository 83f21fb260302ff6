//! What a client is sent.
#![expect(missing_docs, reason = "each record's doc covers its fields")]

use pinion::runtime::SandboxRequest;
use pinion::types::Event;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::answer::Answer;

/// Takes all that a client is sent, in order. The session waits for it, so nothing is lost or piles up.
pub trait Sink: Send + Sync {
    /// Takes a batch of [`Record::Event`]s.
    fn events(&self, events: &[Event]);
    /// Takes any other record.
    fn record(&self, record: Record);
}

/// One line of `pinion --mode rpc`'s output.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Record {
    /// Each command gets one.
    Response(Response),
    /// A dialog, or something to show.
    ExtensionUiRequest(UiRequest),
    /// More output of the `bash` command with this id.
    BashExecutionUpdate {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<Value>,
        delta: String,
    },
    /// A run that was accepted could not go on, or could not be saved.
    Error { error: String },
    #[serde(untagged)]
    Event(Event),
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Response {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<Value>,
    pub success: bool,
    #[serde(flatten)]
    result: Verdict,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(untagged)]
enum Verdict {
    Done(Box<Answer>),
    /// The `command` is `parse` for a line that is none.
    Failed {
        command: String,
        error: String,
    },
}

impl Record {
    pub(crate) fn success(id: Option<Value>, answer: Answer) -> Self {
        Self::Response(Response { id, success: true, result: Verdict::Done(answer.into()) })
    }

    pub(crate) fn failure(id: Option<Value>, command: &str, error: String) -> Self {
        Self::Response(Response { id, success: false, result: Verdict::Failed { command: command.into(), error } })
    }
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct UiRequest {
    pub id: String,
    /// Who asks. It is `pinion` for a request to widen the sandbox, and absent for pinion's own notices.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plugin: Option<String>,
    #[serde(flatten)]
    pub method: UiMethod,
    /// A dialog ends by itself after this many milliseconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<u64>,
}

/// The first four are dialogs, which wait for an `extension_ui_response`.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(tag = "method", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum UiMethod {
    Select {
        title: String,
        options: Vec<String>,
    },
    /// With `sandbox`, a yes widens the sandbox or lets a command out of it.
    Confirm {
        title: String,
        message: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        sandbox: Option<SandboxRequest>,
    },
    Input {
        title: String,
        placeholder: String,
    },
    Editor {
        title: String,
        prefill: String,
    },
    Notify {
        message: String,
        #[schemars(extend("enum" = ["info", "warning", "error"]))]
        notify_type: &'static str,
    },
    /// With no text, it clears the status.
    SetStatus {
        status_key: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        status_text: Option<String>,
    },
    /// With no lines, it clears the widget.
    SetWidget {
        widget_key: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        widget_lines: Option<Vec<String>>,
        #[schemars(extend("enum" = ["aboveEditor", "belowEditor"]))]
        widget_placement: &'static str,
    },
    SetTitle {
        title: String,
    },
    #[serde(rename = "set_editor_text")]
    SetEditorText {
        text: String,
    },
}
