//! What every store does.

use std::io::ErrorKind;
use std::thread;
use std::time::Duration;

use pinion_session::{Error, Header};
use pinion_store::Store;
use proptest::prelude::*;
use proptest::test_runner::TestRunner;

use crate::{bytes_in, header, lines_at, locations, prompt, prompts, save, seeded, spending};

macro_rules! in_every_store {
    ($($test:ident),* $(,)?) => {
        in_every_store!(jsonl: $($test)*);
        in_every_store!(memory: $($test)*);
        in_every_store!(sqlite: $($test)*);
    };
    ($store:ident: $($test:ident)*) => {
        mod $store {$(
            #[test]
            fn $test() {
                super::$test(&*crate::store_in(tempfile::tempdir().unwrap().path(), stringify!($store)));
            }
        )*}
    };
}

in_every_store!(
    a_session_comes_back_as_it_was_given,
    nothing_is_saved_before_the_first_entry,
    the_list_is_by_workspace_and_last_use,
    a_second_writer_is_told_how_to_fork,
    a_reader_follows_a_writer_and_cannot_write,
    only_a_session_without_a_writer_is_removed,
    a_new_session_never_replaces_another,
    workspaces_may_share_any_id,
    sessions_are_written_side_by_side,
    any_lines_are_read_back_in_any_order,
);

