//! Tests against the real kernel, with real commands.

#![cfg(target_os = "linux")]

mod cleanup;
mod commands;
mod confinement;
mod everyday;
mod files;
mod git;
mod machine;
mod modes;
mod network;
mod policy;
mod properties;
mod warnings;
mod world;
