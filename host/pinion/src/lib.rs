//! The pinion coding agent, as a library.
//!
//! [`AgentSession`] ties the other crates together: it reads the user's settings and models, puts
//! the plugins in a sandbox, and runs the agent loop on a saved session. Each mode of the command
//! line only drives one.
//!
//! [`Options`] also takes native tools, providers, hooks, resources, a session store, a [`backend`] for files and
//! commands, and an [`Engine`] that many sessions share.
//!
//! ```no_run
//! # async fn example() -> Result<(), pinion::Error> {
//! let session = pinion::AgentSession::open(pinion::Options::new("."))?;
//! let outcome = session.prompt("Fix the failing test.".into()).await?;
//! println!("{}", outcome.reply().text());
//! session.close().await?;
//! # Ok(())
//! # }
//! ```

mod attachment;
mod budget;
mod checkup;
mod config;
mod confinement;
mod confirm;
mod endpoints;
mod engine;
mod error;
mod export;
mod files;
mod history;
mod lane;
mod loadout;
mod models;
mod options;
mod otlp;
mod pi_import;
mod plugins;
mod preferences;
mod prompt;
mod resources;
mod rewind;
mod session;
mod session_folder;
mod sessions;
mod shared;
mod supplied;
mod tool_selection;
mod variables;

pub use attachment::quoted_file;
pub use budget::Budget;
pub use checkup::{Finding, checkup};
pub use config::{Scope, save_setting, save_trust};
pub use confinement::launcher;
pub use endpoints::{require_endpoint, save_endpoint};
pub use engine::Engine;
pub use error::Error;
pub use files::{read_json, read_text};
pub use lane::Overrides;
pub use models::{Account, Models, refresh_catalog};
pub use options::{Options, ResourceChoice, SessionChoice};
pub use pi_import::{Imported, import_from_pi, pi_directory};
pub use pinion_agent as agent;
pub use pinion_auth::SignInUi;
pub use pinion_packages as packages;
pub use pinion_runtime as runtime;
pub use pinion_runtime::{Notice, NoticeSink, backend};
pub use pinion_sandbox as sandbox;
pub use pinion_sandbox::Mode as SandboxMode;
pub use pinion_session as tree;
pub use pinion_session::Header;
pub use pinion_snapshot as snapshot;
pub use pinion_trace as trace;
pub use pinion_types as types;
pub use plugins::builtin_manifests;
pub use plugins::denials::{Denial, denials};
pub use plugins::scripts::names_scripts;
pub use plugins::standalone::{call_tool, plugin_flags, run_command};
pub use preferences::Preferences;
pub use resources::ThemeFile;
pub use rewind::{RewindPlan, RewindPoint, RewindScope, Rewinder};
pub use session::{AgentSession, BranchSummary, Command, CommandKind, LoadedPlugin, NextSession, ShellCommand};
pub use session_folder::UnknownFolder;
pub use sessions::{Sessions, StoreKind};
pub use shared::UNGUARDED_QUESTION;
pub use supplied::{NativeProvider, ResourceKind, SuppliedResource};
pub use variables::Variables;

/// The result of work on a session.
pub type Result<T> = std::result::Result<T, Error>;
