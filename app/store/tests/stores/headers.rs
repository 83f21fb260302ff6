//! Sessions whose header is damaged.

use std::fs;
use std::path::Path;

use pinion_store::{JsonlStore, Store};

use crate::{header, lines_at, prompt, prompts, save, store_in};

const WORK: Option<&str> = Some("/work");

#[test]
fn whichever_byte_of_a_header_is_damaged_the_session_is_listed_and_whole() {
    let dir = tempfile::tempdir().unwrap();
    let store = store_in(dir.path(), "jsonl");
    let location = save(&*store, header(), &prompts(3));
    let sound = fs::read(&location).unwrap();
    let length = sound.iter().position(|byte| *byte == b'\n').unwrap();
    for (at, byte) in (0..length).flat_map(|at| [0, b'1', b'\n', 0xff].map(|byte| (at, byte))) {
        let mut damaged = sound.clone();
        damaged[at] = byte;
        fs::write(&location, &damaged).unwrap();
        assert_eq!(crate::locations(&*store, WORK), [&*location], "{byte} at {at}");
        store.open(&location).unwrap().append(&prompt(3, "hello")).unwrap();
        assert_eq!(fs::read(&location).unwrap(), [&damaged, prompt(3, "hello").as_bytes(), b"\n"].concat());
        let lines = crate::bytes_in(&mut *store.read(&location).unwrap());
        assert!(lines.ends_with(&prompts(4).into_iter().map(String::into_bytes).collect::<Vec<_>>()), "{byte} at {at}");
    }
}

#[test]
fn the_id_the_time_and_the_folder_come_from_the_place() {
    for kind in ["jsonl", "sqlite"] {
        let dir = tempfile::tempdir().unwrap();
        let (store, header) = (store_in(dir.path(), kind), header());
        let location = save(&*store, header.clone(), &prompts(2));
        if kind == "jsonl" {
            fs::write(&location, prompts(2).join("\n")).unwrap();
        } else {
            let db = rusqlite::Connection::open(dir.path().join("sessions.db")).unwrap();
            db.execute_batch("UPDATE sessions SET header = x'ff00'").unwrap();
        }
        let listed = store.list(WORK.map(Path::new)).unwrap().remove(0);
        assert!(listed.header == header && listed.header.is_damaged(), "{kind}: {listed:?}");
        assert_eq!(lines_at(&*store, &location), prompts(2));
    }
}

#[test]
fn a_file_of_any_name_is_known_by_its_entries() {
    let dir = tempfile::tempdir().unwrap();
    let (store, path) = (JsonlStore::flat(dir.path().into()), dir.path().join("mine.jsonl"));
    for (first, is_session) in
        [(r#"{"type":"sess"#, true), (r#"{"tyXe":"","version":3,"cwd":"/"}"#, true), ("{}", false)]
    {
        fs::write(&path, format!("{first}\n{}\n", prompt(0, "hello"))).unwrap();
        assert_eq!(
            store.read(path.to_str().unwrap()).is_ok_and(|log| log.header().is_damaged()),
            is_session,
            "{first}"
        );
    }
}
