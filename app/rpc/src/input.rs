//! What a client sends.
#![expect(missing_docs, reason = "each command's doc covers its fields")]

use pinion::agent::QueueMode;
use pinion::packages::Scope;
use pinion::runtime::Capabilities;
use pinion::sandbox::{Lifetime, Permission};
use pinion::types::{Image, ThinkingLevel};
use pinion::{NextSession, RewindScope};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Envelope;
use crate::answer::Rewound;
use crate::{Refusal, Response};

/// An id is kept while its command runs, and is copied into each of its records.
const MAX_COMPOUND_ID_BYTES: usize = 1024;
/// What a response calls a command that has no name.
const UNNAMED: &str = "parse";

/// One line of `pinion --mode rpc`'s input.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Input {
    /// The response repeats this id. In an `extension_ui_response`, it is the id of the request.
    pub id: Option<Value>,
    #[serde(flatten)]
    pub command: Command,
}

impl Input {
    /// Reads a command. An error is the response to a record that is no command.
    pub fn read(record: &Value) -> Result<Self, Response> {
        let name = record["type"].as_str().unwrap_or(UNNAMED);
        if let id @ (Value::Array(_) | Value::Object(_)) = &record["id"]
            && id.to_string().len() > MAX_COMPOUND_ID_BYTES
        {
            let problem =
                format!("The id is over the limit of {MAX_COMPOUND_ID_BYTES} bytes. Use a string or a number.");
            return Err(Refusal::new(name, problem).answering(None));
        }
        Self::deserialize(record).map_err(|cause| {
            let problem = match cause.to_string() {
                cause if cause.starts_with(&format!("unknown variant `{name}`")) => format!("Unknown command: {name}"),
                cause => format!("Invalid command: {cause}."),
            };
            Refusal::new(name, problem).answering(record.get("id").cloned())
        })
    }

