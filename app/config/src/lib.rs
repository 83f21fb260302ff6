//! The user's and the project's settings, trust in projects, and reading and editing the files that hold them.
//!
//! The other crates of the product build on this one. It names the files of the agent directory, so that the sandbox
//! can hide a file without knowing the crate that reads it.

pub mod claude;
mod context;
pub mod edit;
mod files;
mod layers;
mod merge;
mod mirror;
mod names;
mod ports;
mod project;
mod sandbox;
mod settings;
pub mod trust;

pub use context::{Context, Variables};
pub use files::{parse_json, read_bytes, read_json, read_text, to_text};
pub use layers::{Config, Layer, Scope, save_setting};
pub use mirror::{Mirror, trust_command, users_folder};
pub use names::*;
pub use ports::{PORT_IN_USE_FILE, USUAL_PORT_FILE, is_web_port};
pub use project::{NEEDS_TRUST, PROJECT_FOLDERS, SHARED_SKILLS, project_folder, real_workspace};
pub use sandbox::{PassedVariables, SandboxSettings};
pub use settings::{NamedRemote, RewindSettings, Settings, StoreKind, SubagentSettings};
