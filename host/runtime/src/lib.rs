//! Runs plugins: WebAssembly components that reach the world only through the imports of `wit/`.
//!
//! A [`Plugin`] is its bytes and its manifest until it is first called. Then it is compiled, or loaded
//! from the cache. Each call gets a fresh instance, so calls run in parallel, cancelling is dropping,
//! and a trap spoils nothing but that call. The cost is an instantiation for each call.
//! Only a plugin that is one of the [`Services`] keeps an instance.
//!
//! A [`Runtime`] can serve many sessions. What a plugin may touch in one of them is its [`Environment`].

pub mod access;
pub mod backend;
mod bindings;
mod cache;
mod capability;
mod embedded;
mod endpoints;
mod engine;
mod environment;
mod exports;
mod grants;
mod http;
mod imports;
mod instance;
mod jobs;
mod limits;
mod manifest;
mod nesting;
mod pipe;
mod plugin;
mod prefix;
mod script;
mod seen_files;
mod service;

pub use access::{SessionAccess, Ui, UiApprover};
pub use cache::Form;
pub use capability::{Capabilities, Capability, Right};
pub use embedded::Embedded;
pub use endpoints::{Address, EndpointListing, Endpoints, ListedEndpoint};
pub use engine::Runtime;
pub use environment::{DenialSink, Environment, Notice, NoticeSink, OutputSink, ScriptSandbox};
pub use exports::compaction::PluginCompactor;
pub use exports::hooks::{HookAnswer, HookEvent};
pub use exports::tool::{PluginTool, SANDBOX_NOTE};
pub use http::{Endpoint, HttpClient, Signer, Tap, is_loopback};
pub use jobs::{Job, JobOwner, Jobs};
pub use limits::Limits;
pub use manifest::{
    AuthScheme, CommandEntry, EVENTS, FileUse, FlagEntry, Manifest, ProviderEntry, StrategyEntry, ToolEntry,
};
pub use nesting::Nesting;
pub use pinion_sandbox::{Lifetime, Permission, SandboxRequest};
pub use plugin::{Fetch, Plugin};
pub use script::{AgentWrites, Script, ScriptPlaces};
pub use seen_files::SeenFiles;
pub use service::{Additions, Group, RegisteredProvider, RegisteredTool, Services};
