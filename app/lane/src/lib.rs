//! One running conversation: an agent, wired to the plugins of its session.
//!
//! A [`Lane`] is made of parts that each own their state, and none of them knows the lane. A subagent is a lane on a
//! session of its own. It shares its parent's plugins and sandbox, so it cannot have more.

mod budget;
mod cache;
mod hooks;
mod inbox;
mod lane;
mod models;
mod options;
mod plugin_requests;
mod plugin_state;
mod steps;
mod subagents;
mod tools;
mod write_tracker;

pub use budget::{Budget, Spending};
pub use hooks::Hooks;
pub use inbox::Inbox;
pub use lane::{Lane, Overrides, Parent};
pub use models::ModelSelector;
pub use options::LaneOptions;
pub use steps::{Action as StepAction, StepRequest, StepSender};
pub use tools::{Command, CommandKind, Tools, Toolset};
