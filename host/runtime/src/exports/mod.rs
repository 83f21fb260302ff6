//! Calls a plugin's exports, and converts between the contract's types and the host's at that edge.

mod messages;
pub mod provider;
pub mod tool;
