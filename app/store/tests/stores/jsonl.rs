//! What is particular to session files.

use std::fs;
use std::io::Write;
use std::path::Path;

use pinion_session::Error;
use pinion_store::{JsonlStore, Store};

use crate::{bytes_in, header, lines_at, locations, mode_of, prompt, prompts, save};

#[test]
fn a_file_is_private_and_where_pi_looks() {
    let dir = tempfile::tempdir().unwrap();
    let mut header = header();
    (header.id, header.timestamp, header.cwd) = ("v1.2".into(), "2026-01-31T09:30:00.000Z".into(), "/a/b".into());
    let location = save(&JsonlStore::by_workspace(dir.path().into()), header, &prompts(1));
    assert_eq!(Path::new(&location), dir.path().join("--a-b--/2026-01-31T09-30-00-000Z_v1.2.jsonl"));
    assert_eq!((mode_of(&location), mode_of(dir.path().join("--a-b--"))), (0o600, 0o700));
}

#[test]
fn a_session_begins_at_a_missing_or_an_empty_file() {
    let dir = tempfile::tempdir().unwrap();
    let (missing, empty) = (dir.path().join("new/missing.jsonl"), dir.path().join("empty.txt"));
    fs::write(&empty, "").unwrap();
    for path in [missing, empty] {
        let header = header();
        let mut log = JsonlStore::create_at(&path, header.clone());
        log.append(&prompt(0, "hello")).unwrap();
        log.sync().unwrap();
        assert!(matches!(JsonlStore::create_at(&path, header.clone()).append("{}"), Err(Error::InUse { .. })));
        assert_eq!(fs::read_to_string(&path).unwrap(), format!("{}\n{}\n", header.to_json(), prompt(0, "hello")));
    }
}

#[test]
fn what_is_no_session_or_a_newer_one_is_left_alone() {
    let dir = tempfile::tempdir().unwrap();
    let (store, path) = (JsonlStore::flat(dir.path().into()), dir.path().join("file.jsonl"));
    let location = path.to_str().unwrap();
    let newer = r#"{"type":"session","version":4,"id":"a"}"#;
    for (text, reason) in [("notes\n", "not a session"), (&prompt(0, "a"), "not a session"), (newer, "newer pinion")] {
        fs::write(&path, text).unwrap();
        for refusal in [store.open(location).err(), store.read(location).err(), store.remove(location).err()] {
            assert!(refusal.unwrap().to_string().contains(reason), "{text}");
        }
        assert!(JsonlStore::create_at(&path, header()).append(&prompt(0, "hello")).is_err());
        assert_eq!(fs::read_to_string(&path).unwrap(), text);
        assert_eq!(locations(&store, None).len(), usize::from(text == newer));
    }
    assert!(matches!(store.read(dir.path().to_str().unwrap()), Err(Error::NotASession { .. })));
}

#[test]
fn a_reader_sees_a_line_only_once_it_is_whole() {
    let dir = tempfile::tempdir().unwrap();
    let store = JsonlStore::flat(dir.path().into());
    let location = save(&store, header(), &prompts(1));
    let (mut reader, mut file) =
        (store.read(&location).unwrap(), fs::File::options().append(true).open(&location).unwrap());
    let line = prompts(2).remove(1);
    write!(file, "{}", &line[..70]).unwrap();
    assert_eq!(bytes_in(&mut *reader).len(), 1);
    writeln!(file, "{}", &line[70..]).unwrap();
    assert_eq!(bytes_in(&mut *reader)[1], line.as_bytes());
    assert_eq!(lines_at(&store, &location), prompts(2));
}
