//! Decides which files the agent may touch, and starts commands that are held to the same decision.
//!
//! One [`Policy`] serves both. File tools run inside the host, so they ask it for a
//! [`ReadablePath`] or a [`WritablePath`]. Commands can do anything, so a [`Launcher`] has the
//! kernel enforce it.
//!
//! The main design choice is one confined *supervisor* per launcher, which starts every command.
//! Confinement is paid for once, so a command costs little more than a bare shell. And all
//! commands share one sandbox, so a server that one starts is there for the next. The cost is
//! two small processes per session, and rules that are fixed when the supervisor starts.
//!
//! The supervisor is the current executable, run again and taken over before `main`. A program
//! needs no call to set that up, but this crate must be linked into the executable itself,
//! not into a library that it loads later.

mod child;
mod connection;
mod error;
mod file;
mod git;
mod launcher;
#[cfg(target_os = "linux")]
mod linux;
mod mode;
mod network;
mod nofollow;
mod places;
mod plan;
mod policy;
mod resolve;
mod rules;
#[cfg(any(test, not(target_os = "linux")))]
mod seatbelt;
mod supervisor;
mod wire;

pub use child::Child;
pub use error::Error;
pub use file::{ReadablePath, WritablePath};
pub use launcher::{Command, Launcher};
pub use mode::Mode;
pub use network::{HostPattern, Network};
pub use places::Cache;
pub use policy::{Policy, PolicyConfig};
