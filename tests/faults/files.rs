//! The files that pinion replaces. Each is the old one or the new one.

use std::fs::{self, File};
use std::process::Command;

use pinion_test_support::{Reply, World};
use serde_json::json;

use super::{agent, at_each_write, pinion, sh, succeed, world};

/// `has_told` says whether a run that ended well has reported a failure all the same.
fn try_replacing(world: &World, path: &str, operation: impl Fn() -> Command, has_told: impl Fn() -> bool) {
    let content = || fs::read_to_string(world.path(path)).unwrap();
    let old = content();
    succeed(operation());
    let new = content();
    assert_ne!(old, new);
    world.write(path, &old);
    at_each_write(world, &operation, |trial| {
        let is_new = content() == new;
        assert!(is_new || (content() == old && (!trial.has_succeeded || has_told())), "{:?}", content());
        // A file with hard links has a backup while it is overwritten. A kill before that begins leaves it for good.
        if let Ok(backup) = fs::read_to_string(world.path("file.pinion-new")) {
            assert!(backup == new && !is_new && !trial.has_succeeded);
            fs::remove_file(world.path("file.pinion-new")).unwrap();
        }
        if !is_new {
            succeed(operation());
            assert_eq!(content(), new);
        }
    });
}

#[test]
fn saved_keys() {
    let world = world();
    world.write("~/.pinion/auth.json", r#"{"openai": {"type": "api_key", "key": "kept"}}"#);
    world.write("key", "new-key\n");
    let login = || {
        let mut command = pinion(&world, "auth login groq");
        command.stdin(File::open(world.path("key")).unwrap());
        command
    };
    try_replacing(&world, "~/.pinion/auth.json", login, || false);
}

#[test]
fn settings() {
    let world = world();
    world.write("~/.pi/agent/settings.json", r#"{"theme": "light"}"#);
    try_replacing(&world, "~/.pinion/settings.json", || pinion(&world, "import pi"), || false);
}

fn try_tool(world: &World, call: Reply) {
    let has_told = || world.server.received().pop().unwrap().raw.contains("No space left");
    try_replacing(world, "file", || agent(world, "--no-session -p go", std::slice::from_ref(&call)), has_told);
}

fn edit() -> Reply {
    Reply::call("edit", json!({"path": "file", "edits": [{"oldText": "old", "newText": "new and longer"}]}))
}

#[test]
fn a_file_by_write() {
    let world = world();
    world.write("file", "old, and longer than the new\n");
    try_tool(&world, Reply::call("write", json!({"path": "file", "content": "new\n"})));
}

#[test]
fn a_file_by_edit() {
    let world = world();
    world.write("file", "old\nrest\n");
    try_tool(&world, edit());
}

#[test]
fn a_file_with_a_hard_link_by_edit() {
    let world = world();
    sh(&world, r"printf 'old\nrest\n' > file; ln file link");
    try_tool(&world, edit());
}
