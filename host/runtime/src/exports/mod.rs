//! Calls a plugin's exports, and converts between the contract's types and the host's at that edge.

mod by_mail;
mod commands;
pub mod compaction;
pub mod hooks;
pub mod messages;
pub mod output;
pub mod provider;
pub mod tool;
mod translator;
