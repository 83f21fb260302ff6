//! The session and the user, as the imports need them. Grants are checked before any of this is called.

use std::path::PathBuf;
use std::sync::Arc;

use futures::future::BoxFuture;
use pinion_agent::{ModelAccess, Tool, async_trait};
use pinion_sandbox::{Approver, Lifetime, SandboxRequest};
use pinion_types::{CustomMessage, Model, ThinkingLevel, ToolCall, ToolDefinition, ToolOutput, Usage, UserMessage};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::{mpsc, watch};

pub use crate::bindings::additions::crew::{Member, State as MemberState};
pub use crate::bindings::wit::http::Request as HttpRequest;
pub use crate::bindings::wit::model::{AgentProfile, Ending};
pub use crate::bindings::wit::session::{Delivery, Info as SessionInfo, Step};
pub use crate::bindings::wit::types::LinesView;
pub use crate::bindings::wit::ui::{
    Dialog, Display, Form, Key, Notice as UiNotice, Size, Spinner, Status, SurfaceEvent, Tone, Widget,
};
pub use crate::manifest::HOST_NAME;
use crate::{AuthScheme, Endpoint, Group, Plugin, SeenFiles, ToolEntry};

/// The types of `wit/1.1.0/editor.wit`.
pub mod editor {
    pub use crate::bindings::additions::editor::{Answer, Change, Draft, Event, Suggestion, Verdict};
}

/// A move in the session's tree.
pub struct Move {
    /// The id of the entry to go on from.
    pub entry: String,
    /// What matters most for a summary of the branch that is left, if there is to be one.
    pub summary: Option<String>,
}

/// Why a front end takes no [`Step`].
pub const NEEDS_TERMINAL: &str = "The program running this session does not support that action.";

/// An error is a sentence for the plugin's author or its user.
pub type Outcome<T> = Result<T, String>;

/// One lane of a session. The methods are those of `wit/session.wit`, `wit/tools.wit` and `wit/model.wit`.
#[async_trait]
#[expect(missing_docs, reason = "the contract documents them")]
pub trait SessionAccess: Send + Sync {
    fn describe(&self) -> SessionInfo;
    /// Returns the branch's entries, or the data of those with `custom_type`. It fails past `max_bytes`.
    fn entries(&self, custom_type: Option<&str>, most: usize, max_bytes: usize) -> Outcome<Vec<String>>;
    fn all_entries(&self, max_bytes: usize) -> Outcome<Vec<String>>;
    fn system_prompt(&self) -> String;
    fn commands(&self) -> Vec<Value>;
    fn append(&self, custom_type: String, data: Value) -> Outcome<()>;
    fn set_name(&self, name: &str) -> Outcome<()>;
    fn set_label(&self, entry: &str, label: Option<&str>) -> Outcome<()>;
    fn send(&self, message: UserMessage, delivery: Delivery) -> Outcome<()>;
    fn post(&self, message: CustomMessage, delivery: Option<Delivery>) -> Outcome<()>;
    fn broadcast(&self, from: &Plugin, channel: String, data: Value);
    async fn take(&self, plugin: &str, step: Step) -> Outcome<Value>;
    /// Moves in the tree for a plugin.
    async fn navigate(&self, plugin: &str, to: Move) -> Outcome<()>;
    fn abort(&self);
    fn set_read_only(&self, plugin: &str, is_on: bool);
    fn set_result(&self, text: String);
    fn scratch_value(&self, plugin: &str, key: &str) -> Option<String>;
    fn set_scratch_value(&self, plugin: &str, key: String, value: Option<String>) -> Outcome<()>;
    /// Tells the model something with its next request, and starts no run for that.
    fn notify_model(&self, text: &str);
    /// The files as the model last saw them.
    fn seen_files(&self) -> Arc<SeenFiles>;

