use std::cell::Cell;

use pinion_snapshot::{Error, Plan, Restore, SnapshotId};

use crate::fixture::{Fixture, changes};

/// Restores until it has come to this many paths. `None` if there are no more.
fn cut_short(work: &Fixture, plan: &Plan, paths: usize) -> Option<Restore> {
    let asked = Cell::new(0);
    match work.snapshots().restore_until(plan, &|| asked.replace(asked.get() + 1) >= paths) {
        Ok(()) => None,
        Err(Error::Interrupted { .. }) => Some(plan.restore.clone()),
        Err(other) => panic!("{other}"),
    }
}

fn follow(work: &Fixture, id: &SnapshotId, unfinished: &Restore) -> Plan {
    let plan = work.snapshots().plan_after(id, Some(unfinished)).unwrap();
    work.restore(&plan).unwrap();
    plan
}

#[test]
fn wherever_a_restore_stops_it_can_be_finished_or_undone_and_that_undone() {
    for (paths, finishes) in (0..).flat_map(|paths| [(paths, true), (paths, false)]) {
        let work =
            Fixture::with(&[("edited", "1"), ("gone/deep/a", "1"), ("gone/b", "1"), ("swap/in", "1"), ("to", "1")]);
        work.link("link", "edited");
        let (earlier, id) = (work.state(), work.take());
        work.sh(
            "echo 2 > edited; rm -r gone swap to; echo 2 > swap; mkdir -p to new/x; touch to/a new/x/a; ln -sf to link",
        );
        let (later, plan) = (work.state(), work.snapshots().plan(&id).unwrap());
        let Some(unfinished) = cut_short(&work, &plan, paths) else { return assert!(paths > 10) };

        let (first, second, id) = if finishes { (earlier, later, &id) } else { (later, earlier, &unfinished.before) };
        let next = follow(&work, id, &unfinished);
        assert_eq!(work.state(), first, "after {paths}");
        assert!(!finishes || next.all_changes == plan.changes, "after {paths}: {:?}", next.all_changes);
        work.rewind(next.before());
        assert_eq!(work.state(), second, "after {paths}");
    }
}

#[test]
fn what_is_changed_between_two_tries_comes_back_with_the_undo() {
    let work = Fixture::with(&[("a", "old"), ("b", "old"), ("other", "old"), ("z", "old")]);
    let id = work.take();
    work.sh("printf new | tee a b z");
    let unfinished = cut_short(&work, &work.snapshots().plan(&id).unwrap(), 2).unwrap();
    work.sh("printf mine | tee b made other");
    work.rewind(follow(&work, &id, &unfinished).before());
    assert_eq!(["a", "b", "made", "other", "z"].map(|name| work.read(name)), ["new", "mine", "mine", "mine", "new"]);
}

#[test]
fn a_second_try_leaves_alone_what_the_first_found_ignored() {
    let work = Fixture::with(&[("z", "old")]);
    let id = work.take();
    work.sh("echo build > .gitignore; mkdir build; touch build/out; echo new > z");
    let unfinished = cut_short(&work, &work.snapshots().plan(&id).unwrap(), 1).unwrap();
    assert_eq!(changes(&follow(&work, &id, &unfinished)), ["Restore z"]);
}

#[test]
fn a_damaged_listing_is_refused_at_any_depth() {
    for nth in 0.. {
        let work = Fixture::with(&[("a/b/file", "old")]);
        let id = work.take();
        let objects = crate::fixture::state(&work.stored("objects")[0]).into_keys().filter(|path| path.is_file());
        let Some(object) = objects.into_iter().nth(nth) else { return assert_eq!(nth, 4) };
        work.write("a/b/file", "new");
        work.write(object, "bad");
        assert!(matches!(work.snapshots().plan(&id), Err(Error::Damaged(_))));
    }
}
