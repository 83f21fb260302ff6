//! What a running agent tells its listeners. In JSON, each is one line of `--mode json`.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Message, ThinkingLevel, ToolCall, ToolOutput, Usage};

/// Something that happened in a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
#[expect(missing_docs, reason = "each variant's doc covers its fields")]
pub enum Event {
    /// An attempt at a prompt begins. A retry is a new attempt.
    AgentStart,
    /// The attempt ended, having added `messages`.
    AgentEnd { messages: Vec<Arc<Message>>, will_retry: bool },
    /// The run is over, and nothing more happens unasked. With a `limit`, it had more to do.
    AgentSettled {
        aborted: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        limit: Option<Limit>,
    },
    /// A turn begins: one reply and its tool calls.
    TurnStart,
    /// The turn ended with this reply and these results.
    TurnEnd { message: Arc<Message>, tool_results: Vec<Arc<Message>> },
    /// A message begins. A reply is still empty here.
    MessageStart { message: Arc<Message> },
    /// More of the reply came.
    MessageUpdate { usage: Usage, assistant_message_event: ReplyUpdate },
    /// A message is whole, and saved.
    MessageEnd { message: Arc<Message> },
    /// A call is about to be checked and run.
    ToolExecutionStart {
        #[serde(flatten)]
        call: CallName,
        args: Value,
    },
    /// A call's output so far, in place of the last update.
    ToolExecutionUpdate {
        #[serde(flatten)]
        call: CallName,
        args: Value,
        partial_result: ToolOutput,
    },
    /// A call ended. Calls end in any order.
    ToolExecutionEnd {
        #[serde(flatten)]
        call: CallName,
        result: ToolOutput,
        is_error: bool,
        duration_ms: u64,
    },
    /// The texts that now wait in the two queues.
    QueueUpdate { steering: Vec<String>, follow_up: Vec<String> },
    /// A request failed, and is sent again after `delay_ms`.
    AutoRetryStart { attempt: u32, max_attempts: u32, delay_ms: u64, error_message: String },
    /// Retrying is over.
    AutoRetryEnd {
        success: bool,
        attempt: u32,
        #[serde(skip_serializing_if = "Option::is_none")]
        final_error: Option<String>,
    },
    /// The context is about to be made smaller.
    CompactionStart { reason: CompactionReason },
    /// With no `result`, the history is as it was. `will_retry` says that the request that overflowed is sent again.
    CompactionEnd {
        reason: CompactionReason,
        #[serde(skip_serializing_if = "Option::is_none")]
        result: Option<Box<Compacted>>,
        aborted: bool,
        will_retry: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        error_message: Option<String>,
    },
    /// A request for a summary failed, and is sent again after `delay_ms`.
    SummarizationRetryScheduled { attempt: u32, max_attempts: u32, delay_ms: u64, error_message: String },
    /// It is being sent again. `source` is `compaction`, which has a `reason`, or `branchSummary`.
    SummarizationRetryAttemptStart {
        source: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<CompactionReason>,
    },
    /// Retrying it is over.
    SummarizationRetryFinished,
    /// The session has another name, or none.
    SessionInfoChanged {
        #[serde(skip_serializing_if = "Option::is_none")]
        name: Option<String>,
    },
    /// The model is asked to think at another level.
    ThinkingLevelChanged { level: ThinkingLevel },
    /// A plugin has added this entry to the session.
    EntryAppended { entry: Value },
    /// A plugin failed at a hook or a command. `extension_path` is its name.
    ExtensionError { extension_path: String, event: String, error: String },
}

/// Which call an event is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CallName {
    /// The call's id.
    pub tool_call_id: String,
    /// The call's tool.
    pub tool_name: String,
    /// The outer call, if a plugin made this one and not the model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_tool_call_id: Option<String>,
}

impl From<&ToolCall> for CallName {
    fn from(call: &ToolCall) -> Self {
        Self {
            tool_call_id: call.id.clone(),
            tool_name: call.name.clone(),
            parent_tool_call_id: call.parent.as_deref().map(Into::into),
        }
    }
}

/// What a run has used up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Limit {
    /// The replies that it may ask for.
    Turns,
    /// The money that it may spend.
    Cost,
    /// Its result still fails a plugin's check.
    Check,
    /// The model keeps repeating itself.
    Stuck,
}

/// Why the context is made smaller.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CompactionReason {
    /// The user asked.
    Manual,
    /// It is nearly full.
    Threshold,
    /// The provider refused it.
    Overflow,
}

/// What a compaction did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Compacted {
    /// What stands in for the messages before the cut. It is empty if there was no cut.
    pub summary: String,
    /// The first entry that is still in the context.
    pub first_kept_entry_id: String,
    /// The context's size before.
    pub tokens_before: u64,
    /// The context's estimated size now.
    pub estimated_tokens_after: u64,
    /// How many messages were shortened or left out where they stand.
    pub edited_messages: usize,
    /// What asking a model cost.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// The strategy's own data.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub details: Option<Value>,
}

/// A change to the block at `content_index` of a streaming reply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
#[expect(missing_docs, reason = "each kind of block has a start, deltas, and an end with the whole block")]
pub enum ReplyUpdate {
    TextStart { content_index: usize },
    TextDelta { content_index: usize, delta: String },
    TextEnd { content_index: usize, content: String },
    ThinkingStart { content_index: usize },
    ThinkingDelta { content_index: usize, delta: String },
    ThinkingEnd { content_index: usize, content: String },
    ToolcallStart { content_index: usize, id: String, tool_name: String },
    ToolcallDelta { content_index: usize, delta: String },
    ToolcallEnd { content_index: usize, tool_call: Box<ToolCall> },
}
