//! What plugins show and ask.
#![expect(missing_docs, reason = "each method's doc covers its fields")]

use pinion::runtime::SandboxRequest;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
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

/// The first four are dialogs, which wait for an `extension_ui_response`. Those from `close` on come only from a
/// server.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "method", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum UiMethod {
    /// Asks the user to choose one of the options.
    Select { title: String, options: Vec<String> },
    /// With `sandbox`, a yes widens the sandbox or lets a command out of it.
    Confirm {
        title: String,
        message: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        sandbox: Option<SandboxRequest>,
    },
    /// Asks for one line of text.
    Input { title: String, placeholder: String },
    /// Asks for text of any length.
    Editor { title: String, prefill: String },
    /// Shows a message.
    Notify { message: String, notify_type: Tone },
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
        widget_placement: Placement,
    },
    /// Sets the window's title.
    SetTitle { title: String },
    /// Replaces the text of the user's editor.
    #[serde(rename = "set_editor_text")]
    SetEditorText { text: String },
    /// The dialog or the surface with this id is over.
    Close,
    /// A frame that shows a plugin's lines. It takes keys through `send_to_surface`.
    OpenSurface { title: String },
    /// What the surface with this id shows from now on.
    DrawSurface { lines: Vec<String> },
    /// Lines for the transcript, which are not saved.
    AddLines { folded: Option<Vec<String>>, unfolded: Option<Vec<String>> },
    /// In this method and the next two, null brings back the default.
    SetWorkingMessage { text: Option<String> },
    /// Sets the spinner's frames.
    SetSpinner { spinner: Option<Spinner> },
    /// Sets the label of folded thinking.
    SetThinkingLabel { text: Option<String> },
    /// Chooses a theme for this run.
    SetTheme { name: String },
    /// A desktop notification.
    Alert { text: String },
    /// A page for signing in.
    Visit { url: String },
    /// A step that only pinion's own terminal is asked to take. It answers with a `value` if it fails.
    #[schemars(skip)]
    Take { step: Step },
}

impl UiMethod {
    /// Returns whether the method waits for the user.
    pub fn is_question(&self) -> bool {
        use UiMethod::{Confirm, Editor, Input, OpenSurface, Select};
        matches!(self, Select { .. } | Confirm { .. } | Input { .. } | Editor { .. } | OpenSurface { .. })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    Info,
    Warning,
    Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Placement {
    AboveEditor,
    BelowEditor,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spinner {
    pub frames: Vec<String>,
    pub interval_ms: u32,
}

/// What a plugin does in the user's place.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Step {
    Quit,
    /// A command that leaves the session.
    Leave(Box<crate::Command>),
    /// Text, as if it were typed.
    Enter(String),
}