    /// Makes the response to a record that was not read.
    pub fn refuse(Envelope { id, name }: Envelope, problem: String) -> Response {
        Refusal::new(name.as_deref().unwrap_or(UNNAMED), problem).answering(id)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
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
    /// Stops all that the user may be waiting for: the run, `bash` commands, plugins' commands and their look at a
    /// prompt.
    Interrupt,
    /// Goes on with a run that was cut short. It is answered as that begins.
    Continue,
    /// Takes the queued messages back. Those of pinion and its plugins stay.
    ClearQueue,
    /// Goes on in an empty session.
    NewSession { parent_session: Option<String> },
    /// Goes on in a saved session, or in a new one at a path that has no file.
    SwitchSession { session_path: String },
    /// Goes on in a copy of the branch up to just before this prompt.
    Fork { entry_id: String },
    /// Goes on in a copy of the branch.
    Clone,
    /// Goes on in a copy of a session file.
    ImportSession { path: String },
    /// Goes on from this entry, or from just before it if it is a prompt.
    Navigate { entry_id: String, summarize: Option<bool>, custom_instructions: Option<String> },
    /// Labels an entry. With no label, it clears the entry's label.
    SetLabel { entry_id: String, label: Option<String> },
    /// Does nothing, and is answered after all that has changed is sent. With `awaitStart`, that is once extensions
    /// have loaded.
    Refresh { await_start: Option<bool> },
    /// Returns the model, the queue modes and the session's identity.
    GetState,
    /// Lists what fills the context.
    GetContext,
    /// Lists every entry, with long texts cut short.
    GetOutline,
    /// Returns one entry whole.
    GetEntry { entry_id: String },
    /// Lists the workspace's files and folders that git does not ignore, the shallowest first.
    GetPaths,
    /// Lists the paths in one folder that begin with `typed`, on the machine that the tools run on.
    CompletePath { typed: String },
    /// Saves `data`, which is in base64, as a new file that the agent can read. Its name ends in `suffix`.
    SaveTempFile { suffix: String, data: String },
    /// Lists up to 100 saved sessions after the first `skip`, the last used first. The default is this folder's.
    ListSavedSessions { everywhere: Option<bool>, skip: Option<usize> },
    /// Names a saved session that is not open. A blank name clears it.
    RenameSession { location: String, name: String },
    /// Deletes a saved session that is not open.
    DeleteSession { location: String },
    /// Saves whether the project is trusted, or forgets the decision, and reloads.
    SetTrust { trusted: Option<bool> },
    /// Returns the conversation as the model is sent it.
    GetMessages,
    /// Returns the messages that a compaction has replaced. The default is the last compaction of the branch.
    GetCompactedMessages { entry_id: Option<String> },
    /// Returns the counts of messages and tokens, and the cost.
    GetSessionStats,
    /// Lists every prompt of the session.
    GetForkMessages,
    /// Lists every entry, or those that were added after the entry `since`. With `limit`, it lists only the first.
    GetEntries { since: Option<String>, limit: Option<usize> },
    /// Returns every entry, nested under its parent.
    GetTree,
    /// Returns the text of the last reply.
    GetLastAssistantText,
    /// Lists what can follow a `/` in a prompt.
    GetCommands,
    /// Lists the tools, with whether each is on.
    GetTools,
    /// Turns a tool on or off for this session.
    SetTool { name: String, enabled: bool },
    /// Names the session. An empty name is refused.
    SetSessionName { name: String },
    /// Removes the session's name.
    ClearSessionName,
    /// Writes the session as an HTML page.
    ExportHtml { output_path: Option<String> },
    /// Sets the model by its exact provider and id.
    SetModel { provider: String, model_id: String },
    /// Sets the model by a pattern, as `--model` takes it.
    SelectModel { pattern: String },
    /// Goes to the next of the scoped models.
    CycleModel,
    /// Lists the models that `cycle_model` goes through.
    GetScopedModels,
    /// Lists the models of the providers that are set up.
    GetAvailableModels,
    /// Sets how hard the model thinks.
    SetThinkingLevel { level: ThinkingLevel },
    /// Goes to the model's next thinking level.
    CycleThinkingLevel,
    /// Lists the model's thinking levels.
    GetAvailableThinkingLevels,
    /// Sets how many steering messages go with one request.
    SetSteeringMode { mode: QueueMode },
    /// Sets how many follow-ups go with one request.
    SetFollowUpMode { mode: QueueMode },
    /// Stops the run, and makes the context smaller.
    Compact { custom_instructions: Option<String> },
    /// Sets whether the context is compacted before it is full.
    SetAutoCompaction { enabled: bool },
    /// Sets whether a failed request is sent again.
    SetAutoRetry { enabled: bool },
    /// Ends a wait for a retry, and the run with it.
    AbortRetry,
    /// Runs a command in the sandbox. The model sees it with the next prompt. With `quiet`, its output is not streamed.
    ///
    /// With `feedKey`, pinion runs nothing. The client runs the command itself, and sends `feed_bash` with that key.
    Bash { command: String, exclude_from_context: Option<bool>, quiet: Option<bool>, feed_key: Option<String> },
    /// Passes on whole lines of a command that the client runs, and says whether it is to run. Send one with no output
    /// before starting the command, and at least one a minute until none of its processes is left.
    FeedBash { feed_key: String, output: String, exit_code: Option<i32>, is_finished: bool },
    /// Makes background jobs of the commands that are running. Their calls return at once.
    MoveToBackground,
    /// Lists the background jobs, and the processes that commands have left running.
    GetJobs,
    /// Returns the last 64 KiB of a job's output.
    GetJobOutput { job_id: u64 },
    /// Stops a job with all that it started, and removes it from the list.
    StopJob { job_id: u64 },
    /// Stops every running `bash` command.
    AbortBash,
    /// Lists the prompts of the branch.
    GetRewindPoints,
    /// Lists how the files have changed since just before this prompt, whoever changed them.
    GetChanges { entry_id: String },
    /// Goes back to just before this prompt. With `dryRun`, it only says what would change.
    /// With that answer as `expected`, it is refused if it would now do anything else.
    Rewind { entry_id: String, scope: Option<RewindScope>, dry_run: Option<bool>, expected: Option<Rewound> },
    /// Takes the last rewind back.
    UndoRewind { dry_run: Option<bool>, expected: Option<Rewound> },
    /// Lists the loaded plugins, with their grants and what they were refused.
    GetPlugins,
    /// Lists the built-in and the installed packages, loaded or not.
    GetPackages,
    /// Turns a package or a built-in plugin on or off for good, and reloads.
    SetPackageEnabled { name: String, scope: Option<Scope>, enabled: bool },
    /// Fetches a package and describes it. With `ofProject`, `source` is one of the names that are `missing`.
    ReviewPackage { source: String, of_project: Option<bool> },
    /// Installs the package that was last reviewed, and reloads. `granted` has a list for each of the review's
    /// `rights`. The default is what the review says.
    InstallPackage {
        review_id: u64,
        #[schemars(with = "Option<Vec<Vec<String>>>")]
        granted: Option<Vec<Capabilities>>,
    },
    /// Tells what a plugin's file asks for.
    InspectPlugin { path: String },
    /// Loads a file as `-e` would, with `grants` as `--grant` takes them.
    LoadPlugin { path: String, grants: Option<Vec<String>> },
    /// Unloads a file that was loaded for this run.
    UnloadPlugin { path: String },
    /// Reads plugins, settings, models and resources again.
    Reload,
    /// Returns what the sandbox forbids, what the user has allowed, and the requests to widen it that wait for an
    /// answer.
    GetSandbox,
    /// Answers one of those requests.
    AnswerSandboxRequest {
        request_id: String,
        allow: bool,
        /// How long the permission holds. The default is the session.
        lifetime: Option<Lifetime>,
    },
    /// Takes back one of the `grants` that `get_sandbox` lists.
    RevokeSandboxGrant { permission: Permission },
    /// Changes the sandbox's mode at once.
    SetSandboxMode { mode: String },
    /// Widens the sandbox unasked, until the session ends. `write` is a path, and `host` a `host:port`.
    WidenSandbox { write: Option<String>, host: Option<String> },
    /// Answers a dialog. It gets no response.
    ExtensionUiResponse(DialogAnswer),
    /// Passes something on to a plugin's surface.
    SendToSurface { surface_id: String, input: SurfaceInput },
    /// Sets the terminal size that plugins are told.
    SetTerminalSize { columns: u32, rows: u32 },
}

impl Command {
    /// Returns the command's `type`.
    pub fn name(&self) -> &'static str {
        self.into()
    }

