//! What each command gives back.
#![expect(missing_docs, reason = "the names are those of the commands and their fields")]

use std::path::PathBuf;
use std::sync::Arc;

use pinion::agent::QueueMode;
use pinion::agent::compaction::ContextPart;
use pinion::packages::Listed;
use pinion::runtime::{Capabilities, SandboxRequest};
use pinion::sandbox::Grant;
use pinion::tree::Body;
use pinion::types::{Compacted, Message, Model, Object, ThinkingLevel};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::SavedSession;

/// A command's name, with its data if it has any.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "command", content = "data", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Answer {
    Prompt {
        disposition: Disposition,
    },
    Steer {
        disposition: Disposition,
    },
    FollowUp {
        disposition: Disposition,
    },
    Abort,
    Interrupt,
    Continue,
    ClearQueue {
        steering: Vec<String>,
        follow_up: Vec<String>,
    },
    NewSession(Switched),
    SwitchSession(Switched),
    Fork(Switched),
    Clone(Switched),
    ImportSession(Switched),
    Navigate {
        /// The text of the entry, if it is a prompt.
        text: Option<String>,
    },
    SetLabel,
    Refresh,
    GetState(State),
    GetContext {
        /// The parts of the context, each with an estimate of its tokens.
        parts: Vec<(ContextPart, u64)>,
    },
    GetOutline(Outline),
    GetEntry {
        #[schemars(with = "Object")]
        entry: Value,
    },
    /// A folder's path ends in a slash.
    GetPaths {
        paths: Vec<String>,
    },
    CompletePath {
        paths: Vec<String>,
    },
    SaveTempFile {
        path: PathBuf,
    },
    ListSavedSessions {
        sessions: Vec<SavedSession>,
        /// A sentence for each session that cannot be read.
        problems: Vec<String>,
        /// The `skip` of the next page, if there may be one.
        next: Option<usize>,
    },
    RenameSession,
    DeleteSession,
    SetTrust {
        workspace: PathBuf,
        /// `--approve` or `--no-approve` holds for this run, whatever was saved.
        is_overridden: bool,
    },
    GetMessages {
        messages: Vec<Arc<Message>>,
    },
    GetCompactedMessages {
        messages: Vec<Arc<Message>>,
        /// The id of the compaction before this one.
        earlier: Option<String>,
    },
    GetSessionStats(Stats),
    GetForkMessages {
        messages: Vec<ForkMessage>,
    },
    GetEntries {
        #[schemars(with = "Vec<Object>")]
        entries: Vec<Value>,
        leaf_id: Option<String>,
    },
    GetTree {
        #[schemars(with = "Vec<TreeNode>")]
        tree: JsonText,
        leaf_id: Option<String>,
    },
    GetLastAssistantText {
        text: Option<String>,
    },
    GetCommands {
        commands: Vec<SlashCommand>,
    },
    GetTools {
        tools: Vec<ToolInfo>,
    },
    SetTool,
    SetSessionName,
    ClearSessionName,
    ExportHtml {
        path: PathBuf,
    },
    SetModel(Arc<Model>),
    SelectModel(Arc<Model>),
    GetScopedModels {
        /// The models, each with the level that its pattern names.
        models: Vec<(Model, Option<ThinkingLevel>)>,
    },
    /// Null if there is no other model.
    CycleModel(Option<CycledModel>),
    GetAvailableModels {
        models: Vec<Model>,
    },
    SetThinkingLevel,
    /// Null if the model does not think.
    CycleThinkingLevel(Option<CycledLevel>),
    GetAvailableThinkingLevels {
        levels: Vec<ThinkingLevel>,
    },
    SetSteeringMode,
    SetFollowUpMode,
    Compact(Compacted),
    SetAutoCompaction,
    SetAutoRetry,
    AbortRetry,
    Bash(Ran),
    FeedBash {
        /// If this is false, the client stops the command, or does not start it.
        is_wanted: bool,
    },
    MoveToBackground {
        moved: usize,
    },
    GetJobs {
        jobs: Vec<JobInfo>,
    },
    GetJobOutput {
        output: String,
    },
    StopJob,
    AbortBash,
    GetRewindPoints {
        points: Vec<RewindPoint>,
    },
    GetChanges {
        files: Vec<ChangedFile>,
    },
    Rewind(Rewound),
    UndoRewind(Rewound),
    GetPlugins {
        plugins: Vec<PluginInfo>,
    },
    GetPackages {
        packages: Vec<Listed>,
        /// The names of the packages that the project lists, and that are not installed.
        missing: Vec<String>,
        /// A sentence for each of the project's packages that cannot be installed.
        problems: Vec<String>,
    },
    SetPackageEnabled {
        name: String,
    },
    ReviewPackage {
        review_id: u64,
        name: String,
        /// The package is new, or has something that the user has not decided on.
        needs_consent: bool,
        /// The lines to show to the user.
        review: Vec<String>,
        /// What each plugin asks for, and last of all the package's extensions.
        rights: Vec<AskedRights>,
    },
    InstallPackage {
        message: String,
    },
    InspectPlugin {
        /// The full path.
        path: String,
        /// An extension has none, since it asks for its rights when it runs.
        plugin: Option<AskedRights>,
    },
    LoadPlugin,
    UnloadPlugin,
    Reload,
    GetSandbox {
        mode: String,
        description: Option<String>,
        grants: Vec<Grant>,
        requests: Vec<WaitingRequest>,
    },
    AnswerSandboxRequest,
    /// `stopped` is how many running commands were killed, because they had the right.
    RevokeSandboxGrant {
        stopped: usize,
    },
    SetSandboxMode {
        stopped: usize,
    },
    WidenSandbox,
    SendToSurface,
    SetTerminalSize,
}

