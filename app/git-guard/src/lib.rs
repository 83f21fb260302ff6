//! Keeps the agent from changing what the user's own git runs, or where it pushes.
//!
//! Hooks and configs that exist are made read-only. A path that does not exist yet cannot be, so the guard also
//! records a baseline before the agent's changes, and sets aside afterwards what was planted.

mod config;
mod guard;
mod planted;
mod program;
mod remotes;
mod repositories;
mod repository;
mod scan;
mod stand_ins;

pub use guard::{GitGuard, check_interrupted_sessions};
pub use program::{add_git_setting, users_program};
pub use remotes::ssh_address;
pub use repositories::Repositories;
