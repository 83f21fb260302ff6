//! Tests against the real kernel, with real commands.

#![cfg(target_os = "linux")]

mod caches;
mod cleanup;
mod commands;
mod confinement;
mod downloads;
mod everyday;
mod files;
mod git;
mod machine;
mod modes;
mod network;
mod permissions;
mod policy;
mod properties;
mod remotes;
mod servers;
mod warnings;
mod world;
