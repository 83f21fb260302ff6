//! Slash commands.

use crate::bindings::commands::exports::pinion::plugin::commands as contract;
use crate::export::{Exported, log_panics};
use crate::tool::Result;

/// The commands that the manifest lists.
pub trait Commands {
    /// Runs `/name arguments`. The user is shown an error.
    fn run(name: &str, arguments: &str) -> Result<()>;
}

impl<T: Commands> contract::Guest for Exported<T> {
    fn run(invocation: contract::Invocation) -> std::result::Result<(), String> {
        log_panics();
        T::run(&invocation.name, &invocation.arguments).map_err(|failure| failure.0)
    }
}
