//! Saves a workspace's files before the agent changes them, and goes back to before a prompt.

mod authorship;
mod backend;
mod files;
mod journal;
mod progress;
mod project;
mod records;
mod rewinder;
mod saving;
mod workspace;

pub use backend::SavingBackend;
pub use files::{ChangeTimes, LocalFiles, SavedFiles, Taken};
pub use rewinder::{RewindPlan, RewindPoint, RewindScope, Rewinder};
pub use saving::Saver;
