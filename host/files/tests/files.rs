//! Replacing files, and opening them without following links.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::path::Path;

use rustix::fs::{OFlags, XattrFlags};

use pinion_files::nofollow::{self, Dir};
use pinion_files::{DRAFT_PREFIX, Draft, Replacement, SHARED, expand_home, replace, replace_private};

fn names(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        folder.read_dir().unwrap().map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn links_stay_links() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name| folder.path().join(name);
    symlink("file", at("soft")).unwrap();
    replace(&at("soft"), b"the first content").unwrap();
    fs::hard_link(at("file"), at("hard")).unwrap();
    for content in ["short", "a longer content than before", ""] {
        replace(&at("soft"), content.as_bytes()).unwrap();
        assert_eq!(fs::read_to_string(at("hard")).unwrap(), content);
    }
    assert!(at("soft").is_symlink());
    assert_eq!(names(folder.path()), ["file", "hard", "soft"]);
}

#[test]
fn the_mode_the_owner_and_extended_attributes_stay() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("file");
    fs::write(&file, "old").unwrap();
    // Only root can give a file away, and only some file systems have the attributes.
    _ = chown(&file, Some(1234), Some(5678));
    _ = rustix::fs::setxattr(&file, "user.note", b"kept", XattrFlags::empty());
    fs::set_permissions(&file, Permissions::from_mode(0o751)).unwrap();
    let look = || {
        let (found, mut note) = (file.metadata().unwrap(), [0; 4]);
        _ = rustix::fs::getxattr(&file, "user.note", &mut note);
        (found.mode(), found.uid(), found.gid(), note)
    };
    let (before, reader) = (look(), File::open(&file).unwrap());
    replace_private(&file, b"new").unwrap();
    assert_eq!((look(), fs::read(&file).unwrap()), (before, b"new".into()));
    assert_eq!(io::read_to_string(reader).unwrap(), "old", "a reader keeps the whole of what it opened");
}

#[test]
fn a_private_file_and_its_folders_are_closed_to_others() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("a/b/file");
    replace_private(&file, b"x").unwrap();
    let modes: Vec<_> = file.ancestors().take(3).map(|path| path.metadata().unwrap().mode() & 0o777).collect();
    assert_eq!(modes, [0o600, 0o700, 0o700]);
}

#[test]
fn an_abandoned_draft_is_removed_and_a_dropped_one_leaves_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("file");
    fs::write(&file, "old").unwrap();
    fs::write(folder.path().join(format!("{DRAFT_PREFIX}{}", &blake3::hash(b"file").to_hex()[..16])), "ha").unwrap();
    replace(&file, b"new").unwrap();
    let draft = Draft::beside(&file, SHARED).unwrap();
    draft.file().write_all(b"other").unwrap();
    assert_eq!(draft.create().unwrap_err().kind(), io::ErrorKind::AlreadyExists);
    assert_eq!((names(folder.path()), fs::read(&file).unwrap()), (vec!["file".into()], b"new".into()));
}

#[test]
fn writers_that_check_lose_no_change() {
    for in_place in [false, true] {
        let folder = tempfile::tempdir().unwrap();
        let (file, handle) = (folder.path().join("count"), Dir::from_std_file(File::open(folder.path()).unwrap()));
        let add_one = || {
            let seen = fs::read_to_string(&file).ok();
            let check = |now: Option<&File>| match now.map(io::read_to_string).transpose()? == seen {
                true => Ok(()),
                false => Err(io::Error::other("changed")),
            };
            let next = seen.clone().unwrap_or_default() + "x";
            Replacement { in_place, check: &check, mode: SHARED }.write(&handle, "count".as_ref(), next.as_bytes())
        };
        let add_ten = || {
            let is_conflict = |outcome: &io::Result<()>| outcome.as_ref().is_err_and(|it| it.to_string() == "changed");
            std::iter::repeat_with(add_one).filter(|outcome| !is_conflict(outcome)).take(10).for_each(Result::unwrap);
        };
        std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(add_ten)));
        assert_eq!((fs::read(&file).unwrap().len(), names(folder.path())), (40, vec!["count".into()]));
    }
}

#[test]
fn no_link_is_followed_anywhere_on_a_real_path() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    Replacement::default().write_real(&root.join("a/b/file"), b"content").unwrap();
    // These links stay beneath their own folders, so cap-std alone would follow them.
    symlink("a", root.join("to-a")).unwrap();
    symlink("file", root.join("a/b/to-file")).unwrap();
    assert_eq!(nofollow::read(&root.join("a/b/file"), 4).unwrap(), b"cont");
    for path in ["to-a/b/file", "a/b/to-file", "a/../a/b/file"].map(|path| root.join(path)) {
        assert!(nofollow::read(&path, 4).is_err() && !nofollow::is_real(&path), "{path:?}");
        assert!(Replacement::default().write_real(&path, b"other").is_err(), "{path:?}");
    }
    assert!(nofollow::subfolder(&nofollow::folder(&root).unwrap(), "to-a".as_ref()).is_err());
    assert!(nofollow::make_folder(&root.join("to-a/new"), 0o700).is_err());
    nofollow::force_folder(&root, &root.join("to-a/new")).unwrap();
    assert_eq!(names(&root.join("a")), ["b"]);
}

#[test]
fn opening_a_named_pipe_fails_at_once() {
    let folder = tempfile::tempdir().unwrap();
    let pipe = folder.path().canonicalize().unwrap().join("pipe");
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    assert!(nofollow::open(&pipe, OFlags::RDONLY).unwrap_err().to_string().contains("a named pipe"));
}

#[test]
fn only_a_first_name_that_is_a_tilde_is_expanded() {
    for (path, expected) in [("~", "/h/"), ("~//a/", "/h/a/"), ("~a", "~a"), ("./~", "./~"), ("/a/~", "/a/~")] {
        assert_eq!(expand_home(path, Some("/h".as_ref())).unwrap().as_os_str(), expected);
    }
    assert_eq!((expand_home("~/a", None), expand_home("a", None)), (None, Some("a".into())));
}
