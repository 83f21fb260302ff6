//! The session and the user, as the imports need them. Grants are checked before any of this is called.

use std::sync::Arc;

use pinion_agent::{ModelAccess, async_trait};
use pinion_types::{Model, ToolCall, ToolDefinition, ToolOutput, UserMessage};
use serde_json::Value;

pub use crate::bindings::wit::session::{Delivery, Info as SessionInfo};
pub use crate::bindings::wit::ui::{
    Dialog, Display, Form, Key, Notice as UiNotice, Size, Status, SurfaceEvent, Tone, Widget,
};
use crate::{Plugin, PluginTool};

/// Stands for the plugin in a dialog that is pinion's own. No plugin can have this name.
pub const HOST_NAME: &str = "pinion";

/// An error is a sentence for the plugin's author or its user.
pub type Outcome<T> = Result<T, String>;

/// One lane of a session. The methods are those of `wit/session.wit`, `wit/tools.wit` and `wit/model.wit`.
#[async_trait]
#[expect(missing_docs, reason = "the contract documents them")]
pub trait SessionAccess: Send + Sync {
    fn describe(&self) -> SessionInfo;
    /// With a `custom_type`, the data of only those entries. It fails past `max_bytes`.
    fn entries(&self, custom_type: Option<&str>, most: usize, max_bytes: usize) -> Outcome<Vec<String>>;
    fn append(&self, custom_type: String, data: Value) -> Outcome<()>;
    fn set_name(&self, name: &str) -> Outcome<()>;
    fn set_label(&self, entry: &str, label: Option<&str>) -> Outcome<()>;
    fn send(&self, message: UserMessage, delivery: Delivery) -> Outcome<()>;
    fn abort(&self);
    /// Tells the model something with its next request, and starts no run for that.
    fn tell(&self, text: &str);

    /// Each with whether it is hidden.
    fn tools(&self) -> Vec<(Arc<PluginTool>, bool)>;
    async fn call_tool(&self, call: ToolCall) -> ToolOutput;
    fn add_tool(&self, plugin: &Plugin, definition: ToolDefinition) -> Outcome<()>;
    fn set_hidden(&self, plugin: &Plugin, tool: &str, hidden: bool);

    fn current_model(&self) -> Arc<Model>;
    fn available_models(&self) -> Vec<Model>;
    fn select_model(&self, pattern: &str) -> Outcome<()>;
    /// What it spends is booked to the session.
    fn model_access(&self, pattern: Option<&str>) -> Outcome<Arc<dyn ModelAccess>>;
}

/// A front end's way to the user. All text comes from the plugin named, and is not to be trusted.
#[async_trait]
pub trait Ui: Send + Sync {
    /// Shows something that needs no answer.
    fn show(&self, plugin: &str, display: Display);

    /// `None` if the user cancels. The future is dropped when the time runs out or the call is aborted.
    async fn ask(&self, plugin: &str, dialog: Dialog) -> Option<String>;

    /// `None` if this front end has no such thing. The plugin closes it by dropping it.
    fn open_surface(&self, _plugin: &str, _title: &str) -> Option<Arc<dyn Surface>> {
        None
    }
}

/// A frame that takes the user's keys and shows a plugin's lines.
#[async_trait]
pub trait Surface: Send + Sync {
    /// The lines can hold any escape code.
    fn draw(&self, lines: Vec<String>);

    /// No event may be lost if the future is dropped.
    async fn next(&self) -> SurfaceEvent;
}
