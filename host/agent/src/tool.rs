//! How the loop runs tools.

use async_trait::async_trait;
use pinion_types::{Content, ToolCall, ToolDefinition, ToolOutput};
use serde_json::Value;
use tokio::sync::watch;

/// Something that the model can call.
#[async_trait]
pub trait Tool: Send + Sync {
    /// The tool as the model sees it.
    fn definition(&self) -> &ToolDefinition;

    /// One phrase for the system prompt's list of tools.
    fn summary(&self) -> Option<&str> {
        None
    }

    /// The name of the plugin that runs it, if it is not native.
    fn plugin(&self) -> Option<&str> {
        None
    }

    /// Whether the tool starts child agents.
    fn delegates(&self) -> bool {
        false
    }

    /// Names what a call works on, such as a file. Calls with the same key run one at a time, in call order.
    fn queue_key(&self, _arguments: &Value) -> Option<String> {
        None
    }

    /// Whether a call might change the workspace.
    fn can_write(&self) -> bool {
        true
    }

    /// Runs a call whose arguments fit the schema.
    async fn run(&self, call: &ToolCall, progress: Progress) -> ToolOutput;
}

/// Takes a running call's output so far. Only the newest is kept, so a flood costs no memory.
#[derive(Clone, Debug, Default)]
pub struct Progress(pub(crate) watch::Sender<ToolOutput>);

impl Progress {
    /// Shows `partial` in place of the last update. An aborted call's result is its last update.
    pub fn update(&self, partial: ToolOutput) {
        self.0.send_replace(partial);
    }

    /// Follows the updates.
    pub fn updates(&self) -> watch::Receiver<ToolOutput> {
        self.0.subscribe()
    }

    /// The result for a call that could not finish: its last update, and then `reason`.
    pub fn cut_short(&self, reason: &str) -> ToolOutput {
        let mut partial = self.0.borrow().clone();
        partial.content.push(Content::text(reason));
        ToolOutput { is_error: true, ..partial }
    }
}
