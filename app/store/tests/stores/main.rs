//! The stores: one suite that all pass, and what is particular to each.

mod copying;
mod crashes;
mod headers;
mod jsonl;
mod links;
mod listing;
mod migration;
mod replaced;
mod sqlite;
mod suite;
mod tree;

use std::path::Path;

use pinion_session::{Header, Link};
use pinion_store::{JsonlStore, Log, MemoryStore, SqliteStore, Store};
use serde_json::{Value, json};

const STORES: [&str; 3] = ["jsonl", "memory", "sqlite"];

fn store_in(dir: &Path, kind: &str) -> Box<dyn Store> {
    match kind {
        "jsonl" => Box::new(JsonlStore::by_workspace(dir.join("sessions"))),
        "sqlite" => Box::new(SqliteStore::new(dir.join("sessions.db"))),
        "memory" => Box::new(MemoryStore::default()),
        other => panic!("there is no store called {other}"),
    }
}

fn header() -> Header {
    Header::new(Path::new("/work"))
}

/// The entry `e{number}`, which follows the one before it.
fn entry(number: usize, kind: &str, fields: Value) -> String {
    let parent = number.checked_sub(1).map(|parent| format!("e{parent}"));
    let mut entry =
        json!({"type": kind, "id": format!("e{number}"), "parentId": parent, "timestamp": "2026-01-01T00:00:00.000Z"});
    entry.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    entry.to_string()
}

fn prompt(number: usize, text: &str) -> String {
    entry(number, "message", json!({"message": {"role": "user", "content": text}}))
}

fn prompts(count: usize) -> Vec<String> {
    (0..count).map(|number| prompt(number, "hello")).collect()
}

/// Each way to spend, with a cost of its own bit, among entries that only look like one.
fn spending() -> Vec<String> {
    let usage =
        |cost: u64| json!({"input": cost * 10, "output": 1, "totalTokens": cost * 10 + 1, "cost": {"total": cost}});
    let reply = json!({"role": "assistant", "content": [], "provider": "p", "model": "m", "usage": usage(1)});
    vec![
        prompt(0, r#"what is "usage":{"input":1}?"#),
        entry(1, "message", json!({"message": reply})),
        entry(2, "message", json!({"message": {"role": "toolResult", "content": [], "details": {"usage": usage(64)}}})),
        entry(3, "usage", json!({"kind": "title", "provider": "q", "model": "n", "usage": usage(2)})),
        entry(4, "compaction", json!({"summary": "s", "firstKeptEntryId": "e4", "usage": usage(4)})),
        entry(5, "branch_summary", json!({"summary": "s", "fromId": "e1", "usage": usage(8)})),
        entry(6, "compaction", json!({"summary": "free", "firstKeptEntryId": "e6"})),
        entry(7, "message", json!({"message": {"content": [], "usage": usage(16), "role": "toolResult"}})),
        entry(8, "custom", json!({"customType": "pinion.run", "usage": usage(128)})),
    ]
}

/// Returns the location of the session, which is closed again.
fn save(store: &dyn Store, header: Header, lines: &[String]) -> String {
    let mut log = store.create(header).unwrap();
    lines.iter().for_each(|line| _ = log.append(line).unwrap());
    log.location().into()
}

/// Also checks that each link is that of its line.
fn bytes_in(log: &mut dyn Log) -> Vec<Vec<u8>> {
    let mut scanned = Vec::new();
    log.scan(&mut |position, link| scanned.push((position, format!("{link:?}")))).unwrap();
    let read = |(position, link)| {
        let line = log.read(position).unwrap();
        assert_eq!(link, format!("{:?}", Link::from_json(&line)));
        line
    };
    scanned.into_iter().map(read).collect()
}

fn lines_at(store: &dyn Store, location: &str) -> Vec<String> {
    bytes_in(&mut *store.read(location).unwrap()).into_iter().map(|line| String::from_utf8(line).unwrap()).collect()
}

fn locations(store: &dyn Store, workspace: Option<&str>) -> Vec<String> {
    store.list(workspace.map(Path::new)).unwrap().into_iter().map(|session| session.location).collect()
}

fn names_in(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        folder.read_dir().unwrap().map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

fn mode_of(path: impl AsRef<Path>) -> u32 {
    std::os::unix::fs::MetadataExt::mode(&path.as_ref().metadata().unwrap()) & 0o777
}

/// The same cases on every run.
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(3);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
