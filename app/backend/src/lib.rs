//! The default backend, which is this machine under the sandbox, and the search that works on any backend.

mod local;
mod output_files;
mod search;

use std::sync::Arc;

pub use local::Local;
use pinion_runtime::Environment;
use pinion_sandbox::Launcher;

/// An environment with this machine's files and commands, and no settings, storage, user or session.
pub fn environment(launcher: Launcher) -> Environment {
    Environment::new(launcher.policy().clone(), Arc::new(Local::new(launcher)), search::one_by_one)
}
