//! Snapshots of enough files for their copies to share a pack.

use std::fs;
use std::sync::{Arc, Mutex};

use pinion_snapshot::{Error, Progress};

use crate::fixture::{Fixture, backdate, settle};

fn fill(work: &Fixture, folder: &str, version: &str) {
    (0..100).for_each(|n| work.write(format!("{folder}/{n}"), format!("<{folder} {n} {version}>").repeat(1000)));
}

fn packed() -> Fixture {
    let work = Fixture::with(&[("empty", ""), ("twin", "same"), ("other twin", "same")]);
    fill(&work, "a", "old");
    fill(&work, "b", "old");
    settle();
    work
}

#[test]
fn many_files_share_one_pack_and_are_stored_once() {
    let work = packed();
    let (earlier, id) = (work.state(), work.take());
    assert_eq!(fs::read_dir(&work.stored("objects")[0]).unwrap().count(), 1);
    assert_eq!(work.take(), id);
    work.sh("rm -r *");
    work.rewind(&id);
    assert_eq!(work.state(), earlier);
    work.take();
    let bytes: u64 = work.with_extension("pack").iter().map(|pack| pack.metadata().unwrap().len()).sum();
    assert!(bytes < 2_100_000, "{bytes}");
}

#[test]
fn a_damaged_pack_is_refused_and_mended_from_the_workspace() {
    let damages: [fn(&mut Vec<u8>); 4] = [
        |bytes| bytes.clear(),
        |bytes| bytes.truncate(1 << 20),
        |bytes| bytes[..1 << 20].fill(0),
        |bytes| bytes.iter_mut().rev().skip(8).take(5000).for_each(|byte| *byte = 0xff),
    ];
    for damage in damages {
        let work = packed();
        let (earlier, id) = (work.state(), work.take());
        let pack = &work.with_extension("pack")[0];
        let mut bytes = fs::read(pack).unwrap();
        damage(&mut bytes);
        fs::write(pack, bytes).unwrap();
        work.sh("mv a b ..");
        assert!(matches!(work.snapshots().plan(&id), Err(Error::Damaged(_))));

        work.sh("mv ../a ../b .");
        let id = work.take();
        work.sh("rm -r a b");
        work.rewind(&id);
        assert_eq!(work.state(), earlier);
    }
}

#[test]
fn pruning_rewrites_a_pack_that_is_much_unused() {
    let mut work = packed();
    work.config.limits.keep_snapshots = 1;
    work.take();
    fill(&work, "a", "new");
    let (earlier, id) = (work.state(), work.take());
    assert!(!work.has_copy(b"<a 7 old>"));
    work.sh("rm -r *");
    work.rewind(&id);
    assert_eq!(work.state(), earlier);

    work.sh("rm -r *");
    work.take();
    assert!(work.with_extension("pack").is_empty());
}

#[test]
fn half_a_pack_is_pruned() {
    let work = packed();
    work.take();
    fs::write(work.stored("objects")[0].join(".tmp-half"), "").unwrap();
    backdate(&work.stored("pruned")[0], 2);
    work.take();
    assert!(work.stored(".tmp-half").is_empty());
}

#[test]
fn snapshots_that_are_taken_at_once_are_both_whole() {
    let work = packed();
    let earlier = work.state();
    let ids = std::thread::scope(|scope| [(); 2].map(|()| scope.spawn(|| work.take())).map(|it| it.join().unwrap()));
    for id in ids {
        work.sh("rm -r *");
        work.rewind(&id);
        assert_eq!(work.state(), earlier);
    }
}

#[test]
fn progress_rises_to_the_count_of_files() {
    let (mut work, reports) = (packed(), Arc::new(Mutex::new(Vec::new())));
    // A slow scan is sure to be reported.
    work.config.excluded = Arc::new(|path| path.ends_with("a/1").then(settle).is_some() && path.ends_with("none"));
    let heard = reports.clone();
    work.snapshots().with_progress(move |progress| heard.lock().unwrap().push(progress)).take().unwrap();
    let reports = reports.lock().unwrap();
    assert!(reports.len() > 1 && reports.is_sorted_by(|a, b| a.done <= b.done && a.total <= b.total));
    assert_eq!(reports.last(), Some(&Progress { done: 205, total: 205 }));
}
