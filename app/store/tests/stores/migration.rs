//! Files of versions 1 and 2.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use pinion_session::{Branch, Error, Tree};
use pinion_store::{JsonlStore, Store, copy};
use pinion_types::Message;

use crate::{lines_at, mode_of, names_in, prompt};

const FIRST: &str = r#"{"type":"session","id":"old","timestamp":"2025-01-01T00:00:00.000Z","cwd":"/work","modelId":"m"}
{"type":"message","z":1.50,"message":{"role":"user","content":"dropped \ud83d"},"a":12345678901234567890123}
{"type":"mess
{"type":"message","message":{"role":"user","content":"kept"}}
{"type":"compaction","summary":"past","firstKeptEntryIndex":2,"tokensBefore":9}
{"type":"message","message":{"customType":"t","role":"hookMessage","content":"note"}}
"#;

const FIRST_MIGRATED: &str = r#"{"type":"session","version":3,"id":"old","timestamp":"2025-01-01T00:00:00.000Z","cwd":"/work","modelId":"m"}
{"type":"message","id":"00000001","parentId":null,"z":1.50,"message":{"role":"user","content":"dropped \ud83d"},"a":12345678901234567890123}
{"type":"mess
{"type":"message","id":"00000002","parentId":"00000001","message":{"role":"user","content":"kept"}}
{"type":"compaction","id":"00000003","parentId":"00000002","summary":"past","firstKeptEntryId":"00000002","tokensBefore":9}
{"type":"message","id":"00000004","parentId":"00000003","message":{"customType":"t","role":"custom","content":"note"}}
"#;

const SECOND: &str = r#"{"type":"session","id":"old","cwd":"/work","version":2}
{"type": "message", "id": "a", "parentId": null, "message": {"role": "user", "content": "hookMessage"}}
{"type":"message","message":{"role":"hookMessage","content":"note"},"id":"b","parentId":"a"}
{"type":"theirs","id":"c","parentId":"b","message":{"role":"hookMessage"}}
"#;

fn cases() -> [(&'static str, String); 2] {
    let second =
        SECOND.replace(r#""version":2"#, r#""version":3"#).replace(r#"hookMessage","content"#, r#"custom","content"#);
    [(FIRST, FIRST_MIGRATED.into()), (SECOND, second)]
}

fn file_with(text: &str) -> (tempfile::TempDir, JsonlStore, String) {
    let dir = tempfile::tempdir().unwrap();
    let (store, path) = (JsonlStore::flat(dir.path().into()), dir.path().join("old.jsonl"));
    fs::write(&path, text).unwrap();
    (dir, store, path.to_str().unwrap().into())
}

#[test]
fn opening_migrates_the_file_behind_a_link_and_keeps_it_locked() {
    for (old, new) in cases() {
        let (dir, store, location) = file_with(old);
        let link = dir.path().join("link.jsonl");
        symlink("old.jsonl", &link).unwrap();
        fs::set_permissions(&location, Permissions::from_mode(0o640)).unwrap();
        let mut log = store.open(link.to_str().unwrap()).unwrap();
        assert!(matches!(store.open(&location), Err(Error::InUse { .. })));
        log.append(&prompt(9, "next")).unwrap();
        assert_eq!(fs::read_to_string(&location).unwrap(), format!("{new}{}\n", prompt(9, "next")));
        assert!(link.is_symlink());
        assert_eq!(mode_of(&location), 0o640);
        assert_eq!(names_in(dir.path()), ["link.jsonl", "old.jsonl"]);
    }
}

#[test]
fn reading_and_copying_leave_the_file_as_it_is() {
    for (old, new) in cases() {
        let (dir, store, location) = file_with(old);
        assert_eq!(lines_at(&store, &location), new.lines().skip(1).collect::<Vec<_>>());
        let mut log = store.read(&location).unwrap();
        assert!(matches!(log.append(&prompt(9, "next")), Err(Error::ReadOnly { .. })));
        let header = log.header().clone();
        let copied = copy(&mut *log, &JsonlStore::flat(dir.path().join("copies")), header).unwrap();
        assert_eq!(fs::read_to_string(copied.location()).unwrap(), new);
        assert_eq!(fs::read_to_string(&location).unwrap(), old);
    }
}

#[test]
fn a_cut_keeps_the_entry_that_it_counted_to_or_none() {
    for (index, kept) in [(1, 2), (2, 1), (0, 0), (4, 0), (99, 0)] {
        let (_dir, store, location) = file_with(&FIRST.replace(r#"Index":2"#, &format!(r#"Index":{index}"#)));
        let branch = Branch::main(Tree::load(store.open(&location).unwrap()).unwrap()).unwrap();
        let messages: Vec<_> = branch.context().iter().map(|projected| &*projected.message).collect();
        let [Message::CompactionSummary(_), prompts @ .., Message::Custom(_)] = &messages[..] else {
            panic!("{messages:?}")
        };
        assert_eq!(prompts.len(), kept, "index {index}");
    }
}

#[test]
fn a_file_in_use_is_not_migrated() {
    let (_dir, store, location) = file_with(FIRST);
    let other = fs::File::open(&location).unwrap();
    other.lock().unwrap();
    assert!(matches!(store.open(&location), Err(Error::InUse { .. })));
    assert_eq!(fs::read_to_string(&location).unwrap(), FIRST);
}
