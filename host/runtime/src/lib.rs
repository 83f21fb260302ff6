//! Runs plugins: WebAssembly components that reach the world only through the imports of `wit/`.
//!
//! A [`Plugin`] is its bytes and its manifest until it is first called. Then it is compiled, or loaded
//! from the cache. Each call gets a fresh instance, so calls run in parallel, cancelling is dropping,
//! and a trap spoils nothing but that call. The cost is an instantiation for each call.
//!
//! A [`Runtime`] can serve many sessions. What a plugin may touch in one of them is its [`Environment`].

mod bindings;
mod cache;
mod engine;
mod environment;
mod exports;
mod grants;
mod imports;
mod instance;
mod limits;
mod manifest;
mod plugin;
mod sections;

pub use engine::Runtime;
pub use environment::{Environment, Notice, NoticeSink};
pub use exports::compaction::PluginCompactor;
pub use exports::tool::PluginTool;
pub use imports::http::{Endpoint, HttpClient};
pub use limits::Limits;
pub use manifest::{AuthScheme, Capabilities, Manifest, ProviderEntry, StrategyEntry, ToolEntry};
pub use plugin::{LoadError, Plugin};
