//! What a screen shows of a session besides its conversation.
#![expect(missing_docs, reason = "the names say it")]

use std::path::PathBuf;
use std::sync::Arc;

use pinion::types::{Model, ThinkingLevel};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::answer::SlashCommand;

/// How a session stands.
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
    /// US dollars, on all branches.
    pub cost: f64,
    pub sandbox: String,
    pub running_jobs: usize,
    /// The start of each message that a user has queued.
    pub steering: Vec<String>,
    pub follow_up: Vec<String>,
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
