//! Session files as crashes and editors leave them.

use std::fs;

use pinion_session::{Body, Error};
use pinion_store::{JsonlStore, Store};

use super::{begin, reopen, texts, user};

fn saved(messages: &[&str]) -> (tempfile::TempDir, JsonlStore, String) {
    let dir = tempfile::tempdir().unwrap();
    let store = JsonlStore::by_workspace(dir.path().into());
    let mut branch = begin(&store);
    messages.iter().for_each(|text| _ = branch.append(user(text)).unwrap());
    let location = branch.tree().location().to_owned();
    (dir, store, location)
}

#[test]
fn a_file_cut_at_any_byte_keeps_its_whole_lines_and_goes_on() {
    let messages = ["one", "two\u{2028}é", "three"];
    let (_dir, store, location) = saved(&messages);
    let whole = fs::read(&location).unwrap();
    let ends: Vec<_> = (0..whole.len()).filter(|at| whole[*at] == b'\n').collect();
    for cut in ends[0]..=whole.len() {
        fs::write(&location, &whole[..cut]).unwrap();
        reopen(&store, &location).unwrap().append(user("next")).unwrap();
        let intact = ends[1..].iter().filter(|end| **end <= cut).count();
        assert_eq!(
            texts(&reopen(&store, &location).unwrap()),
            [&messages[..intact], &["next"]].concat(),
            "cut at {cut}"
        );
        assert!(fs::read(&location).unwrap().starts_with(&whole[..cut]));
    }
}

#[test]
fn a_file_opens_as_editors_save_it() {
    let (_dir, store, location) = saved(&["one", "two"]);
    let clean = fs::read_to_string(&location).unwrap();
    for variant in
        [format!("\u{feff}{clean}"), clean.replace('\n', "\r\n"), format!("\n{}", clean.replace('\n', "\n \n"))]
    {
        fs::write(&location, &variant).unwrap();
        let branch = reopen(&store, &location).unwrap();
        assert_eq!((texts(&branch), branch.tree().damaged_lines()), (vec!["one".into(), "two".into()], 0), "{variant}");
    }
}

#[test]
fn a_damaged_line_in_the_middle_costs_only_itself() {
    let (_dir, store, location) = saved(&["one", "two", "three"]);
    let clean = fs::read_to_string(&location).unwrap();
    let second = clean.lines().nth(2).unwrap();
    for damaged in ["", "\0\0\0", &second[..second.len() - 9]] {
        fs::write(&location, clean.replace(second, damaged)).unwrap();
        let branch = reopen(&store, &location).unwrap();
        assert_eq!((texts(&branch), branch.tree().damaged_lines()), (vec!["one".into(), "three".into()], 1));
    }
}

#[test]
fn nothing_is_saved_until_the_user_has_spoken() {
    let (_dir, store, _) = saved(&[]);
    let mut branch = begin(&store);
    branch.append(Body::ModelChange { provider: "p".into(), model_id: "m".into() }).unwrap();
    assert!(store.list(None).unwrap().is_empty());
    branch.append(user("hello")).unwrap();
    let listed = store.list(None).unwrap();
    assert_eq!(fs::read_to_string(&listed[0].location).unwrap().lines().count(), 3);
    assert!(matches!(reopen(&store, &listed[0].location), Err(Error::InUse { .. })));
}
