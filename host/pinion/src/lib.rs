//! The pinion coding agent, as a library.
//!
//! [`AgentSession`] ties the other crates together: it reads the user's settings and models, puts
//! the plugins in a sandbox, and runs the agent loop on a saved session. Each mode of the command
//! line only drives one.
//!
//! ```no_run
//! # async fn example() -> Result<(), pinion::Error> {
//! let session = pinion::AgentSession::open(pinion::Options::new("."))?;
//! let outcome = session.prompt("Fix the failing test.".into()).await?;
//! println!("{}", outcome.reply().text());
//! # Ok(())
//! # }
//! ```

mod attachment;
mod config;
mod confinement;
mod error;
mod files;
mod history;
mod models;
mod options;
mod plugins;
mod prompt;
mod resources;
mod rewind;
mod router;
mod session;
mod sessions;
mod tool_selection;

pub use config::{Scope, save_setting, save_trust};
pub use error::Error;
pub use files::read_text;
pub use options::{Options, ResourceChoice, SessionChoice, Variables};
pub use pinion_agent as agent;
pub use pinion_runtime::{Notice, NoticeSink};
pub use pinion_sandbox::Mode as SandboxMode;
pub use pinion_session as tree;
pub use pinion_session::Header;
pub use pinion_snapshot as snapshot;
pub use pinion_types as types;
pub use resources::{Skill, Template};
pub use rewind::{RewindPlan, RewindPoint, RewindScope, Rewinder};
pub use session::{AgentSession, BranchSummary};
pub use sessions::{Sessions, StoreKind};

/// The result of work on a session.
pub type Result<T> = std::result::Result<T, Error>;
