//! Files that a first snapshot takes from git's packs, and those that it must not.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

use pinion_snapshot::{Error, SnapshotId};

use crate::fixture::{Fixture, changes, settle};

const COMMIT: &str = "git add -A; git -c user.name=a -c user.email=a@b commit -qm a";
const SHARED_LINES: &str = "seq 1000";

/// A workspace with enough to save for git's packs to be used. The files in `src` become deltas.
fn workspace() -> Fixture {
    let work = Fixture::with(&[("plain", "the plain file\n"), ("empty", "")]);
    work.write("large", vec![b'x'; 5 << 20]);
    work.sh(&format!("mkdir src; for n in 1 2 3 4 5 6; do ({SHARED_LINES}; seq -f \"$n %g\" $n) > src/$n; done"));
    work
}

/// Runs `setup` in a new repository, and commits and packs what there is then.
fn repository(setup: &str) -> Fixture {
    let work = workspace();
    work.sh(&format!("git init -q; {setup}"));
    commit(&work);
    work
}

fn commit(work: &Fixture) {
    settle();
    work.sh(&format!("{COMMIT}; git repack -adq"));
}

/// Takes the first snapshot, and checks which of some files it copies, and that it gives all back without `.git`.
#[track_caller]
fn check(work: &Fixture, copied: &[&str], not_copied: &[&str]) {
    settle();
    let id = work.take();
    for (paths, expected) in [(copied, true), (not_copied, false)] {
        for path in paths {
            assert_eq!(work.has_copy(&fs::read(work.path(path)).unwrap()), expected, "{path}");
        }
    }
    check_restores(work, &id);
}

#[track_caller]
fn check_restores(work: &Fixture, id: &SnapshotId) {
    work.sh("find . -name .git -prune -exec rm -rf {} +");
    let earlier = work.state();
    // Hashing the large files is slow in a debug build.
    work.sh("find . -type f ! -name 'large*' ! -name .gitattributes -delete");
    work.rewind(id);
    assert_eq!(work.state(), earlier);
}

#[test]
fn a_repository_that_comes_after_the_first_snapshot_serves_only_for_its_new_files() {
    let work = workspace();
    work.sh("mv large src ..");
    work.take();
    work.sh("git init -q; mv ../large ../src .; echo changed >> plain");
    commit(&work);
    check(&work, &["plain"], &["src/1"]);
}

#[test]
fn packed_files_are_not_copied() {
    for setup in [":", "git config repack.useDeltaBaseOffset false", "git config index.version 4", "chmod +x plain"] {
        check(&repository(setup), &[], &["plain", "src/1", "src/6"]);
    }
}

#[test]
fn a_rewind_outlives_the_history() {
    let work = repository("");
    let id = work.take();
    work.sh("git checkout -q --orphan other; git branch | xargs git branch -qD; git rm -qr --cached .");
    work.sh("git reflog expire --expire=now --all; git gc -q --prune=now; git repack -adq");
    work.sh("! git cat-file -e $(git hash-object plain)");
    check_restores(&work, &id);
}

#[test]
fn a_copied_pack_outlives_a_write_to_the_original() {
    let work = repository("");
    let id = work.take();
    work.sh("for pack in .git/objects/pack/*; do chmod u+w $pack; echo bad > $pack; done");
    check_restores(&work, &id);
}

#[test]
fn a_blob_equals_a_copy_of_it() {
    let work = repository("");
    let first = work.take();
    work.sh("touch plain src/*; echo changed > empty");
    let second = work.take();
    assert!(work.has_copy(b"the plain file"));
    assert_eq!(work.snapshots().changes_between(&first, &second).unwrap().1.len(), 1);
    assert_eq!(changes(&work.rewind(&first)), ["Restore empty"]);
}

#[test]
fn a_blob_can_be_shown_deleted_and_brought_back() {
    let work = repository("");
    let first = work.take();
    work.write("plain", "new\n");
    let (snapshots, second) = (work.snapshots(), work.take());
    let plan = snapshots.plan(&first).unwrap();
    let texts: Vec<_> = snapshots.contents(&plan).unwrap().map(|contents| contents.texts).collect();
    assert_eq!(texts, [Some(("the plain file\n".into(), "new\n".into()))]);
    // A file that is only touched is still as the plan found it.
    work.sh("touch src/1");
    work.restore(&plan).unwrap();
    assert_eq!(work.read("plain"), "the plain file\n");
    assert_eq!(changes(&work.rewind(&second)), ["Restore plain"]);
}

