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
//! Every function here blocks. That is cheap, because each call gets an instance of its own and the
//! host suspends it while it waits. The price is that nothing in memory lasts from one call to the next.
//!
//! A plugin also compiles for the host's own target, so `cargo test` can check its logic. The imports
//! ([`fs`], [`process`], [`http`] and the rest) panic there.

mod bindings;
pub mod compaction;
mod export;
pub mod provider;
pub mod tool;

pub use bindings::pinion::plugin::types::{Content, Error, ErrorKind, Image, ToolDefinition};

/// Files, under the manifest's grants and the sandbox policy.
pub mod fs {
    pub use crate::bindings::pinion::plugin::fs::{
        Entry, FileKind, Line, Listing, Matches, Metadata, Pattern, Reader, Scope, TempFile, create_temp, open, read,
        read_dir, search, stat, walk, workspace, write,
    };
}

/// Commands, inside the OS sandbox.
pub mod process {
    pub use crate::bindings::pinion::plugin::process::{Child, Command, Event, confinement, spawn};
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

/// Asks the session's model something on the side.
pub mod model {
    pub use crate::bindings::pinion::plugin::model::{Answer, Question, ask};
    pub use crate::bindings::pinion::plugin::reply::{Failure, FailureKind, StopReason};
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

/// Reads one of the settings that the manifest lists. It is an error if the value has another type.
pub fn setting<T: serde::de::DeserializeOwned>(name: &str) -> Result<Option<T>, Error> {
    let Some(json) = bindings::pinion::plugin::state::setting(name) else { return Ok(None) };
    serde_json::from_str(&json).map_err(|cause| Error {
        kind: ErrorKind::Invalid,
        message: format!("The setting {name} in settings.json is wrong: {cause}."),
    })
}

#[doc(hidden)]
pub mod __private {
    pub use crate::bindings::{compaction, provider, tool};
    pub use crate::export::{Exported, section};
}
