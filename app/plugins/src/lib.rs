//! Finds a session's plugins, decides what each is granted, and checks their names against each other.
//!
//! The built-ins are passed in as a value, so a change to one of them does not rebuild this crate.

mod candidate;
mod denials;
mod discovery;
mod scripts;
mod set;

pub use candidate::{Candidate, PluginOptions};
pub use denials::{Denial, denial_log, denials};
pub use discovery::{Discovered, candidates_at, package_places};
pub use scripts::names_scripts;
pub use set::Plugins;
