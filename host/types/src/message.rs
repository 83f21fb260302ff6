//! The messages of a conversation.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Block, Content, Object, SystemMessage, ThinkingLevel, ToolCall, Usage, UserContent, is_false, now_ms};

/// One message. Models know the first four roles; the others reach them as user messages.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "role", rename_all = "camelCase")]
pub enum Message {
    /// The prompt and the tool set, or a change to them.
    System(SystemMessage),
    /// What the user said.
    User(UserMessage),
    /// A model's reply, whole or not.
    Assistant(AssistantMessage),
    /// The answer to one tool call.
    ToolResult(ToolResultMessage),
    /// A command that the user ran.
    BashExecution(BashExecution),
    /// Text from a plugin.
    Custom(CustomMessage),
    /// What happened on a branch that was left.
    BranchSummary(BranchSummary),
    /// What happened before a compaction's cut.
    CompactionSummary(CompactionSummary),
    /// A role from another program. No model is sent it.
    #[serde(other)]
    Unknown,
}

impl Message {
    /// A copy with other content: a string, or a list of the blocks that its role holds.
    /// `None` if its role has no content to replace, or `content` is neither.
    pub fn with_content(&self, content: &Value) -> Option<Self> {
        let blocks = if content.is_string() { json!([{"type": "text", "text": content}]) } else { content.clone() };
        let mut edited = self.clone();
        match &mut edited {
            Self::Assistant(reply) => reply.content = serde_json::from_value(blocks).ok()?,
            Self::User(UserMessage { content, .. })
            | Self::ToolResult(ToolResultMessage { content, .. })
            | Self::Custom(CustomMessage { content, .. }) => *content = serde_json::from_value(blocks).ok()?,
            _ => return None,
        }
        Some(edited)
    }
}

/// What the user said.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct UserMessage {
    /// Text and images.
    pub content: UserContent,
    /// When the message was made, in milliseconds since 1970.
    pub timestamp: u64,
    /// Fields that pinion does not know.
    #[serde(flatten)]
    pub extra: Object,
}

impl UserMessage {
    /// A message sent now.
    pub fn new(content: Vec<Content>) -> Self {
        Self { content: UserContent(content), timestamp: now_ms(), extra: Object::new() }
    }

    /// What pinion itself tells the model, such as that a job has ended.
    pub fn from_host(text: &str) -> Self {
        Self { extra: Object::from_iter([("source".into(), "pinion".into())]), ..text.into() }
    }

    /// Whether pinion or a plugin wrote the message, and not the user.
    pub fn is_from_host(&self) -> bool {
        self.extra.get("source").is_some_and(|source| source == "pinion") || self.extra.contains_key("customType")
    }

    /// The plugin's message that it stands for, if it was made from one.
    pub fn as_custom(&self) -> Option<CustomMessage> {
        self.extra.contains_key("customType").then(|| serde_json::from_value(json!(self)).ok())?
    }
}

impl From<CustomMessage> for UserMessage {
    fn from(CustomMessage { custom_type, content, display, details, .. }: CustomMessage) -> Self {
        let fields = [("customType", custom_type.into()), ("display", display.into()), ("details", json!(details))];
        Self { extra: fields.into_iter().map(|(name, value)| (name.into(), value)).collect(), ..Self::new(content.0) }
    }
}

impl From<&str> for UserMessage {
    fn from(text: &str) -> Self {
        Self::new(vec![Content::text(text)])
    }
}

/// Why a reply ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum StopReason {
    /// It is still streaming.
    Pending,
    /// The model was done.
    #[default]
    Stop,
    /// The reply hit the output limit.
    Length,
    /// The model waits for tool results.
    ToolUse,
    /// The request failed.
    Error,
    /// The user stopped it.
    Aborted,
    /// pi saved a reply that was to be fetched later.
    Deferred,
}

/// A model's reply, whole or not.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AssistantMessage {
    /// Text, thinking and calls, in the order they came.
    pub content: Vec<Block>,
    /// The API that was spoken.
    pub api: String,
    /// The provider that was asked.
    pub provider: String,
    /// The model that was asked for.
    pub model: String,
    /// The model that answered, if the API named another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response_model: Option<String>,
    /// The API's id for the reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response_id: Option<String>,
    /// Tokens and cost.
    pub usage: Usage,
    /// Why it ended.
    pub stop_reason: StopReason,
    /// The API's own word for that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub raw_stop_reason: Option<String>,
    /// The reason for an error, as a sentence.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_message: Option<String>,
    /// The level that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thinking_level: Option<ThinkingLevel>,
    /// The time from the request to the end of the reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u64>,
    /// When the reply began, in milliseconds since 1970.
    pub timestamp: u64,
    /// Fields that pinion does not know.
    #[serde(flatten)]
    pub extra: Object,
}

impl AssistantMessage {
    /// Whether the model finished it. Other replies are saved, but never sent again.
    pub fn is_complete(&self) -> bool {
        matches!(self.stop_reason, StopReason::Stop | StopReason::Length | StopReason::ToolUse)
    }

    /// Its tool calls, in order.
    pub fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.content.iter().filter_map(|block| match block {
            Block::ToolCall(call) => Some(call),
            _ => None,
        })
    }

    /// Its text blocks, with a line end between them.
    pub fn text(&self) -> String {
        let texts = self.content.iter().filter_map(|block| match block {
            Block::Text { text, .. } if !text.is_empty() => Some(text.as_str()),
            _ => None,
        });
        texts.collect::<Vec<_>>().join("\n")
    }
}

/// The answer to one tool call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ToolResultMessage {
    /// The call that it answers.
    pub tool_call_id: String,
    /// The tool that was called.
    pub tool_name: String,
    /// The plugin that ran it, if that has another name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plugin: Option<String>,
    /// What the model reads.
    pub content: UserContent,
    /// Data for display, which the model never sees.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details: Option<Value>,
    /// The call failed.
    pub is_error: bool,
    /// How long the call took.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u64>,
    /// When the message was made, in milliseconds since 1970.
    pub timestamp: u64,
    /// Fields that pinion does not know.
    #[serde(flatten)]
    pub extra: Object,
}

/// A command that the user ran.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct BashExecution {
    /// The command line.
    pub command: String,
    /// What the command printed, or the end of that.
    pub output: String,
    /// The exit code, unless the command did not get to exit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// The user stopped it.
    pub cancelled: bool,
    /// Whether `output` is only a part of the output.
    pub truncated: bool,
    /// The file that holds all of the output.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub full_output_path: Option<String>,
    /// The model is not to see it.
    #[serde(skip_serializing_if = "is_false")]
    pub exclude_from_context: bool,
    /// When the message was made, in milliseconds since 1970.
    pub timestamp: u64,
}

/// Text from a plugin.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct CustomMessage {
    /// The plugin's name for this kind of message.
    pub custom_type: String,
    /// What the model reads.
    pub content: UserContent,
    /// Whether the user is shown it too.
    pub display: bool,
    /// The plugin's own data.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details: Option<Value>,
    /// When the message was made, in milliseconds since 1970.
    pub timestamp: u64,
}

/// What happened on a branch that was left.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct BranchSummary {
    /// The summary.
    pub summary: String,
    /// The last entry of that branch.
    pub from_id: Option<String>,
    /// When the message was made, in milliseconds since 1970.
    pub timestamp: u64,
}

/// What happened before a compaction's cut.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct CompactionSummary {
    /// The summary.
    pub summary: String,
    /// The size of the context that it replaced.
    pub tokens_before: u64,
    /// When the message was made, in milliseconds since 1970.
    pub timestamp: u64,
}
