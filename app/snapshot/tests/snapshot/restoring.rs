use std::fs::{self, File};
use std::sync::Arc;

use pinion_snapshot::Error;

use crate::fixture::{Fixture, changes, obey_permissions, settle, skipped, state};

#[test]
fn a_plan_lists_the_changes_and_a_restore_can_be_undone() {
    let work = Fixture::with(&[(".env", "a"), ("gone/file", "b"), ("run", "c"), ("same", "d")]);
    work.sh("mkdir -m 700 empty; ln -s same link");
    let (earlier, id) = (work.state(), work.take());
    work.sh("echo x > .env; rm -r gone empty; chmod +x run; ln -sf run link; mkdir -p new/a new/b; touch new/a/f same");
    let later = work.state();

    let plan = work.snapshots().plan(&id).unwrap();
    assert_eq!(work.state(), later);
    assert_eq!(
        changes(&plan),
        [
            "Restore .env",
            "Recreate empty",
            "Recreate gone/file",
            "Restore link",
            "Delete new/a/f",
            "Delete new/b",
            "Restore run"
        ]
    );
    assert_eq!(plan.skipped, []);
    work.restore(&plan).unwrap();
    assert_eq!(work.state(), earlier);
    work.rewind(plan.before());
    assert_eq!(work.state(), later);
}

#[test]
fn files_of_every_size_come_back() {
    let work = Fixture::with(&[]);
    for size in [0, (1 << 20) - 1, 1 << 20, (2 << 20) + 1] {
        work.write(format!("all/{size}"), (0..size).map(|at| (at % 251) as u8).collect::<Vec<_>>());
    }
    let (earlier, id) = (work.state(), work.take());
    work.remove("all");
    work.rewind(&id);
    assert_eq!(work.state(), earlier);
}

#[cfg(target_os = "linux")]
#[test]
fn names_need_not_be_utf8() {
    let work = Fixture::with(&[]);
    work.sh(r"name=$(printf 'a\377'); mkdir -p all/$name; echo x > all/$name/$name; ln -s $name all/link");
    let (earlier, id) = (work.state(), work.take());
    assert!(earlier.keys().any(|path| path.to_str().is_none()));
    work.remove("all");
    work.rewind(&id);
    assert_eq!(work.state(), earlier);
}

#[test]
fn a_change_that_keeps_the_size_and_the_mtime_is_seen() {
    let work = Fixture::with(&[("file", "old")]);
    settle();
    let id = work.take();
    let modified = work.path("file").metadata().unwrap().modified().unwrap();
    work.write("file", "new");
    File::open(work.path("file")).unwrap().set_modified(modified).unwrap();
    assert_eq!(changes(&work.rewind(&id)), ["Restore file"]);
}

#[test]
fn any_change_after_the_plan_stops_the_restore_before_it_starts() {
    for (script, path) in [("echo 3 > z", "z"), ("echo 3 > gone", "gone"), ("echo 3 > new/more", "new/more")] {
        let work = Fixture::with(&[("a", "1"), ("gone", "1"), ("z", "1")]);
        let id = work.take();
        work.sh("echo 2 | tee a z; rm gone; mkdir new");
        let plan = work.snapshots().plan(&id).unwrap();
        work.sh(script);
        let found = work.state();
        let error = work.restore(&plan).unwrap_err();
        assert!(matches!(&error, Error::Changed(changed) if *changed == work.path(path)), "{error}");
        assert_eq!(work.state(), found);
    }
}

#[test]
fn a_change_during_the_restore_is_not_overwritten() {
    let mut work = Fixture::with(&[("gone", "old"), ("z", "old")]);
    let id = work.take();
    work.sh("rm gone; echo new > z");
    let plan = work.snapshots().plan(&id).unwrap();
    // A path that is absent is asked about only once the scan is over.
    work.config.excluded = Arc::new(|path| {
        if path.ends_with("gone") {
            fs::write(path.with_file_name("z"), "newer").unwrap();
        }
        false
    });
    let error = work.restore(&plan).unwrap_err();
    assert!(matches!(&error, Error::Interrupted { before, .. } if before == plan.before()), "{error}");
    assert_eq!(work.state().into_keys().collect::<Vec<_>>(), [work.path("gone"), work.path("z")]);
    assert_eq!(work.read("z"), "newer");
}

#[test]
fn links_out_of_the_workspace_are_not_followed() {
    let work = Fixture::with(&[("dir/f", "in"), ("soft", "in"), ("hard", "in"), ("../outside/f", "out")]);
    let (earlier, outside, id) = (work.state(), state(&work.path("../outside")), work.take());
    work.sh("rm -r dir soft hard; ln -s ../outside dir; ln -s ../outside/f soft");
    work.take();
    assert_eq!(work.object("out"), None);
    work.sh("ln ../outside/f hard");
    work.rewind(&id);
    assert_eq!((work.state(), state(&work.path("../outside"))), (earlier, outside));
}

#[test]
fn a_link_swapped_in_after_the_plan_is_not_followed() {
    let work = Fixture::with(&[("dir/f", "old"), ("../outside/f", "new")]);
    let id = work.take();
    work.write("dir/f", "new");
    let plan = work.snapshots().plan(&id).unwrap();
    work.remove("dir");
    work.link("dir", "../outside");
    assert!(matches!(work.restore(&plan), Err(Error::Changed(_))));

    fs::rename(&work.config.workspace, work.path("../moved")).unwrap();
    std::os::unix::fs::symlink("outside", &work.config.workspace).unwrap();
    assert!(matches!(work.restore(&plan), Err(Error::Workspace(..))));
    assert_eq!(work.read("f"), "new");
}

#[test]
fn a_fifo_is_neither_opened_nor_removed() {
    let work = Fixture::with(&[("file", "a")]);
    work.sh("mkfifo .gitignore");
    let id = work.take();
    work.sh("rm file; mkfifo file");
    let found = work.state();
    assert_eq!(skipped(&work.rewind(&id)), ["file: it is a pipe, a socket or a device"]);
    assert_eq!(work.state(), found);
}

#[test]
fn an_unreadable_file_is_left_alone() {
    obey_permissions();
    let work = Fixture::with(&[("always", "1"), ("now", "1"), ("then", "1")]);
    work.sh("chmod 0 always then");
    let id = work.take();
    work.sh("echo 2 > now; chmod 0 now; chmod 600 then");
    let plan = work.rewind(&id);
    assert_eq!(plan.changes, []);
    assert_eq!(skipped(&plan), ["now: it is unreadable", "then: it was not saved, because it was unreadable"]);
}

#[test]
fn read_only_folders_are_restored_and_deleted() {
    obey_permissions();
    let work = Fixture::with(&[("kept/file", "old")]);
    work.chmod("kept", 0o555);
    let (earlier, id) = (work.state(), work.take());
    work.sh("echo new > kept/file; mkdir cache; touch cache/file; chmod -R a-w cache");
    work.rewind(&id);
    assert_eq!(work.state(), earlier);
    work.chmod("kept", 0o755);
}