    /// Makes a prompt, which waits for the end of any run that is going on.
    pub fn prompt(message: impl Into<String>) -> Self {
        let typed = Typed { message: message.into(), ..Typed::default() };
        Self::Prompt { typed, streaming_behavior: Some(Queue::FollowUp) }
    }

    /// Returns the session that the command goes on in, if it leaves this one.
    pub fn next_session(&self) -> Option<NextSession> {
        Some(match self {
            Self::NewSession { parent_session } => {
                parent_session.clone().map_or(NextSession::New, NextSession::NewWithParent)
            }
            Self::SwitchSession { session_path } => NextSession::Open(session_path.clone()),
            Self::Fork { entry_id } => NextSession::Fork(entry_id.clone()),
            Self::Clone => NextSession::Clone,
            Self::ImportSession { path } => NextSession::Import(path.into()),
            _ => return None,
        })
    }
}

/// What a user would type.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Typed {
    pub message: String,
    pub images: Option<Vec<Image>>,
    /// The part of `message` that the user wrote, if it also quotes others. The agent may read the paths named there.
    #[serde(rename = "ownWords", skip_serializing_if = "Option::is_none")]
    pub own_words: Option<String>,
    /// A name that no other message has. It is saved with the message, and the response waits for that.
    pub key: Option<String>,
    /// The message may have been sent before. If the session has its `key`, nothing is done.
    pub resent: Option<bool>,
    /// A command that has to pass before this prompt's run ends, as with `--until`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<String>,
    /// A JSON Schema for this prompt's answer, which `get_last_assistant_text` then returns.
    #[serde(rename = "outputSchema", skip_serializing_if = "Option::is_none")]
    pub output_schema: Option<Value>,
}

impl Typed {
    /// A message that someone else wrote, such as a plugin. The paths that it names are not opened to the agent.
    pub fn not_by_user(message: String) -> Self {
        Self { message, own_words: Some(String::new()), ..Self::default() }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Queue {
    Steer,
    FollowUp,
}

/// A `confirm` takes `confirmed`, and the other dialogs take `value`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct DialogAnswer {
    pub value: Option<String>,
    pub confirmed: Option<bool>,
    pub cancelled: Option<bool>,
    /// How long a yes to a request of the sandbox holds. The default is the session.
    pub lifetime: Option<Lifetime>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum SurfaceInput {
    /// The room that the surface has.
    Resized { columns: u32, rows: u32 },
    /// `name` is as `keybindings.json` spells it, and `text` is what the key types.
    Key { name: String, text: Option<String> },
    /// Text that the user pasted.
    Paste { text: String },
    /// The user has closed the surface.
    Closed,
}
