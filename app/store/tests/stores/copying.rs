//! Forks, and moves between stores.

use std::{fs, io};

use pinion_session::{Error, Header};
use pinion_store::{JsonlStore, Store, copy};
use proptest::prelude::*;

use crate::{STORES, header, lines_at, locations, prompt, prompts, save, seeded, spending, store_in};

#[test]
fn a_fork_goes_its_own_way_in_any_store() {
    for (from, to) in STORES.into_iter().flat_map(|from| STORES.map(|to| (from, to))) {
        let dir = tempfile::tempdir().unwrap();
        let (source, target) = (store_in(dir.path(), from), store_in(dir.path(), to));
        let original = save(&*source, header(), &spending());
        let _writer = source.open(&original).unwrap();
        let mut header = Header::new("/other".as_ref());
        header.parent_session = Some(original.clone());

        let mut fork = copy(&mut *source.read(&original).unwrap(), &*target, header.clone()).unwrap();
        assert!(matches!(target.open(fork.location()), Err(Error::InUse { .. })), "{from} to {to}");
        fork.append(&prompt(9, "more")).unwrap();
        assert_eq!(target.read(fork.location()).unwrap().header(), &header);
        assert_eq!(lines_at(&*target, fork.location()), [spending(), vec![prompt(9, "more")]].concat());
        assert_eq!(lines_at(&*source, &original), spending());
    }
}

#[test]
fn a_copy_is_refused_where_its_id_is_taken() {
    for kind in STORES {
        let dir = tempfile::tempdir().unwrap();
        let (store, mut header) = (store_in(dir.path(), kind), header());
        let taken = save(&*store, header.clone(), &prompts(1));
        header.timestamp = "2020-01-01T00:00:00.000Z".into();
        let refused = copy(&mut *store.read(&taken).unwrap(), &*store, header);
        assert!(matches!(refused, Err(Error::Exists { location }) if location == taken), "{kind}");
        assert_eq!(locations(&*store, None), [taken]);
    }
}

#[test]
fn a_source_that_fails_leaves_nothing_and_can_be_tried_again() {
    for kind in STORES {
        let dir = tempfile::tempdir().unwrap();
        let (store, header) = (store_in(dir.path(), kind), header());
        let lines = || prompts(3).into_iter().map(|line| Ok(line.into_bytes()));
        let failure = Error::Read { location: "source".into(), cause: io::Error::other("gone") };
        assert!(matches!(store.import(header.clone(), &mut lines().chain([Err(failure)])), Err(Error::Read { .. })));
        assert!(locations(&*store, None).is_empty(), "{kind}");
        assert_eq!(lines_at(&*store, store.import(header, &mut lines()).unwrap().location()), prompts(3));
    }
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn a_file_comes_back_from_every_store_byte_for_byte(lines in prop::collection::vec(line(), 0..8)) {
        let header = r#"{"type":"session","id":"a","cwd":"/caf\u00e9","big":12345678901234567890123,"version":3}"#;
        let file = [header.as_bytes(), b"\n", &lines.concat()].concat();
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("original.jsonl");
        fs::write(&path, &file).unwrap();
        let stores = ["sqlite", "memory", "jsonl"].map(|kind| store_in(dir.path(), kind));
        let mut log = JsonlStore::flat(dir.path().into()).read(path.to_str().unwrap()).unwrap();
        for store in &stores {
            let header = log.header().clone();
            log = store.read(copy(&mut *log, &**store, header).unwrap().location()).unwrap();
        }
        prop_assert_eq!(fs::read(log.location()).unwrap(), file);
    }
}

fn line() -> impl Strategy<Value = Vec<u8>> {
    let odd = r#"{"id":"x", "type":"theirs","half":"\ud83d","n":1e3} "#.to_owned();
    let whole = prop::sample::select([spending(), vec![odd]].concat()).prop_map(String::into_bytes);
    let cut = (whole.clone(), 1..50usize).prop_map(|(line, length)| line[..length].to_vec());
    let noise = prop::collection::vec(prop_oneof![Just(0), 33..=255u8], 1..40);
    prop_oneof![3 => whole, 1 => cut, 1 => noise].prop_map(|line| [line, vec![b'\n']].concat())
}
