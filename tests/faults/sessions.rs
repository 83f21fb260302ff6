//! Saving sessions, and copying them: forks, migration, moves, the import from pi and exports.

use std::fs;
use std::path::{Path, PathBuf};

use pinion::tree::store::{JsonlStore, SqliteStore, Store};
use pinion_test_support::World;
use serde_json::{Value, json};

use super::{agent, at_each_write, contents, pinion, succeed, world};

type Lines = Vec<Vec<u8>>;

/// The lines of each session in one store, the last used first.
fn saved(world: &World, kind: &str) -> Vec<Lines> {
    let folder = world.agent_dir.join("sessions");
    let store: Box<dyn Store> = match kind {
        "jsonl" => Box::new(JsonlStore::by_workspace(folder)),
        _ => Box::new(SqliteStore::new(folder.join("sessions.db"))),
    };
    let lines = |location: &str| {
        let (mut log, mut positions) = (store.read(location).unwrap(), Vec::new());
        log.scan(&mut |position, _| positions.push(position)).unwrap();
        positions.into_iter().map(|position| log.read(position).unwrap()).collect()
    };
    store.list(Some(&world.work)).unwrap().iter().map(|session| lines(&session.location)).collect()
}

fn world_with(kind: &str) -> World {
    let world = world();
    world.configure(&json!({"sessionStore": kind}), &json!({}), &json!({}));
    world
}

/// The prompts in the last request.
fn prompts_sent(world: &World) -> Vec<String> {
    let items = world.server.received().pop().unwrap().items;
    items.iter().filter(|item| item["kind"] == "user").map(|item| item["text"].as_str().unwrap().into()).collect()
}

/// `arguments` add a prompt to the `past` ones. What was sent to the model must have been saved.
fn try_prompt(world: &World, arguments: &str, past: &[&str], check: impl Fn()) {
    let requests = std::cell::Cell::new(0);
    let operation = || {
        requests.set(world.server.received().len());
        agent(world, &format!("{arguments} -p tried"), &[])
    };
    at_each_write(world, operation, |trial| {
        let was_sent = world.server.received().len() > requests.get();
        check();
        succeed(agent(world, &format!("{arguments} -p again"), &[]));
        let sent = prompts_sent(world);
        assert!(
            sent == [past, &["tried", "again"]].concat() || (!was_sent && sent == [past, &["again"]].concat()),
            "{sent:?}"
        );
        let replies =
            world.server.received().pop().unwrap().items.iter().filter(|it| it["kind"] == "assistant").count();
        assert!(!trial.has_succeeded || replies == past.len() + 1, "the reply is lost");
    });
}

fn create(kind: &str) {
    try_prompt(&world_with(kind), "-c", &[], || {});
}

fn append(kind: &str) {
    let world = world_with(kind);
    succeed(agent(&world, "-p past", &[]));
    let before = saved(&world, kind).remove(0);
    try_prompt(&world, "-c", &["past"], || assert!(saved(&world, kind)[0].starts_with(&before)));
}

#[test]
fn create_in_jsonl() {
    create("jsonl");
}

#[test]
fn create_in_sqlite() {
    create("sqlite");
}

#[test]
fn append_in_jsonl() {
    append("jsonl");
}

#[test]
fn append_in_sqlite() {
    append("sqlite");
}

/// A session of version 1, with one prompt and its reply.
fn old_session(world: &World) -> String {
    let header = json!({"type": "session", "id": "old", "timestamp": "2025-01-01T00:00:00.000Z", "cwd": world.work});
    let reply = json!({"role": "assistant", "content": [{"type": "text", "text": "reply"}], "stopReason": "stop"});
    let entries =
        [json!({"role": "user", "content": "past"}), reply].map(|it| json!({"type": "message", "message": it}));
    format!("{header}\n{}\n{}\n", entries[0], entries[1])
}

