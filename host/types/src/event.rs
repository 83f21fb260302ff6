//! What a running agent tells its listeners. In JSON, each is one line of `--mode json`.

use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use crate::{Message, ToolCall, ToolOutput, Usage};

/// Something that happened in a run.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
#[expect(missing_docs, reason = "each variant's doc covers its fields")]
pub enum Event {
    /// An attempt at a prompt begins. A retry is a new attempt.
    AgentStart,
    /// The attempt ended, having added `messages`.
    AgentEnd { messages: Vec<Arc<Message>>, will_retry: bool },
    /// The run is over, and nothing more happens unasked.
    AgentSettled { aborted: bool },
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
    ToolExecutionStart { tool_call_id: String, tool_name: String, args: Value },
    /// A call's output so far, in place of the last update.
    ToolExecutionUpdate { tool_call_id: String, tool_name: String, args: Value, partial_result: ToolOutput },
    /// A call ended. Calls end in any order.
    ToolExecutionEnd { tool_call_id: String, tool_name: String, result: ToolOutput, is_error: bool, duration_ms: u64 },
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
}

/// A change to the block at `content_index` of a streaming reply.
#[derive(Clone, Debug, PartialEq, Serialize)]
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
    ToolcallEnd { content_index: usize, tool_call: ToolCall },
}