#[test]
fn files_that_git_does_not_vouch_for_are_copied() {
    let work = repository("for name in edited assumed skipped loose; do echo $name before > $name; done");
    work.sh("git update-index --assume-unchanged assumed; git update-index --skip-worktree skipped");
    work.sh("cp -p edited was; echo edited after. > edited; touch -r was edited; rm was");
    work.sh("for name in untracked intended loose; do echo $name now > $name; done; echo in conflict > both");
    settle();
    work.sh("git add loose; git add -N intended");
    work.sh("printf '100644 %s 2\\tboth\\n' $(git hash-object plain) | git update-index --index-info");
    check(&work, &["edited", "assumed", "skipped", "loose", "untracked", "intended", "both"], &["plain"]);
}

#[test]
fn a_file_that_is_no_older_than_the_index_is_copied() {
    let work = repository("");
    work.sh("touch -r plain .git/index");
    check(&work, &["plain"], &[]);
}

#[test]
fn converted_line_endings_are_copied_whatever_the_settings_are_now() {
    for setting in ["echo '* text=auto' > .gitattributes", "git config core.autocrlf true"] {
        let crlf = format!("printf 'one\\r\\ntwo\\r\\n' > crlf; ({SHARED_LINES}; printf 'mixed\\r\\n') > src/mixed");
        let work = repository(&format!("{setting}; {crlf}"));
        work.sh("git config core.autocrlf false");
        check(&work, &["crlf", "src/mixed"], &["plain", "src/1", "src/6"]);
    }
}

/// A file that git stores as other bytes of the same length, where an attribute asks for that.
const FILTER: &str = "git config filter.swap.clean 'tr a-z A-Z'; echo lower case > src/a.dat";

#[test]
fn filtered_files_are_copied() {
    for setup in [
        "echo '*.dat filter=swap' > .gitattributes",
        "echo '/a.dat -text filter=swap' > src/.gitattributes",
        "echo 'src/** filter=swap' > .git/info/attributes",
        "echo '*.dat filter=swap' > .gitattributes; echo .gitattributes > .gitignore",
        "echo '*.DAT filter=swap' > .gitattributes; git config core.ignoreCase true",
    ] {
        check(&repository(&format!("{FILTER}; {setup}")), &["src/a.dat"], &["plain"]);
    }
}

#[test]
fn rules_that_are_in_doubt_cover_every_file() {
    for (setup, later) in [
        ("printf '[attr]mine filter=swap\\n*.dat mine\\n' > .gitattributes", ":"),
        ("echo '\"*.dat\" filter=swap' > .gitattributes", ":"),
        ("echo '[[:alpha:]].dat filter=swap' > .gitattributes", ":"),
        ("echo '*.dat filter=swap' > .gitattributes", "rm .gitattributes"),
        ("echo '*.dat filter=swap' > .gitattributes", "echo > .gitattributes"),
        ("echo '*.dat filter=swap' > rules; git config core.attributesFile rules", ":"),
    ] {
        let work = repository(&format!("{FILTER}; {setup}"));
        work.sh(later);
        check(&work, &["src/a.dat"], &[]);
    }
}

#[test]
fn the_users_own_attributes_count() {
    let work = workspace();
    work.write("../home/.config/git/attributes", "*.dat filter=swap\n");
    work.sh(&format!("git init -q; {FILTER}"));
    settle();
    work.sh("HOME=$PWD/../home git add -A");
    commit(&work);
    check(&work, &["src/a.dat"], &["plain"]);
}

#[test]
fn files_with_an_ident_or_an_encoding_are_copied() {
    let rules = "printf 'id ident\\nebcdic working-tree-encoding=IBM037\\n' > .gitattributes";
    let work = repository(&format!("{rules}; echo 'an $Id$' > id; printf '\\201\\202\\203\\204\\205\\206' > ebcdic"));
    check(&work, &["id", "ebcdic"], &["plain"]);
}

#[test]
fn a_subfolder_goes_by_the_attributes_above_it() {
    let mut work = repository(&format!("{FILTER}; echo '*.dat filter=swap' > .gitattributes; mv large src"));
    work.config.workspace.push("src");
    check(&work, &["a.dat"], &["1"]);
}

#[test]
fn a_damaged_repository_is_copied() {
    for damage in [
        "rm *.pack",
        "rm *.idx",
        "head -c 100 *.pack > ../cut; cat ../cut > \"$(ls *.pack)\"",
        "printf bad | dd of=$(ls *.pack) bs=1 seek=600 conv=notrunc",
        "printf bad | dd of=$(ls *.idx) bs=1 seek=1100 conv=notrunc",
        "name=$(ls *.pack); mv $name ..; ln -s ../$name .",
        "name=$(ls *.pack); rm $name; mkfifo $name",
        "cd ..; mv pack elsewhere; ln -s elsewhere pack",
        "echo bad > ../../index",
    ] {
        let work = repository("");
        work.sh(&format!("cd .git/objects/pack; chmod u+w *; {damage}"));
        check(&work, &["plain", "src/1"], &[]);
    }
}

