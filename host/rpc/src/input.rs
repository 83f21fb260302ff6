//! What a client sends.
#![expect(missing_docs, reason = "each command's doc covers its fields")]

use pinion::RewindScope;
use pinion::agent::QueueMode;
use pinion::types::{Image, ThinkingLevel};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

/// One line of `pinion --mode rpc`'s input.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Input {
    /// Repeated in the response. In an `extension_ui_response`, the id of the request.
    pub id: Option<Value>,
    #[serde(flatten)]
    pub command: Command,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Command {
    /// Starts a run. During one, it needs a `streamingBehavior`.
    Prompt {
        #[serde(flatten)]
        typed: Typed,
        streaming_behavior: Option<Queue>,
    },
    /// Queues a message for the next request.
    Steer(Typed),
    /// Queues a message for when the model has nothing more to do.
    FollowUp(Typed),
    /// Stops the run, and is answered once the agent is idle. Queued messages stay queued.
    Abort,
    /// Takes the queued messages back.
    ClearQueue,
    /// Goes on in an empty session.
    NewSession {
        parent_session: Option<String>,
    },
    /// Goes on in a saved session, or in a new one at a path that has no file.
    SwitchSession {
        session_path: String,
    },
    /// Goes on in a copy of the branch up to just before this prompt.
    Fork {
        entry_id: String,
    },
    /// Goes on in a copy of the branch.
    Clone,
    GetState,
    /// The conversation as the model is sent it.
    GetMessages,
    GetSessionStats,
    /// Every prompt of the session.
    GetForkMessages,
    /// Every entry, or those that were added after the entry `since`.
    GetEntries {
        since: Option<String>,
    },
    GetTree,
    GetLastAssistantText,
    /// What can follow a `/` in a prompt.
    GetCommands,
    SetSessionName {
        name: String,
    },
    ExportHtml {
        output_path: Option<String>,
    },
    SetModel {
        provider: String,
        model_id: String,
    },
    CycleModel,
    GetAvailableModels,
    SetThinkingLevel {
        level: ThinkingLevel,
    },
    CycleThinkingLevel,
    GetAvailableThinkingLevels,
    SetSteeringMode {
        mode: QueueMode,
    },
    SetFollowUpMode {
        mode: QueueMode,
    },
    /// Stops the run, and makes the context smaller.
    Compact {
        custom_instructions: Option<String>,
    },
    SetAutoCompaction {
        enabled: bool,
    },
    SetAutoRetry {
        enabled: bool,
    },
    /// Ends a wait for a retry, and the run with it.
    AbortRetry,
    /// Runs a command in the sandbox. The model sees it with the next prompt.
    Bash {
        command: String,
        exclude_from_context: Option<bool>,
    },
    /// Stops every running `bash` command.
    AbortBash,
    /// The prompts of the branch.
    GetRewindPoints,
    /// Goes back to just before this prompt. With `dryRun`, it only says what would change.
    Rewind {
        entry_id: String,
        scope: Option<RewindScope>,
        dry_run: Option<bool>,
    },
    /// Takes the last rewind back.
    UndoRewind {
        dry_run: Option<bool>,
    },
    /// The loaded plugins, with their grants and what they were refused.
    GetPlugins,
    /// What the sandbox forbids, and the requests to widen it that wait for an answer.
    GetSandbox,
    /// Answers one of those requests.
    AnswerSandboxRequest {
        request_id: String,
        allow: bool,
    },
    /// Widens the sandbox unasked, until the session ends. `write` is a path, and `host` a `host:port`.
    WidenSandbox {
        write: Option<String>,
        host: Option<String>,
    },
    /// Answers a dialog. It gets no response.
    ExtensionUiResponse(DialogAnswer),
}

/// What a user would type.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Typed {
    pub message: String,
    pub images: Option<Vec<Image>>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Queue {
    Steer,
    FollowUp,
}

/// A `confirm` takes `confirmed`, and the other dialogs take `value`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
pub struct DialogAnswer {
    pub value: Option<String>,
    pub confirmed: Option<bool>,
    pub cancelled: Option<bool>,
}
