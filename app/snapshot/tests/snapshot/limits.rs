use pinion_snapshot::Limits;

use crate::fixture::{Fixture, changes, skipped};

#[test]
fn too_much_is_refused_before_anything_is_copied() {
    let by_count = Limits { max_files: 2, ..Limits::default() };
    let by_size = Limits { max_total_mb: 1, ..Limits::default() };
    for (limits, setting) in [(by_count, "`rewind.maxFiles`"), (by_size, "`rewind.maxTotalMb`")] {
        let mut work = Fixture::with(&[("a", "1"), ("b", "2"), ("c", &"x".repeat(1 << 20))]);
        work.config.limits = limits;
        let message = work.snapshots().take().unwrap_err().to_string();
        assert!(message.contains(setting), "{message}");
        assert!(work.stored("objects").is_empty());
        work.remove("c");
        work.take();
    }
}

#[test]
fn a_large_file_is_never_deleted_or_overwritten() {
    let large = "x".repeat((1 << 20) + 1);
    let mut work = Fixture::with(&[("grew", ""), ("limit", &large[1..]), ("same", &large), ("shrank", &large)]);
    work.config.limits.max_file_mb = 1;
    let id = work.take();
    for (path, content) in [("grew", large.as_str()), ("limit", ""), ("new", &large), ("shrank", "")] {
        work.write(path, content);
    }
    let plan = work.rewind(&id);
    assert_eq!(changes(&plan), ["Restore limit"]);
    assert_eq!(
        skipped(&plan),
        [
            "grew: it is larger than `rewind.maxFileMb`",
            "new: it is larger than `rewind.maxFileMb`",
            "shrank: it was not saved, because it was larger than `rewind.maxFileMb`"
        ]
    );
    assert_eq!(work.object(&large), None);
}

#[test]
fn endless_nesting_is_cut_off() {
    let work = Fixture::with(&[]);
    let id = work.take();
    work.write("d/".repeat(100) + "shallow", "a");
    work.write("d/".repeat(120) + "deep", "b");
    let plan = work.rewind(&id);
    assert_eq!(changes(&plan), [format!("Delete {}shallow", "d/".repeat(100))]);
    assert_eq!(skipped(&plan), [format!("{}d: it is nested too deeply", "d/".repeat(100))]);
}

#[test]
fn settings_fill_in_defaults_and_may_be_huge() {
    let mut work = Fixture::with(&[("file", "a")]);
    let json = serde_json::json!({ "enabled": true, "maxFileMb": u64::MAX, "keepDays": u64::MAX });
    work.config.limits = serde_json::from_value(json).unwrap();
    assert_eq!((work.config.limits.max_file_mb, work.config.limits.max_files), (u64::MAX, Limits::default().max_files));
    work.take();
    assert!(work.object("a").is_some());
}