    fn tools(&self) -> Vec<ListedTool>;
    /// Lists the built-in tools, each with whether it is spare.
    fn built_ins(&self) -> Vec<(ToolEntry, bool)>;
    /// The built-in tool that this plugin has replaced.
    fn original(&self, plugin: &Plugin, tool: &str) -> Option<Arc<dyn Tool>>;
    fn groups(&self) -> Vec<Arc<Group>>;
    fn load_tools(&self, names: Vec<String>) -> Outcome<()>;
    async fn call_tool(&self, call: ToolCall) -> ToolOutput;
    fn add_tool(&self, plugin: &Plugin, definition: ToolDefinition) -> Outcome<()>;
    fn set_hidden(&self, plugin: &Plugin, tool: &str, hidden: bool);

    fn current_model(&self) -> Arc<Model>;
    fn available_models(&self) -> Vec<Model>;
    fn select_model(&self, pattern: &str) -> Outcome<()>;
    /// Lets a plugin ask a model. The cost is booked to the session.
    fn model_access(&self, plugin: &str, pattern: Option<&str>) -> Outcome<Arc<dyn ModelAccess>>;
    fn own_model_access(&self, model: OwnModel) -> Arc<dyn ModelAccess>;
    /// The endpoint for a plugin's own request to a provider, which books the usage that the response reports.
    async fn keyed_endpoint(
        &self,
        plugin: &str,
        provider: &str,
        scheme: &AuthScheme,
        request: &mut HttpRequest,
    ) -> Outcome<Endpoint>;
    fn book(&self, plugin: &str, model: &str, usage: Usage) -> Outcome<()>;
    fn agents(&self) -> Vec<AgentProfile>;
    /// A child that is not in the background is aborted once the receiver is dropped.
    fn start_child(&self, assignment: Assignment) -> Outcome<watch::Receiver<ChildReport>>;
    fn crew(&self) -> Outcome<Arc<dyn Crew>>;
}

/// A lane's child agents. The methods are those of `wit/1.1.0/crew.wit`.
#[async_trait]
#[expect(missing_docs, reason = "the contract documents them")]
pub trait Crew: Send + Sync {
    fn members(&self) -> Vec<Member>;
    fn messages(&self, name: &str, most: usize) -> Outcome<Vec<String>>;
    fn send(&self, name: &str, message: &str) -> Outcome<()>;
    async fn stop(&self, name: &str) -> Outcome<()>;
    async fn wait(&self, name: Option<&str>) -> Outcome<Option<Member>>;
}

/// A child's place in the crew, which `wit/1.1.0/crew.wit` documents.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[expect(missing_docs, reason = "the contract documents them")]
pub struct Membership {
    pub name: Option<String>,
    pub background: bool,
    pub remark: Option<String>,
    pub note: Option<Value>,
}

/// A model that a plugin brings. `wit/1.1.0/inference.wit` documents the fields.
#[expect(missing_docs, reason = "the contract documents them")]
pub struct OwnModel {
    pub model: Model,
    pub key: Option<String>,
    pub headers: Vec<(String, String)>,
    pub thinking: ThinkingLevel,
}

/// A tool that a session's plugins can call.
pub struct ListedTool {
    /// The tool.
    pub tool: Arc<dyn Tool>,
    /// A plugin has taken it from the model.
    pub is_hidden: bool,
    /// The model is not told of it until it is loaded.
    pub is_deferred: bool,
    /// The tool's group and its index there, if a service has registered it.
    pub source: Option<(Arc<Group>, usize)>,
}

/// What a child agent is to do, with what the plugin may give it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Assignment {
    /// The name of the child's session.
    pub name: String,
    /// The child's prompt.
    pub task: String,
    /// Text that is added to the child's system prompt.
    pub instructions: String,
    /// The child's model, as `--model` takes it.
    pub model: Option<String>,
    /// The child's tools, chosen from those of the parent's model.
    pub tools: Vec<String>,
    /// The real path of its workspace, if that is not the parent's.
    pub folder: Option<PathBuf>,
    /// Its place in the crew. With none, it does not go on after a crash.
    pub membership: Option<Membership>,
}

