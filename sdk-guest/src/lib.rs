//! Write a pinion plugin in Rust: implement one trait and call [`plugin!`].
//!
//! ```
//! use pinion_sdk::tool::{Call, Output, Result, Tool};
//!
//! #[derive(serde::Deserialize)]
//! struct Greet {
//!     name: String,
//! }
//!
//! impl Tool for Greet {
//!     fn run(self, _: &Call) -> Result<Output> {
//!         Ok(Output::text(format!("Hello, {}!", self.name)))
//!     }
//! }
//!
//! pinion_sdk::plugin! {
//!     manifest: r#"{
//!         "name": "greet",
//!         "version": "1.0.0",
//!         "tools": [{
//!             "name": "greet",
//!             "description": "Greets someone.",
//!             "parameters": {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}
//!         }]
//!     }"#,
//!     tool: Greet,
//! }
//! ```
//!
//! Most functions here block. That is cheap, because each call gets an instance of its own and the
//! host suspends it while it waits. The price is that nothing in memory lasts from one call to the next.
//! A [`service`] stays running, and [`concurrent`] waits for several things at once.
//!
//! A plugin also compiles for the host's own target, so `cargo test` can check its logic. The imports
//! ([`fs`], [`process`], [`http`] and the rest) panic there.

mod bindings;
pub mod commands;
pub mod compaction;
pub mod concurrent;
pub mod crew;
mod download;
mod export;
pub mod hooks;
pub mod provider;
pub mod scratch;
pub mod script;
pub mod service;
pub mod session;
pub mod state;
pub mod tool;
pub mod tools;
pub mod ui;

pub use bindings::pinion::plugin::types::{Content, Error, ErrorKind, Image, ToolDefinition};
pub use download::Download;

/// Files, under the manifest's grants and the sandbox policy.
pub mod fs {
    pub use crate::bindings::pinion::plugin::fs::{
        Alteration, Entry, FileKind, Line, Listing, Matches, Metadata, Pattern, Reader, Scope, TempFile, alter,
        create_temp, open, read, read_dir, real_path, search, stat, walk, workspace, write,
    };
}

/// Commands, inside the OS sandbox.
pub mod process {
    pub use crate::bindings::pinion::plugin::process::{
        Child, Command, Event, Opening, confinement, is_network_closed, spawn, spawn_unconfined, widen_sandbox,
    };
}

/// Commands that outlive a call.
pub mod jobs {
    pub use crate::bindings::pinion::plugin::jobs::{Job, Output, all, read, start, stop};
}

/// Streaming HTTP.
pub mod http {
    pub use crate::bindings::pinion::plugin::http::{Body, Endpoint, Request, Response, send};
}

/// The conversation, as a model is to see it.
pub mod messages {
    pub use crate::bindings::pinion::plugin::messages::{
        AssistantMessage, Block, Message, SystemMessage, TextBlock, ThinkingBlock, ToolCall, ToolResultMessage,
        UserMessage,
    };
}

/// The user's models, and child agents.
pub mod model {
    pub use crate::bindings::pinion::plugin::model::{
        AgentProfile, Answer, Assignment, Child, Ending, ModelInfo, Question, Report, agents, ask, available, current,
        select, start_child,
    };
    pub use crate::bindings::pinion::plugin::reply::{Failure, FailureKind, StopReason, Usage};
}

/// Time. `std::time::Instant::now` traps in a plugin.
pub mod clock {
    pub use crate::bindings::pinion::plugin::clock::{monotonic_ms, sleep, unix_ms};
}

/// Notes for the user.
pub mod log {
    pub use crate::bindings::pinion::plugin::log::{Level, log};
}

/// Randomness from the operating system.
pub mod random {
    pub use crate::bindings::pinion::plugin::random::next_u64;
}

fn invalid(message: String) -> Error {
    Error { kind: ErrorKind::Invalid, message }
}

#[doc(hidden)]
pub mod __private {
    pub use crate::bindings::{commands, compaction, hooks, provider, service, tool, translator};
    pub use crate::export::{Exported, section};
}
