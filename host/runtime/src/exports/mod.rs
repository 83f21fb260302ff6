//! Calls a plugin's exports, and converts between the contract's types and the host's at that edge.

pub mod compaction;
pub mod messages;
pub mod provider;
pub mod tool;