fn fork(kind: &str) {
    let world = world_with(kind);
    succeed(agent(&world, "--session-id original -p past", &[]));
    let original = saved(&world, kind).remove(0);
    // Naming a session opens it as its writer, and asks no model.
    let operation = || agent(&world, "--fork original --name fork -p", &[]);
    at_each_write(&world, operation, |_| {
        succeed(operation());
        let sessions = saved(&world, kind);
        assert!(sessions.len() > 1 && sessions.contains(&original));
        assert!(sessions.iter().all(|lines| lines.starts_with(&original)), "a fork is not whole");
    });
}

#[test]
fn fork_in_jsonl() {
    fork("jsonl");
}

#[test]
fn fork_in_sqlite() {
    fork("sqlite");
}

#[test]
fn migration() {
    let world = world();
    world.write("old.jsonl", old_session(&world));
    try_prompt(&world, "--session old.jsonl", &["past"], || {
        let text = fs::read_to_string(world.path("old.jsonl")).unwrap();
        assert!(text == old_session(&world) || text.matches(r#""id":"0000000"#).count() == 2, "{text}");
    });
}

fn move_between(from: &str, to: &str) {
    let world = world_with(from);
    succeed(agent(&world, "--session-id moved -p past", &[]));
    let before = saved(&world, from);
    at_each_write(
        &world,
        || pinion(&world, &format!("sessions --move-to {to}")),
        |trial| {
            let found = [saved(&world, from), saved(&world, to)].concat();
            assert!(!found.is_empty() && found.iter().all(|lines| *lines == before[0]));
            let which = if trial.nth % 2 == 0 { " --session moved" } else { "" };
            succeed(pinion(&world, &format!("sessions --move-to {to}{which}")));
            assert!(saved(&world, from).is_empty() && saved(&world, to) == before);
        },
    );
}

#[test]
fn move_to_sqlite() {
    move_between("jsonl", "sqlite");
}

#[test]
fn move_to_jsonl() {
    move_between("sqlite", "jsonl");
}

/// The order of keys depends on which run has brought them.
fn with_json_parsed(folder: &Path) -> Vec<(PathBuf, Value)> {
    let parse = |(path, described): (PathBuf, String)| {
        let (mode, text) = described.split_once(' ').unwrap();
        (path, json!([mode, serde_json::from_str(text).unwrap_or_else(|_| json!(text))]))
    };
    contents(folder).into_iter().map(parse).collect()
}

#[test]
fn import_from_pi() {
    let world = world();
    world.write("~/.pi/agent/sessions/--a--/old.jsonl", old_session(&world));
    world.write("~/.pi/agent/settings.json", r#"{"theme": "light", "defaultModel": "m"}"#);
    world.write("~/.pi/agent/auth.json", r#"{"groq": {"type": "api_key", "key": "k"}}"#);
    world.write("~/.pi/agent/models.json", r#"{"providers": {"theirs": {}}}"#);
    let (theirs, operation) = (contents(&world.path("~/.pi")), || pinion(&world, "import pi"));
    let mut elsewhere = operation();
    super::sh(&world, "cp -a ~/.pinion ~/expected");
    elsewhere.args(["--agent-dir", "../expected"]);
    succeed(elsewhere);
    at_each_write(&world, operation, |trial| {
        if !trial.has_succeeded {
            succeed(operation());
        }
        assert_eq!(with_json_parsed(&world.agent_dir), with_json_parsed(&world.path("~/expected")));
        assert_eq!(contents(&world.path("~/.pi")), theirs);
    });
}

#[test]
fn export() {
    let world = world();
    world.write("old.jsonl", old_session(&world));
    let operation = || pinion(&world, "--export old.jsonl page.html");
    let exported = || {
        succeed(operation());
        fs::read(world.path("page.html")).unwrap()
    };
    let earlier = exported();
    world.write("old.jsonl", old_session(&world).replace("past", "later"));
    at_each_write(&world, operation, |trial| {
        let found = fs::read(world.path("page.html")).unwrap();
        assert!(found == exported() || (found == earlier && !trial.has_succeeded));
    });
}
