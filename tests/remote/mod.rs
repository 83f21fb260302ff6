//! Tools on another machine: a connection that breaks, the ways to reach one, and the copy of the binary.

mod connection;
mod setup;
mod transports;

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use pinion_test_support::World;

use crate::unattended::fixture::PINION;

/// pinion, with the world's workspace on the host `box`.
fn on_box(world: &World) -> Command {
    let mut command = world.command(PINION);
    command.arg(format!("--remote=box:{}", world.work.display()));
    command
}

/// The text of each tool result of the last session.
fn results(world: &World) -> Vec<String> {
    let results = world.session().into_iter().filter(|entry| entry["message"]["role"] == "toolResult");
    results.map(|entry| entry["message"]["content"][0]["text"].as_str().unwrap().into()).collect()
}

/// Puts a script on the world's `PATH`, before any program of its name.
fn add_program(world: &mut World, name: &str, script: &str) {
    let path = format!("~/bin/{name}");
    world.write(&path, format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(world.path(&path), PermissionsExt::from_mode(0o755)).unwrap();
    world.env.insert("PATH".into(), format!("{}:{}", world.path("~/bin").display(), world.env["PATH"]));
}

/// Whether a process holds the lock on this file.
fn is_locked(world: &World, name: &str) -> bool {
    File::open(world.path(name)).is_ok_and(|file| file.try_lock().is_err())
}
