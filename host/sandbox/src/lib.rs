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
//! This crate knows no toolchain, no git and no HTTP. A policy gets those as its [`extension::Extensions`].
//!
//! The supervisor is the current executable, run again and taken over before `main`. A program
//! needs no call to set that up, but this crate must be linked into the executable itself,
//! not into a library that it loads later.

mod activity;
mod child;
mod connection;
mod error;
pub mod extension;
mod file;
mod launcher;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod macos;
mod mode;
mod network;
mod permission;
mod plan;
mod planner;
mod policy;
mod resolve;
mod rules;
#[cfg(any(test, not(target_os = "linux")))]
mod seatbelt;
mod storage;
mod supervisor;
#[cfg(test)]
mod tests;
mod wire;

pub use child::Child;
pub use error::Error;
pub use file::{ReadablePath, WritablePath};
pub use launcher::{Command, Launcher, command_line};
pub use mode::Mode;
pub use network::{HostPattern, Network};
pub use permission::{Approver, Denial, Grant, Lease, Lifetime, Permission, SandboxRequest};
pub use policy::{Policy, PolicyConfig};
