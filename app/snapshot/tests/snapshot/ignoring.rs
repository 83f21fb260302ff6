use std::sync::Arc;

use crate::fixture::{Fixture, changes, skipped};

/// Which of these files a snapshot holds.
fn saved<'a>(work: &Fixture, paths: &[&'a str]) -> Vec<&'a str> {
    for path in paths {
        work.write(path, path);
    }
    work.take();
    paths.iter().copied().filter(|path| work.object(path).is_some()).collect()
}

#[test]
fn ignore_files_count_without_a_repository() {
    let work = Fixture::with(&[
        (".gitignore", "*.log\n/out/\n"),
        ("sub/.gitignore", "!keep.log\n"),
        ("../.gitignore", "*\n"),
        ("../home/.config/git/ignore", "*.swp\n"),
    ]);
    let paths = [".hidden", "a.log", "a.swp", "out/a", "sub/a.log", "sub/keep.log", "sub/out/a"];
    assert_eq!(saved(&work, &paths), [".hidden", "sub/keep.log", "sub/out/a"]);
}

#[test]
fn the_configured_global_ignore_file_counts() {
    let work = Fixture::with(&[("../home/.gitconfig", "[core]\n\texcludesfile = ~/mine\n"), ("../home/mine", "a\n")]);
    assert_eq!(saved(&work, &["a", "b"]), ["b"]);
}

#[test]
fn a_repository_around_the_workspace_counts_unless_it_ignores_the_workspace() {
    for (rules, expected) in [("/work/a\n", &["c"][..]), ("*\n", &["a", "b", "c"])] {
        let work = Fixture::with(&[("../.git/info/exclude", "b\n"), ("../.gitignore", rules)]);
        assert_eq!(saved(&work, &["a", "b", "c"]), expected);
    }
}

#[test]
fn files_that_git_tracks_are_saved_whatever_the_rules() {
    for setup in [
        "git init; git add -f out/a x.log",
        "git init; git add -f out/a; git add -fN x.log",
        "git init; git add -f .; git update-index --index-version 4",
        "git init --object-format=sha256; git add -f out/a x.log",
        "git init --separate-git-dir ../elsewhere; git add -f out/a x.log",
    ] {
        let work = Fixture::with(&[(".gitignore", "out\n*.log\n"), ("out-of", ""), ("out/a", ""), ("x.log", "")]);
        work.sh(setup);
        assert_eq!(saved(&work, &["out/a", "out/b", "x.log", "y.log"]), ["out/a", "x.log"], "{setup}");
    }
}

#[test]
fn git_folders_are_neither_saved_nor_changed() {
    let work = Fixture::with(&[(".gitignore", "*.log\n")]);
    assert_eq!(saved(&work, &[".git/HEAD", "nested/.git/HEAD", "nested/a.log"]), ["nested/a.log"]);
    let id = work.take();
    for path in [".git/HEAD", "nested/.git/HEAD", "clone/.git/HEAD", "clone/file"] {
        work.write(path, "new");
    }
    let plan = work.rewind(&id);
    assert_eq!(changes(&plan), ["Delete clone/file"]);
    assert_eq!(skipped(&plan), ["clone/.git: it is git's own data"]);
    assert_eq!([".git/HEAD", "nested/.git/HEAD", "clone/.git/HEAD"].map(|path| work.read(path)), ["new"; 3]);
}

#[test]
fn what_was_ignored_is_not_deleted_or_copied_once_the_rule_is_gone() {
    let work = Fixture::with(&[(".gitignore", ".env\nout/\n"), (".env", "secret"), ("out/a", "built")]);
    let (earlier, id) = (work.state(), work.take());
    work.remove(".gitignore");
    assert_eq!(changes(&work.rewind(&id)), ["Recreate .gitignore"]);
    assert_eq!(work.state(), earlier);
    assert_eq!(work.object("secret"), None);
}

#[test]
fn what_is_ignored_now_is_still_restored_and_undone() {
    let work = Fixture::with(&[("src/a", "old"), ("src/b", "old")]);
    let id = work.take();
    work.sh("echo src > .gitignore; echo new | tee src/a src/c; rm src/b");
    let later = work.state();
    let plan = work.rewind(&id);
    assert_eq!(changes(&plan), ["Delete .gitignore", "Restore src/a", "Recreate src/b"]);
    work.rewind(plan.before());
    assert_eq!(work.state(), later);
}

#[test]
fn a_folder_with_ignored_files_stays() {
    let work = Fixture::with(&[(".gitignore", "*.log\n"), ("was-file", "old")]);
    let id = work.take();
    work.sh("rm was-file; mkdir -p new/deep was-file; touch new/a new/deep/a.log was-file/a.log");
    let plan = work.rewind(&id);
    assert_eq!(changes(&plan), ["Delete new/a"]);
    assert_eq!(skipped(&plan), ["was-file: it is now a folder with files that are not saved"]);
    assert!(work.path("new/deep/a.log").exists() && work.path("was-file/a.log").exists());
}

#[test]
fn excluded_paths_are_neither_saved_nor_changed() {
    let mut work = Fixture::with(&[("later/a", "old"), ("later/b", "old")]);
    work.config.excluded = Arc::new(|path| path.ends_with("first"));
    assert_eq!(saved(&work, &["first/key", "plain"]), ["plain"]);
    let id = work.take();
    work.config.excluded = Arc::new(|path| path.parent().is_some_and(|parent| parent.ends_with("later")));
    work.sh("echo new | tee later/a later/c; rm later/b");
    let plan = work.rewind(&id);
    assert_eq!(plan.changes, []);
    assert_eq!(skipped(&plan), ["later/a: it is excluded from snapshots", "later/b: it is excluded from snapshots"]);
}

#[test]
fn a_store_inside_the_workspace_is_left_out() {
    let mut work = Fixture::with(&[]);
    work.config.store = work.path("store");
    let id = work.take();
    work.write("file", "new");
    assert_eq!(changes(&work.rewind(&id)), ["Delete file"]);
}
