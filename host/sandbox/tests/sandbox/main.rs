//! Tests against the real kernel, with real commands.

#![cfg(target_os = "linux")]

mod cleanup;
mod commands;
mod confinement;
mod everyday;
mod files;
mod machine;
mod policy;
mod properties;
mod warnings;
mod world;