#[test]
fn a_repository_that_is_hidden_is_not_read() {
    let mut work = repository("");
    work.sh("mv .git ../hidden; echo gitdir: ../hidden > .git");
    work.config.excluded = Arc::new(|path| path.ends_with("hidden"));
    check(&work, &["plain"], &[]);
}

#[test]
fn each_kind_of_checkout_is_used_or_copied() {
    let origin = repository("git config uploadpack.allowFilter true");
    let from = origin.config.workspace.display();
    for (make, folder, is_used) in [
        (format!("git clone -q --depth 1 file://{from} ."), ".", true),
        (format!("git clone -q --filter=blob:none -c fetch.unpackLimit=1 file://{from} ."), ".", true),
        (format!("git clone -q --shared {from} ."), ".", false),
        (format!("git -C {from} worktree add -q --detach $PWD"), ".", true),
        (format!("git init -q; git -c protocol.file.allow=always submodule -q add {from} inner"), "inner", true),
    ] {
        let work = Fixture::with(&[]);
        work.sh(&make);
        settle();
        work.sh(&format!("git -C {folder} update-index --force-write-index --refresh"));
        let plain = [&*format!("{folder}/plain")];
        if is_used { check(&work, &[], &plain) } else { check(&work, &plain, &[]) }
    }
}

#[test]
fn sha256_and_a_split_index_are_copied() {
    check(&repository("rm -rf .git; git init -q --object-format=sha256"), &["plain"], &[]);
    let work = repository("");
    work.sh("git update-index --split-index");
    check(&work, &["plain"], &[]);
}

#[test]
fn a_pack_is_pruned_with_the_last_snapshot_that_needs_it() {
    let mut work = repository("");
    work.config.limits.keep_snapshots = 1;
    work.take();
    work.sh("rm -r large src empty");
    let id = work.take();
    work.remove("plain");
    work.rewind(&id);
    assert_eq!(work.with_extension("gitpack").len(), 1);
    work.write("plain", "new");
    work.take();
    assert!(work.with_extension("gitpack").is_empty() && work.with_extension("gitidx").is_empty());
}

#[test]
fn a_damaged_blob_is_refused_unless_the_workspace_still_has_it() {
    let work = repository("");
    let id = work.take();
    work.write("plain", "new");
    let pack = &work.with_extension("gitpack")[0];
    let mut bytes = fs::read(pack).unwrap();
    let end = bytes.len() - 20;
    bytes[12..end].fill(0);
    fs::write(pack, bytes).unwrap();
    assert!(matches!(work.snapshots().plan(&id), Err(Error::Damaged(path)) if path == work.path("plain")));
    work.write("plain", "the plain file\n");
    work.write("new", "");
    assert_eq!(changes(&work.rewind(&id)), ["Delete new"]);
}

/// A repository whose pack is too large to copy.
fn with_long_history() -> Fixture {
    let work = repository("git config core.compression 0; git config core.bigFileThreshold 1m; truncate -s 65M old");
    work.remove("old");
    work
}

#[test]
fn a_pack_that_is_far_larger_than_the_checkout_is_not_kept() {
    let work = with_long_history();
    check(&work, &["plain"], &[]);
    assert!(work.with_extension("gitpack").is_empty());
}

#[test]
fn a_large_pack_is_shared_and_not_counted_on_once_it_is_overwritten() {
    let work = with_long_history();
    work.sh("cp large large2");
    commit(&work);
    let first = work.take();
    assert!(!work.has_copy(b"the plain file"));
    // A file system that can clone has made no link.
    let pack = &work.with_extension("gitpack")[0];
    let is_linked = pack.metadata().unwrap().nlink() == 2;
    work.sh("ln .git/objects/pack/*.pack ../original");
    work.sh("rm -rf .git src");
    work.rewind(&first);
    assert!(work.read("src/2").ends_with("2 2\n"));

    work.sh("chmod u+w ../original; echo bad > ../original");
    let second = work.take();
    assert_eq!(work.has_copy(b"the plain file"), is_linked);
    check_restores(&work, &second);
}

#[cfg(target_os = "linux")]
#[test]
fn a_large_pack_on_another_file_system_is_not_needed() {
    let (mut work, Ok(elsewhere)) = (with_long_history(), tempfile::tempdir_in("/dev/shm")) else { return };
    work.config.store = elsewhere.path().into();
    work.sh("cp large large2");
    commit(&work);
    check(&work, &[], &[]);
}
