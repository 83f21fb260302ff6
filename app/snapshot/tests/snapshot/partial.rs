use pinion_snapshot::SnapshotId;

use crate::fixture::{Fixture, changes, skipped};

/// Saves a file and then writes it, as a tool would.
fn write(work: &Fixture, path: &str, content: &str) -> SnapshotId {
    let id = work.snapshots().take_path(&work.path(path)).unwrap().unwrap();
    work.write(path, content);
    id
}

#[test]
fn only_the_named_paths_are_copied_and_restored() {
    let work = Fixture::with(&[(".gitignore", "*"), ("notes/a", "old"), ("notes/other", "other")]);
    let ids = [write(&work, "notes/a", "1"), write(&work, "new/deep/b", "1"), write(&work, "notes/a", "2")];
    assert_eq!(work.object("other"), None);
    work.sh("touch download new/download; echo changed > notes/other");
    let later = work.state();

    let plan = work.rewind(&work.snapshots().combine(&ids).unwrap());
    assert_eq!(changes(&plan), ["Delete new/deep/b", "Restore notes/a"]);
    assert!(skipped(&plan)[0].contains("only changes made by the file tools"));
    assert_eq!([work.read("notes/a"), work.read("notes/other")], ["old", "changed\n"]);
    assert!(work.path("download").exists() && work.path("new/download").exists() && !work.path("new/deep").exists());
    work.rewind(plan.before());
    assert_eq!(work.state(), later);
    assert_eq!(work.snapshots().take_path(&work.config.store).unwrap(), None);
}

#[test]
fn a_later_download_that_a_tool_has_edited_is_restored_and_not_deleted() {
    let work = Fixture::with(&[]);
    let first = write(&work, "new/made", "1");
    work.write("new/download", "as it came");
    let ids = [first, write(&work, "new/download", "edited")];
    let plan = work.rewind(&work.snapshots().combine(&ids).unwrap());
    assert_eq!(changes(&plan), ["Restore new/download", "Delete new/made"]);
    assert_eq!(work.read("new/download"), "as it came");
}

#[test]
fn a_whole_snapshot_fills_in_what_earlier_partial_ones_lack() {
    let work = Fixture::with(&[("dir/a", "old"), ("dir/b", "old")]);
    let earlier = work.state();
    let ids = [write(&work, "dir/a", "1"), write(&work, "made", "1"), work.take()];
    work.sh("rm -r dir; touch more");
    assert_eq!(ids.each_ref().map(|id| work.snapshots().is_partial(id).unwrap()), [true, true, false]);
    work.rewind(&work.snapshots().combine(&ids).unwrap());
    assert_eq!(work.state(), earlier);
}

#[test]
fn partial_snapshots_do_not_count_against_the_limit() {
    let mut work = Fixture::with(&[("a", "old")]);
    work.config.limits.keep_snapshots = 1;
    let first = write(&work, "a", "0");
    for content in ["1", "2", "3"] {
        write(&work, "a", content);
        work.take();
    }
    work.rewind(&first);
    assert_eq!(work.read("a"), "old");
}

#[test]
fn a_folder_that_is_not_small_is_not_copied() {
    let work = Fixture::with(&[("a", "one"), ("b", "two")]);
    assert_eq!((work.snapshots().take_if_within(1, 1).unwrap(), work.object("one")), (None, None));
    assert!(work.snapshots().take_if_within(2, 1).unwrap().is_some());
}
