//! Named endpoints: the programs and addresses that the user has listed for a plugin to open, such as MCP servers.
//!
//! This crate starts and reaches them, and holds their secrets. What is said to them is the plugin's business.

mod entry;
mod list;
mod manager;
mod programs;
mod sign_ins;
mod variables;

pub use list::{require_endpoint, save_endpoint};
pub use manager::NamedEndpoints;
pub use programs::{Program, Programs, RemotePrograms};
