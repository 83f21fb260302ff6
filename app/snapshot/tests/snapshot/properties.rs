use std::fs;
use std::path::PathBuf;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::fixture::Fixture;

#[derive(Clone, Debug)]
enum Edit {
    Write(u8),
    Link(&'static str),
    Folder,
    Chmod(u32),
    Remove,
}

/// Few names, so that files, folders and links often take each other's place.
fn any_edits() -> impl Strategy<Value = Vec<(PathBuf, Edit)>> {
    let path = prop::collection::vec(select(&["a", "b", ".c"]), 1..4).prop_map(PathBuf::from_iter);
    let edit = prop_oneof![
        3 => (0..3u8).prop_map(Edit::Write),
        1 => select(&["a", "..", "missing"]).prop_map(Edit::Link),
        1 => Just(Edit::Folder),
        1 => select(&[0o700, 0o751]).prop_map(Edit::Chmod),
        1 => Just(Edit::Remove),
    ];
    prop::collection::vec((path, edit), 0..12)
}

fn apply(work: &Fixture, edits: &[(PathBuf, Edit)]) {
    for (path, edit) in edits {
        let kind = |path| work.path(path).symlink_metadata().ok().map(|found| found.file_type());
        let mut parents: Vec<_> = path.ancestors().skip(1).collect();
        while let Some(parent) = parents.pop() {
            if !kind(parent).is_some_and(|kind| kind.is_dir()) {
                work.remove(parent);
                fs::create_dir(work.path(parent)).unwrap();
            }
        }
        let (name, kind) = (path.to_str().unwrap(), kind(path));
        match edit {
            Edit::Chmod(mode) if kind.is_some_and(|kind| !kind.is_symlink()) => work.chmod(name, *mode),
            Edit::Write(byte) => {
                if !kind.is_some_and(|kind| kind.is_file()) {
                    work.remove(path);
                }
                work.write(path, [*byte]);
            }
            Edit::Link(target) => {
                work.remove(path);
                work.link(name, target);
            }
            Edit::Folder => {
                work.remove(path);
                fs::create_dir(work.path(path)).unwrap();
            }
            Edit::Chmod(_) | Edit::Remove => work.remove(path),
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_restore_gives_the_earlier_state_and_its_undo_the_later(first in any_edits(), second in any_edits()) {
        let work = Fixture::with(&[]);
        apply(&work, &first);
        let (earlier, id) = (work.state(), work.take());
        apply(&work, &second);
        let later = work.state();

        let plan = work.rewind(&id);
        prop_assert_eq!(plan.changes.is_empty(), earlier == later);
        prop_assert_eq!(work.state(), earlier);
        work.rewind(plan.before());
        prop_assert_eq!(work.state(), later);
    }
}