/// JSON that is as deep as a conversation is long, so no decoder is asked to follow it. Outside of JSON it is a string.
#[derive(Clone, Debug)]
pub struct JsonText(pub Box<RawValue>);

impl Serialize for JsonText {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() { self.0.serialize(serializer) } else { self.0.get().serialize(serializer) }
    }
}

impl<'de> Deserialize<'de> for JsonText {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = match Value::deserialize(deserializer)? {
            Value::String(text) => text,
            nested => nested.to_string(),
        };
        RawValue::from_string(text).map(Self).map_err(serde::de::Error::custom)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Outline {
    /// The entries, in the order written.
    pub entries: Vec<OutlineEntry>,
    /// The index of the entry that the session is at.
    pub leaf: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct OutlineEntry {
    pub id: String,
    /// The index of an earlier entry.
    pub parent: Option<usize>,
    pub label: Option<String>,
    /// The time, in milliseconds since 1970.
    pub timestamp: u64,
    #[schemars(with = "Object")]
    pub body: Body,
}

/// A run that has `started` ends with `agent_settled`. What is `handled`, a plugin has dealt with.
/// What is `repeated` was taken before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Disposition {
    Started,
    Queued,
    Handled,
    Repeated,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Switched {
    /// A plugin has forbidden the change, and the session is the same.
    pub cancelled: bool,
    /// The prompt that a fork begins before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

impl Switched {
    /// Wraps this as the answer to the command that asked for `next`.
    pub fn answer_for(self, next: &pinion::NextSession) -> Answer {
        match next {
            pinion::NextSession::New | pinion::NextSession::NewWithParent(_) => Answer::NewSession(self),
            pinion::NextSession::Open(_) => Answer::SwitchSession(self),
            pinion::NextSession::Import(_) => Answer::ImportSession(self),
            pinion::NextSession::Fork(_) => Answer::Fork(self),
            pinion::NextSession::Clone => Answer::Clone(self),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Identity {
    /// The session's file, which is absent if nothing is saved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_file: Option<String>,
    pub session_id: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct State {
    pub model: Arc<Model>,
    pub thinking_level: ThinkingLevel,
    pub is_streaming: bool,
    pub is_compacting: bool,
    pub steering_mode: QueueMode,
    pub follow_up_mode: QueueMode,
    #[serde(flatten)]
    pub identity: Identity,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_name: Option<String>,
    pub auto_compaction_enabled: bool,
    pub message_count: usize,
    pub pending_message_count: usize,
}

/// The counts and the cost cover every branch. The tokens and the cost include those of subagents.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Stats {
    #[serde(flatten)]
    pub identity: Identity,
    #[serde(flatten)]
    pub counts: Counts,
    pub tokens: Tokens,
    pub cost: f64,
    pub context_usage: ContextUsage,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Counts {
    pub user_messages: usize,
    pub assistant_messages: usize,
    pub tool_calls: usize,
    pub tool_results: usize,
    pub total_messages: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub total: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ContextUsage {
    pub tokens: u64,
    pub context_window: u64,
    pub percent: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ForkMessage {
    pub entry_id: String,
    pub text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TreeNode {
    pub entry: Object,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label_timestamp: Option<String>,
    pub children: Vec<TreeNode>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SlashCommand {
    pub name: String,
    pub description: String,
    pub source: CommandSource,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub argument_hint: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shortcut: Option<String>,
    pub source_info: SourceInfo,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CommandSource {
    Extension,
    Prompt,
    Skill,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SourceInfo {
    pub path: String,
    #[schemars(extend("enum" = ["cli", "auto"]))]
    pub source: String,
    #[schemars(extend("enum" = ["temporary", "user", "project"]))]
    pub scope: String,
    #[schemars(extend("enum" = ["top-level", "package"]))]
    pub origin: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CycledModel {
    pub model: Arc<Model>,
    pub thinking_level: ThinkingLevel,
    pub is_scoped: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CycledLevel {
    pub level: ThinkingLevel,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Ran {
    /// All that the command printed, or if `truncated`, the end of that with a note.
    pub output: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    pub cancelled: bool,
    pub truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub full_output_path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub full_output_error: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ToolInfo {
    pub name: String,
    pub summary: String,
    pub enabled: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct JobInfo {
    pub job_id: u64,
    pub name: String,
    pub command: String,
    /// Whether any of its processes is alive, which can be so after its command has exited.
    pub is_running: bool,
    pub exit_code: Option<i32>,
    /// How long ago it started.
    pub age_ms: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RewindPoint {
    pub entry_id: String,
    pub text: String,
    pub timestamp: u64,
    /// Whether the files were saved for this prompt.
    pub has_snapshot: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rewound {
    pub files: Vec<RewoundFile>,
    /// Whether the rewind compares the files at all.
    pub covers_files: bool,
    pub moves_conversation: bool,
    /// The commits since the prompt, which the rewind leaves as they are. Each is its short id and its subject.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub commits: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChangedFile {
    /// The path below the workspace.
    pub path: String,
    #[schemars(extend("enum" = ["added", "modified", "deleted"]))]
    pub status: String,
    /// The hunks of a unified diff. Null for a file that is not UTF-8 or has 1 MiB, and once the answer has 4 MiB.
    pub patch: Option<String>,
    /// Whether it was changed while no tool was running. The agent may have changed it too.
    pub changed_by_user: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RewoundFile {
    /// The path below the workspace.
    pub path: String,
    #[schemars(extend("enum" = ["restore", "recreate", "delete", "leave"]))]
    pub action: String,
    /// Why the file is left as it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Whether it was changed while no tool was running. The agent may have changed it too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub changed_by_user: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PluginInfo {
    pub name: String,
    pub version: String,
    pub description: String,
    pub is_builtin: bool,
    /// The plugin's file, if it is an extension or was named for this run.
    pub file: Option<PathBuf>,
    /// Whether the plugin was named for this run, so that `unload_plugin` takes its file.
    pub is_named: bool,
    /// The model APIs that the plugin speaks.
    pub apis: Vec<String>,
    pub tools: Vec<String>,
    pub commands: Vec<String>,
    /// The capabilities that the plugin asks for and may use.
    pub granted: Vec<String>,
    /// The capabilities that the plugin asks for and may not use.
    pub withheld: Vec<String>,
    /// What the plugin has tried in this workspace and was refused.
    pub denials: Vec<String>,
    pub reloads: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WaitingRequest {
    pub request_id: String,
    #[serde(flatten)]
    pub request: SandboxRequest,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct AskedRights {
    pub name: String,
    #[schemars(with = "Vec<String>")]
    pub asked: Capabilities,
}
