//! The options that all lanes and subagents of a session have.

use std::sync::Arc;

use pinion_agent::{Hook, Tool};
use pinion_history::SessionOptions;
use pinion_trace::Tracer;

use crate::budget::Budget;
use crate::steps::StepSender;

/// The caller's choices for a session's lanes.
pub struct LaneOptions {
    /// The value of `--tools`, which is applied after the settings.
    pub tools: Option<Vec<String>>,
    /// The value of `--exclude-tools`.
    pub exclude_tools: Vec<String>,
    /// The embedding program's tools.
    pub native_tools: Vec<Arc<dyn Tool>>,
    /// The embedding program's hooks, which run after the plugins.
    pub hooks: Vec<Arc<dyn Hook>>,
    /// The limits of each lane that is no subagent.
    pub budget: Budget,
    /// Takes the spans of runs.
    pub tracer: Tracer,
    /// The place for subagents' sessions. It is `None` if the session itself is not saved.
    pub sessions: Option<SessionOptions>,
    /// Takes plugins' steps, if the user interface does not.
    pub steps: Option<StepSender>,
    /// Whether files and commands are under pinion's sandbox, and not in a backend of the embedding program's.
    pub has_sandbox: bool,
    /// Whether files are saved for a rewind.
    pub takes_snapshots: bool,
}
