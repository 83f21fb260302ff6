use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;

use pinion_snapshot::{Error, SnapshotId};

use crate::fixture::{Fixture, backdate, obey_permissions, settle, state};

#[test]
fn only_a_well_formed_id_deserialises() {
    let id = Fixture::with(&[]).take();
    let json = serde_json::to_value(&id).unwrap();
    assert_eq!(json, id.to_string());
    assert_eq!(serde_json::from_value::<SnapshotId>(json).unwrap(), id);
    for bad in ["", "../lock", &"z".repeat(64)] {
        assert!(serde_json::from_value::<SnapshotId>(bad.into()).is_err());
    }
}

#[test]
fn the_store_is_private_and_made_at_first_use() {
    let work = Fixture::with(&[]);
    let snapshots = work.snapshots();
    assert!(!work.config.store.exists());
    snapshots.take().unwrap();
    assert_eq!(work.stored("lock")[0].parent().unwrap().metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn a_later_snapshot_reads_and_writes_only_what_changed() {
    let work = Fixture::with(&[("a/edited", "1"), ("b/file", "2"), ("c/file", "3")]);
    settle();
    let id = work.take();
    assert_eq!(work.take(), id);

    // Reading the file again would bring this back.
    fs::remove_file(work.object("2").unwrap()).unwrap();
    let objects = &work.stored("objects")[0];
    let count = || state(objects).into_keys().filter(|path| path.is_file()).count();
    let count_before = count();
    work.write("a/edited", "3");
    work.take();
    assert_eq!(count(), count_before + 2, "the listings of `a` and of the root");
}

#[test]
fn a_lost_object_is_found_before_anything_changes() {
    for lose in [|path| fs::remove_file(path), |path| fs::write(path, "bad")] {
        let work = Fixture::with(&[("a", "one"), ("z", "two")]);
        let id = work.take();
        work.sh("echo new | tee a z");
        let (later, plan) = (work.state(), work.snapshots().plan(&id).unwrap());
        lose(work.object("two").unwrap()).unwrap();
        assert!(matches!(work.restore(&plan), Err(Error::Damaged(path)) if path == work.path("z")));
        assert!(matches!(work.snapshots().plan(&id), Err(Error::Damaged(_))));
        assert_eq!(work.state(), later);
    }
}

#[test]
fn a_damaged_copy_of_a_current_file_is_saved_again_before_a_restore() {
    let work = Fixture::with(&[("file", "old")]);
    let id = work.take();
    work.write("file", "new");
    settle();
    work.take();
    fs::write(work.object("new").unwrap(), "bad").unwrap();
    work.rewind(work.rewind(&id).before());
    assert_eq!(work.read("file"), "new");
}

#[test]
fn a_failed_snapshot_leaves_the_store_usable() {
    obey_permissions();
    let work = Fixture::with(&[("file", "old")]);
    let id = work.take();
    let snapshots = work.stored("snapshots").remove(0);
    work.write("file", "new");
    work.chmod(snapshots.to_str().unwrap(), 0o500);
    assert!(matches!(work.snapshots().take(), Err(Error::Store(..))));
    assert_eq!(work.object("new"), None);
    work.chmod(snapshots.to_str().unwrap(), 0o700);

    // What a kill can leave.
    fs::write(&work.stored("latest")[0], "torn").unwrap();
    fs::write(work.object("old").unwrap().with_file_name(".tmp-half"), "").unwrap();
    backdate(&work.stored("pruned")[0], 2);
    work.take();
    assert!(work.stored(".tmp-half").is_empty());
    work.rewind(&id);
    assert_eq!(work.read("file"), "old");
}

#[test]
fn the_oldest_snapshots_are_pruned_with_their_objects() {
    let mut work = Fixture::with(&[("dir/shared", "shared")]);
    work.config.limits.keep_snapshots = 2;
    let ids = ["1", "2", "3"].map(|content| {
        work.write("file", content);
        work.take()
    });
    assert!(matches!(work.snapshots().plan(&ids[0]), Err(Error::Pruned)));
    assert_eq!(work.object("1"), None);
    work.sh("rm -r file dir");
    work.rewind(&ids[1]);
    assert_eq!([work.read("file"), work.read("dir/shared")], ["2", "shared"]);
}

#[test]
fn old_snapshots_are_pruned_unless_the_store_is_in_use() {
    let work = Fixture::with(&[("file", "old")]);
    let id = work.take();
    work.write("file", "new");
    for path in [work.stored(&id.to_string()), work.stored("pruned")].concat() {
        backdate(&path, 31);
    }
    let other_user = File::open(&work.stored("lock")[0]).unwrap();
    other_user.lock_shared().unwrap();
    work.take();
    assert!(work.object("old").is_some());
    other_user.unlock().unwrap();
    work.take();
    assert!(matches!(work.snapshots().plan(&id), Err(Error::Pruned)));
}

#[test]
fn a_workspace_expires_by_its_own_settings() {
    let [mut brief, mut lasting, active] = ["brief", "lasting", "active"].map(|text| Fixture::with(&[("file", text)]));
    lasting.config.limits.keep_days = 365;
    for work in [&mut brief, &mut lasting] {
        work.config.store = active.config.store.clone();
        work.take();
    }
    for lock in active.stored("lock") {
        backdate(&lock, 40);
    }
    active.take();
    assert_eq!(["brief", "lasting", "active"].map(|text| active.object(text).is_some()), [false, true, true]);
    assert_eq!(active.stored("lock").len(), 2);
}

#[test]
fn users_of_one_store_do_not_prune_each_others_objects() {
    let mut work = Fixture::with(&[]);
    work.config.limits.keep_snapshots = 1;
    std::thread::scope(|scope| {
        for user in 0..3 {
            let work = &work;
            scope.spawn(move || {
                for round in 0..20 {
                    work.write(format!("{user}/file"), (round % 3).to_string());
                    let planned = work.snapshots().plan(&work.take());
                    assert!(matches!(planned, Ok(_) | Err(Error::Pruned)), "{planned:?}");
                }
            });
        }
    });
    let (earlier, id) = (work.state(), work.take());
    work.sh("rm -r 0 1 2");
    work.rewind(&id);
    assert_eq!(work.state(), earlier);
}

#[test]
fn a_store_from_before_packs_is_restored() {
    const OBJECTS: [&str; 3] = [
        "6f6c64",
        "01000466696c6500a40396a4257289f9ebcbc94bfc49276f89ed87f8c951e3fa832d44dceb9b220520a5\
         0103c482ae019cebc2ef948780f7319cebc2ef948780f731",
        "02000364697202ed032b5bb0d64a92290e0f3abf6779221e3e9e16034d8da617e58ce66ac99cd61cb400046c696e6b010003646972",
    ];
    let work = Fixture::with(&[]);
    work.take();
    let [.., root] = OBJECTS.map(|hex| {
        let bytes =
            Vec::from_iter((0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()));
        let name = blake3::hash(&bytes).to_string();
        work.write(work.stored("objects")[0].join(&name[..1]).join(&name), bytes);
        name
    });
    work.write(work.stored("snapshots")[0].join(&root), "");
    work.rewind(&serde_json::from_value(root.into()).unwrap());
    assert_eq!(work.read("link/file"), "old");
}
