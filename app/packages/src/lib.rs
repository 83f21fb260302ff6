//! Installs packages of plugins, skills, templates and themes, and pins what the user agreed to.
//!
//! Installing has two steps with the user's decision between them. [`Manager::offer`] fetches a package into memory
//! and reads its manifests. [`Manager::install`] writes those very bytes and their grants. Nothing of a package is run.
//!
//! The lock file in the agent directory is the only record of consent. A project's lock file only says what the
//! project would like. [`Installed::load`] reads both at every start, so it opens no plugin that it has seen before.

mod conflicts;
mod contents;
mod error;
mod fetch;
mod index;
mod installed;
mod listing;
mod lock;
mod manager;
mod offer;
mod places;
mod records;
mod scripts;
mod source;
mod store;
pub mod wording;

pub use error::{Error, Result, inert_line};
pub use fetch::Progress;
pub use installed::{Installed, InstalledPlugin, InstalledScript, Refused};
pub use listing::{Listed, ListedPlugin, Listing};
pub use lock::ScriptRights;
pub use manager::Manager;
pub use offer::{Offer, OfferedPlugin, Request, TriedScript};
pub use places::{LOCK_FILE, Places, Scope};
pub use records::State;
pub use scripts::{entries_in, is_script, script_name, unreadable_in};