fn a_session_comes_back_as_it_was_given(store: &dyn Store) {
    let mut header = header();
    header.parent_session = Some("/elsewhere".into());
    header.extra.insert("theirs".into(), [1, 2].into());
    let mut lines = spending();
    lines.extend([r#"{ "id":"x", "type":"new", "n":1.50 } "#.into(), "damaged\0".into(), prompt(9, "a\u{2028}é")]);
    let location = save(store, header.clone(), &lines[..4]);
    let mut log = store.open(&location).unwrap();
    for line in &lines[4..] {
        let position = log.append(line).unwrap();
        log.sync().unwrap();
        assert_eq!(log.read(position).unwrap(), line.as_bytes());
    }
    assert_eq!((log.header(), log.location()), (&header, &*location));
    assert_eq!(store.list(None).unwrap()[0].header, header);
    assert_eq!(lines_at(store, &location), lines);
}

fn nothing_is_saved_before_the_first_entry(store: &dyn Store) {
    let mut log = store.create(header()).unwrap();
    log.sync().unwrap();
    assert!(bytes_in(&mut *log).is_empty() && locations(store, None).is_empty());
    assert!(matches!(store.read(log.location()), Err(Error::Read { .. })));
    log.append(&prompt(0, "hello")).unwrap();
    assert_eq!(locations(store, None), [log.location()]);
}

fn the_list_is_by_workspace_and_last_use(store: &dyn Store) {
    // A file's time moves in ticks of the kernel's clock.
    let next_tick = || thread::sleep(Duration::from_millis(20));
    // pi's layout gives the last two one folder.
    let [first, second, third, fourth] = ["/a", "/a", "/b/c", "/b-c"].map(|workspace| {
        next_tick();
        save(store, Header::new(workspace.as_ref()), &prompts(1))
    });
    next_tick();
    store.open(&first).unwrap().append(&prompt(1, "again")).unwrap();
    store.open(&second).unwrap().sync().unwrap();
    assert_eq!(locations(store, None), [&*first, &fourth, &third, &second]);
    assert_eq!(locations(store, Some("/a")), [first, second]);
    assert_eq!(locations(store, Some("/b/c")), [third]);
    assert!(locations(store, Some("/b")).is_empty());
}

fn a_second_writer_is_told_how_to_fork(store: &dyn Store) {
    let mut writer = store.create(header()).unwrap();
    writer.append(&prompt(0, "hello")).unwrap();
    let location = writer.location().to_owned();
    for _ in ["the one that made it", "one that opened it"] {
        drop(store.read(&location).unwrap());
        let refusal = store.open(&location).err().unwrap().to_string();
        assert!(refusal.contains("in use") && refusal.contains(&format!("--fork {location}")), "{refusal}");
        drop(writer);
        writer = store.open(&location).unwrap();
    }
}

fn a_reader_follows_a_writer_and_cannot_write(store: &dyn Store) {
    let location = save(store, header(), &prompts(1));
    let mut reader = store.read(&location).unwrap();
    let mut writer = store.open(&location).unwrap();
    assert_eq!(bytes_in(&mut *reader).len(), 1);
    writer.append(&prompts(2)[1]).unwrap();
    assert_eq!(bytes_in(&mut *reader).len(), 2);
    assert!(matches!(reader.append(&prompt(2, "no")), Err(Error::ReadOnly { .. })));
    assert_eq!(lines_at(store, &location), prompts(2));
}

fn only_a_session_without_a_writer_is_removed(store: &dyn Store) {
    let (kept, removed) = (save(store, header(), &prompts(2)), save(store, header(), &prompts(3)));
    let writer = store.open(&removed).unwrap();
    assert!(matches!(store.remove(&removed), Err(Error::InUse { .. })));
    drop(writer);
    store.remove(&removed).unwrap();
    assert_eq!(lines_at(store, &kept), prompts(2));
    assert_eq!(locations(store, None), [kept]);
    for error in [store.open(&removed).err(), store.read(&removed).err(), store.remove(&removed).err()] {
        assert!(matches!(&error, Some(Error::Read { cause, .. }) if cause.kind() == ErrorKind::NotFound), "{error:?}");
    }
}

fn a_new_session_never_replaces_another(store: &dyn Store) {
    let header = header();
    let location = save(store, header.clone(), &prompts(2));
    assert!(matches!(store.create(header.clone()).unwrap().append(&prompt(0, "other")), Err(Error::Exists { .. })));
    assert!(matches!(store.import(header, &mut std::iter::empty()), Err(Error::Exists { .. })));
    assert_eq!(lines_at(store, &location), prompts(2));
}

fn workspaces_may_share_any_id(store: &dyn Store) {
    for id in ["nightly".into(), "../../a#b c".into(), "é".repeat(300)] {
        for (workspace, day) in [("/a", 1), ("/b", 2)] {
            let mut header = Header::new(workspace.as_ref());
            (header.id, header.timestamp) = (id.clone(), format!("2026-01-0{day}T00:00:00.000Z"));
            save(store, header, &prompts(day));
            let listed = store.list(Some(workspace.as_ref())).unwrap();
            let found = listed.iter().find(|session| session.header.id == id).unwrap();
            assert_eq!(lines_at(store, &found.location), prompts(day));
        }
    }
}

fn sessions_are_written_side_by_side(store: &dyn Store) {
    let write = |writer: usize| {
        let lines: Vec<_> = (0..50).map(|number| prompt(number, &format!("from {writer}"))).collect();
        assert_eq!(lines_at(store, &save(store, header(), &lines)), lines);
    };
    thread::scope(|scope| (0..4).for_each(|writer| _ = scope.spawn(move || write(writer))));
    assert_eq!(locations(store, None).len(), 4);
}

fn any_lines_are_read_back_in_any_order(store: &dyn Store) {
    let length = prop_oneof![6 => 0..200usize, 3 => 7900..8300usize, 1 => 100_000..1_500_000usize];
    let steps = prop::collection::vec((length, any::<prop::sample::Index>(), any::<bool>()), 1..12);
    let check = |steps: Vec<(usize, prop::sample::Index, bool)>| {
        let (mut log, mut saved) = (store.create(header()).unwrap(), Vec::new());
        for (number, (length, earlier, reopen)) in steps.into_iter().enumerate() {
            let line = prompt(number, "TEXT").replace("TEXT", &"x".repeat(length)).into_bytes();
            saved.push((log.append(str::from_utf8(&line).unwrap()).unwrap(), line));
            if reopen {
                let location = log.location().to_owned();
                drop(log);
                log = store.open(&location).unwrap();
            }
            let (position, line) = earlier.get(&saved);
            prop_assert!(log.read(*position).unwrap() == *line);
        }
        prop_assert!(bytes_in(&mut *log).iter().eq(saved.iter().map(|(_, line)| line)));
        Ok(())
    };
    TestRunner::new(seeded(16)).run(&steps, check).unwrap();
}
