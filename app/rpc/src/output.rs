//! What a client is sent.
#![expect(missing_docs, reason = "each record's doc covers its fields, or their names say it")]

use std::path::PathBuf;
use std::sync::Arc;

use pinion::runtime::access::EditorLink;
use pinion::types::{BashExecution, Event, Message, Model, ThinkingLevel, ToolOutput};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::answer::SlashCommand;
use crate::{Response, UiRequest};

/// Takes all that a client is sent, in order. The session waits for it, so nothing is lost or piles up.
pub trait Sink: Send + Sync {
    /// Takes a batch of [`Record::Event`]s.
    fn events(&self, events: &[Event]);
    /// Takes any other record.
    fn record(&self, record: Record);
    /// Returns whether any client is there to receive records.
    fn has_clients(&self) -> bool {
        true
    }
    /// Lets a plugin take part in the editor, and returns whether there is one.
    fn open_editor(&self, _link: EditorLink) -> bool {
        false
    }
}

/// One line of `pinion --mode rpc`'s output. Those from `status` to `shell_end` come only from a server.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Record {
    /// The response to a command. Each command gets one.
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
    /// The session's status has changed.
    Status(Arc<Status>),
    /// The session's files were read again.
    Offers(Arc<Offers>),
    /// The conversation is now this, and not what the events so far add up to.
    History { change: HistoryChange, messages: Vec<Arc<Message>> },
    /// A run has ended with more to do. `continue` goes on with it.
    CutShort(CutShort),
    /// Any client's `bash` command begins.
    ShellStart { shell_id: u64, command: String, exclude_from_context: bool },
    /// The end of that command's output so far.
    ShellUpdate { shell_id: u64, output: ToolOutput },
    /// That command has ended. With no `execution`, it did not run.
    ShellEnd { shell_id: u64, execution: Option<BashExecution> },
    #[serde(untagged)]
    Event(Event),
    /// A record from a later pinion.
    #[serde(untagged)]
    #[schemars(skip)]
    Unknown(Value),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum HistoryChange {
    /// The conversation is that of another session.
    Opened,
    /// The session goes on from another entry.
    Moved,
    Compacted,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "reason", rename_all = "lowercase")]
pub enum CutShort {
    /// The user aborted the run.
    Aborted,
    /// The run's last request failed.
    Failed,
    /// The run reached its limit of turns or cost.
    Limit { explanation: String },
}

/// Who is at the other end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    /// A program that may have been written for pi. It is sent none of the records that only a screen needs.
    Program,
    /// The terminal interface, with the session to itself.
    Terminal,
    /// Any number of terminals and programs, which come and go.
    Attached,
}

/// The other machine that a session's tools run on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RemoteStatus {
    pub name: String,
    /// The folder that the agent works in there.
    pub workspace: String,
    pub is_connected: bool,
}

/// A session's current status.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub session_id: String,
    /// Where the session is, or will be once the user has spoken.
    pub location: String,
    pub is_saved: bool,
    pub parent_session: Option<String>,
    pub name: Option<String>,
    pub workspace: String,
    pub git_branch: Option<String>,
    /// The machine that the tools run on, if it is another. `workspace` is then the folder that stands for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remote: Option<RemoteStatus>,
    pub model: Arc<Model>,
    pub thinking_level: ThinkingLevel,
    /// A run, a compaction or a move holds the agent.
    pub is_busy: bool,
    /// A run is going on, or plugins are still hearing of its end.
    pub is_running: bool,
    /// `continue` has something to do.
    pub can_continue: bool,
    pub context_tokens: u64,
    /// How far the summary that is being written has got.
    pub summary_tokens: u64,
    /// The cost of all branches, in US dollars.
    pub cost: f64,
    pub sandbox: String,
    pub running_jobs: usize,
    /// How many commands `move_to_background` would move.
    #[serde(default)]
    pub foreground_commands: usize,
    /// The start of each message that a user has queued.
    pub steering: Vec<String>,
    pub follow_up: Vec<String>,
    /// The extensions that are still loading. A prompt waits for them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub loading: Vec<String>,
}

/// What a session has loaded.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Offers {
    pub commands: Vec<SlashCommand>,
    pub builtin_plugins: Vec<String>,
    pub added_plugins: Vec<String>,
    pub instruction_files: Vec<PathBuf>,
}

impl Offers {
    pub fn has_plugin(&self, name: &str) -> bool {
        self.builtin_plugins.iter().chain(&self.added_plugins).any(|loaded| loaded == name)
    }
}