/// How far a child agent has got.
#[derive(Clone, Debug, Default)]
pub struct ChildReport {
    /// Its session's id, once it has begun.
    pub session: Option<String>,
    /// The child's model, as `provider/id`.
    pub model: String,
    /// How many calls it has made.
    pub calls: u32,
    /// The child's last few calls.
    pub last_calls: Vec<ToolCall>,
    /// The last thing that the child said.
    pub text: String,
    /// What the child and its own children have spent.
    pub usage: Usage,
    /// How the child ended. It is `None` while the child works.
    pub ending: Option<Ending>,
}

/// A front end's way to the user. All text comes from the plugin named, and is not to be trusted.
#[async_trait]
pub trait Ui: Send + Sync {
    /// Shows something that needs no answer.
    fn show(&self, plugin: &str, display: Display);

    /// Returns `None` if the user cancels. The future is dropped when the time runs out or the call is aborted.
    async fn ask(&self, plugin: &str, dialog: Dialog) -> Option<String>;

    /// Returns for how long the user allows it, or `None` for a no. The default asks in a dialog of [`HOST_NAME`].
    async fn consent(&self, request: &SandboxRequest) -> Option<Lifetime> {
        let dialog = Dialog {
            title: request.question().into(),
            form: Form::Confirm(request.explanation_of_yes()),
            timeout_ms: None,
        };
        (self.ask(HOST_NAME, dialog).await? == "yes").then(|| request.permission.usual_lifetime())
    }

    /// Whether somebody would see a question now. If not, what the sandbox refuses raises none.
    fn is_attended(&self) -> bool {
        true
    }

    /// Whether this is pinion's own terminal interface.
    fn is_terminal(&self) -> bool {
        false
    }

    /// Its size, if it is.
    fn terminal_size(&self) -> Option<Size> {
        None
    }

    /// Takes a step that leaves the session, or that is the user's input.
    async fn take(&self, _plugin: &str, _step: Step) -> Outcome<()> {
        Err(NEEDS_TERMINAL.into())
    }
    /// Moves in the tree for a plugin, as the user would.
    async fn navigate(&self, _plugin: &str, _to: Move) -> Outcome<()> {
        Err(NEEDS_TERMINAL.into())
    }

    /// Opens a page for signing in, if there is a browser. The user is shown the address either way.
    fn visit(&self, _url: &str) {}

    /// Returns `None` if this front end has no surfaces. The plugin closes one by dropping it.
    fn open_surface(&self, _plugin: &str, _title: &str) -> Option<Arc<dyn Surface>> {
        None
    }

    /// Returns `false` if this front end has no editor that a plugin can take part in.
    fn open_editor(&self, _link: EditorLink) -> bool {
        false
    }
}

/// A front end's side of a plugin's link to the editor. The plugin's rights are checked on the other side.
#[expect(missing_docs, reason = "the contract documents them")]
pub struct EditorLink {
    pub plugin: String,
    pub events: mpsc::UnboundedSender<editor::Event>,
    pub changes: mpsc::Receiver<editor::Change>,
}

/// A frame that takes the user's keys and shows a plugin's lines.
#[async_trait]
pub trait Surface: Send + Sync {
    /// The lines can hold any escape code.
    fn draw(&self, lines: Vec<String>);

    /// No event may be lost if the future is dropped.
    async fn next(&self) -> SurfaceEvent;
}

/// The user of a front end, as the sandbox asks them.
pub struct UiApprover(pub Arc<dyn Ui>);

impl Approver for UiApprover {
    fn approve<'a>(&'a self, request: &'a SandboxRequest) -> BoxFuture<'a, Option<Lifetime>> {
        self.0.consent(request)
    }

    fn is_present(&self) -> bool {
        self.0.is_attended()
    }
}
