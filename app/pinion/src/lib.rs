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

pub mod agent;
pub mod trace;
pub mod tree;

mod doctor;
mod models;
mod opening;
mod options;
mod preferences;
mod remotes;
mod session;
mod standalone;
mod trial;

pub use doctor::{Finding, check_setup};
pub use models::Models;
pub use options::{Engine, Options};
pub use pinion_auth::SignInUi;
pub use pinion_builtins::manifests as builtin_manifests;
pub use pinion_config::trust::save_trust;
pub use pinion_config::{Context, Mirror, Scope, StoreKind, Variables, check_name, read_json, read_text, save_setting};
pub use pinion_default_sandbox as sandbox;
pub use pinion_endpoints::{require_endpoint, save_endpoint};
pub use pinion_error::{Error, Result, UnknownFolder};
pub use pinion_history::{SessionChoice, Sessions};
pub use pinion_import::{Imported, import_from_claude, import_from_codex, import_from_pi};
pub use pinion_inspection as inspection;
pub use pinion_lane::{Budget, Command, CommandKind, Overrides, StepAction, StepRequest, StepSender};
pub use pinion_loader::{LoadedPlugin, UNGUARDED_QUESTION};
pub use pinion_machine as machine;
pub use pinion_models::{Account, NativeProvider, Registry, refresh_catalog};
pub use pinion_packages as packages;
pub use pinion_plugins::{Denial, denials, names_scripts};
pub use pinion_remote as remote;
pub use pinion_resources::{ResourceChoice, ResourceKind, SuppliedResource, ThemeFile};
pub use pinion_rewind::{RewindPlan, RewindPoint, RewindScope, Rewinder};
pub use pinion_runtime as runtime;
pub use pinion_runtime::{Notice, NoticeSink, backend};
pub use pinion_sandbox::Mode as SandboxMode;
pub use pinion_session::Header;
pub use pinion_snapshot as snapshot;
pub use pinion_types as types;
pub use preferences::Preferences;
pub use session::{
    AgentSession, BranchSummary, ExternalCommand, ExternalFeed, ExternalStatus, NextSession, ShellCommand, quoted_file,
};
pub use standalone::{call_tool, has_subcommand, launcher, plugin_flags, run_command};
pub use trial::try_extensions;
