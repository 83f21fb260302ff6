//! Sessions that another program deletes, replaces or cuts while they have a writer.

use std::fs;
use std::path::Path;
use std::process::Command;

use pinion_session::Error;
use pinion_store::Store;

use crate::{header, lines_at, locations, prompt, prompts, save, store_in};

fn sh(folder: &Path, script: &str) {
    assert!(Command::new("sh").args(["-ec", script]).current_dir(folder).status().unwrap().success(), "{script}");
}

#[test]
fn a_session_that_is_deleted_or_replaced_is_saved_again_whole() {
    for (kind, script) in [
        ("jsonl", "rm home/*/*/*.jsonl"),
        ("jsonl", "rm -r home"),
        ("jsonl", "mv home/*/*/*.jsonl elsewhere"),
        ("jsonl", "mv backup/*/*/*.jsonl home/*/*/"),
        ("sqlite", "rm home/sessions.db"),
        ("sqlite", "rm -r home"),
        ("sqlite", "mv home/sessions.db elsewhere"),
        ("sqlite", "mv backup/sessions.db home"),
        ("sqlite", "rm -r home; mv backup home"),
    ] {
        let dir = tempfile::tempdir().unwrap();
        let store = store_in(&dir.path().join("home"), kind);
        // Its rows come first, so that those of the session are others in a new database.
        let mut other = header();
        other.cwd = "/other".into();
        save(&*store_in(&dir.path().join("home"), if kind == "sqlite" { kind } else { "memory" }), other, &prompts(2));
        let location = save(&*store, header(), &prompts(1));
        sh(dir.path(), "cp -r home backup");
        let mut log = store.open(&location).unwrap();
        let position = log.append(&prompts(2)[1]).unwrap();
        sh(dir.path(), script);

        log.append(&prompts(3)[2]).unwrap();
        let warning = log.take_warning().unwrap();
        assert!(warning.ends_with("saved again."), "{script}: {warning}");
        assert_eq!(log.read(position).unwrap(), prompts(2)[1].as_bytes(), "{script}");
        assert!(matches!(store.open(&location), Err(Error::InUse { .. })), "{script}");
        log.sync().unwrap();
        assert_eq!(log.take_warning(), None);
        drop(log);
        assert_eq!(locations(&*store, Some("/work")), [&*location], "{script}");
        assert_eq!(lines_at(&*store, &location), prompts(3), "{script}");
    }
}

#[test]
fn what_has_taken_its_place_is_kept() {
    for (kind, script) in [("jsonl", "mv other/*/*/*.jsonl home/*/*/"), ("sqlite", "mv other/sessions.db home")] {
        let (dir, header) = (tempfile::tempdir().unwrap(), header());
        let [store, other] = ["home", "other"].map(|name| store_in(&dir.path().join(name), kind));
        save(&*other, header.clone(), &[prompt(0, "theirs")]);
        let mut log = store.open(&save(&*store, header, &prompts(2))).unwrap();
        sh(dir.path(), script);
        log.sync().unwrap();
        let warning = log.take_warning().unwrap();
        let kept = warning.rsplit_once(" at ").unwrap().1.trim_end_matches('.');
        assert_eq!(
            (lines_at(&*store, log.location()), lines_at(&*store, kept)),
            (prompts(2), vec![prompt(0, "theirs")])
        );
    }
}

#[test]
fn entries_that_are_gone_for_good_stop_the_writer() {
    let cut: fn(&Path, &str) = |_, location| fs::write(location, "").unwrap();
    let overwritten: fn(&Path, &str) = |_, location| fs::write(location, "x".repeat(9000)).unwrap();
    let deleted: fn(&Path, &str) = |folder, _| {
        rusqlite::Connection::open(folder.join("sessions.db")).unwrap().execute_batch("DELETE FROM entries").unwrap();
    };
    for (kind, change) in [("jsonl", cut), ("jsonl", overwritten), ("sqlite", deleted)] {
        let dir = tempfile::tempdir().unwrap();
        let store: Box<dyn Store> = store_in(dir.path(), kind);
        let mut log = store.open(&save(&*store, header(), &prompts(2))).unwrap();
        change(dir.path(), log.location());
        assert!(matches!(log.append(&prompts(3)[2]), Err(Error::Changed { .. })), "{kind}");
    }
}

#[test]
fn a_new_database_does_not_take_up_the_log_of_a_deleted_one() {
    let dir = tempfile::tempdir().unwrap();
    let store = store_in(dir.path(), "sqlite");
    let mut first = store.create(header()).unwrap();
    prompts(20).iter().for_each(|line| _ = first.append(line).unwrap());
    fs::remove_file(dir.path().join("sessions.db")).unwrap();
    let second = save(&*store, header(), &prompts(2));
    assert_eq!(locations(&*store, None), [&*second]);
    first.sync().unwrap();
    assert_eq!((lines_at(&*store, first.location()), lines_at(&*store, &second)), (prompts(20), prompts(2)));
}
