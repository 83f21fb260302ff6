//! Decides which files the agent may touch, and starts commands that are held to the same decision.
//!
//! One [`Policy`] serves both. File tools run inside the host, so they ask it for a
//! [`ReadablePath`] or a [`WritablePath`]. Commands can do anything, so a [`Launcher`] has the
//! kernel enforce it.
//!
//! The main design choice is one long-lived *sandbox* per launcher, in which a confined *supervisor* starts every
//! command. Confinement is paid for once, so a command costs little more than a bare shell. The kernel's rules for
//! files cannot be changed, so a change of them starts another supervisor in the same sandbox. Commands share their
//! processes and their network, so a server that one starts is there for the next. The cost is three small processes
//! per session.
//!
//! The supervisor is the current executable, run again and taken over before `main`. A program
//! needs no call to set that up, but this crate must be linked into the executable itself,
//! not into a library that it loads later.

mod activity;
mod child;
mod connection;
mod environment;
mod error;
mod file;
mod git;
mod hard_links;
mod launcher;
#[cfg(target_os = "linux")]
mod linux;
mod mode;
mod network;
mod nofollow;
mod permission;
mod places;
mod plan;
mod policy;
mod registries;
mod resolve;
mod rules;
#[cfg(any(test, not(target_os = "linux")))]
mod seatbelt;
mod storage;
mod supervisor;
mod wire;

pub use child::Child;
pub use environment::add_git_setting;
pub use error::Error;
pub use file::{ReadablePath, WritablePath};
pub use git::check_interrupted_sessions;
pub use launcher::{Command, Launcher};
pub use mode::Mode;
pub use network::{HostPattern, Network};
pub use permission::{Approver, Denial, Grant, Lifetime, Permission, SandboxRequest};
pub use policy::{Lease, Policy, PolicyConfig};
