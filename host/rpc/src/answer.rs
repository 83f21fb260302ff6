//! What each command gives back.
#![expect(missing_docs, reason = "the names are those of the commands and their fields")]

use std::path::PathBuf;
use std::sync::Arc;

use pinion::agent::QueueMode;
use pinion::runtime::SandboxRequest;
use pinion::types::{Compacted, Message, Model, Object, ThinkingLevel};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

/// A command's name, with its data if it has any.
#[derive(Debug, Serialize, JsonSchema)]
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
    ClearQueue {
        steering: Vec<String>,
        follow_up: Vec<String>,
    },
    NewSession(Switched),
    SwitchSession(Switched),
    Fork(Switched),
    Clone(Switched),
    GetState(State),
    GetMessages {
        messages: Vec<Arc<Message>>,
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
        /// It is written as text, since it is as deep as the conversation is long.
        #[schemars(with = "Vec<TreeNode>")]
        tree: Box<RawValue>,
        leaf_id: Option<String>,
    },
    GetLastAssistantText {
        text: Option<String>,
    },
    GetCommands {
        commands: Vec<SlashCommand>,
    },
    SetSessionName,
    ExportHtml {
        path: PathBuf,
    },
    SetModel(Arc<Model>),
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
    AbortBash,
    GetRewindPoints {
        points: Vec<RewindPoint>,
    },
    Rewind(Rewound),
    UndoRewind(Rewound),
    GetPlugins {
        plugins: Vec<PluginInfo>,
    },
    GetSandbox {
        mode: String,
        description: Option<String>,
        requests: Vec<WaitingRequest>,
    },
    AnswerSandboxRequest,
    WidenSandbox,
}

/// A run that has `started` ends with `agent_settled`. What is `handled`, a plugin has dealt with.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Disposition {
    Started,
    Queued,
    Handled,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Switched {
    /// A plugin has forbidden it, and the session is the same.
    pub cancelled: bool,
    /// The prompt that a fork begins before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Identity {
    /// Absent if nothing is saved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_file: Option<String>,
    pub session_id: String,
}

#[derive(Debug, Serialize, JsonSchema)]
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
#[derive(Debug, Serialize, JsonSchema)]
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

#[derive(Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Counts {
    pub user_messages: usize,
    pub assistant_messages: usize,
    pub tool_calls: usize,
    pub tool_results: usize,
    pub total_messages: usize,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub total: u64,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ContextUsage {
    pub tokens: u64,
    pub context_window: u64,
    pub percent: f64,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ForkMessage {
    pub entry_id: String,
    pub text: String,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TreeNode {
    pub entry: Object,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label_timestamp: Option<String>,
    pub children: Vec<TreeNode>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SlashCommand {
    pub name: String,
    pub description: String,
    #[schemars(extend("enum" = ["extension", "prompt", "skill"]))]
    pub source: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shortcut: Option<String>,
    pub source_info: SourceInfo,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct SourceInfo {
    pub path: String,
    #[schemars(extend("enum" = ["cli", "auto"]))]
    pub source: &'static str,
    #[schemars(extend("enum" = ["temporary", "user", "project"]))]
    pub scope: &'static str,
    #[schemars(extend("enum" = ["top-level", "package"]))]
    pub origin: &'static str,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CycledModel {
    pub model: Arc<Model>,
    pub thinking_level: ThinkingLevel,
    pub is_scoped: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct CycledLevel {
    pub level: ThinkingLevel,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Ran {
    /// All that it printed, or if `truncated`, the end of that with a note.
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

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RewindPoint {
    pub entry_id: String,
    pub text: String,
    pub timestamp: u64,
    /// The files were saved for it.
    pub has_snapshot: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rewound {
    pub files: Vec<RewoundFile>,
    pub moves_conversation: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct RewoundFile {
    /// Below the workspace.
    pub path: String,
    #[schemars(extend("enum" = ["restore", "recreate", "delete", "leave"]))]
    pub action: &'static str,
    /// Why it is left.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PluginInfo {
    pub name: String,
    pub version: String,
    pub description: String,
    pub is_builtin: bool,
    pub tools: Vec<String>,
    pub commands: Vec<String>,
    /// The capabilities that it asks for and may use.
    pub granted: Vec<String>,
    /// Those that it asks for in vain.
    pub withheld: Vec<String>,
    /// What it has tried in this workspace and was refused.
    pub denials: Vec<String>,
    pub reloads: usize,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WaitingRequest {
    pub request_id: String,
    #[serde(flatten)]
    pub request: SandboxRequest,
}
