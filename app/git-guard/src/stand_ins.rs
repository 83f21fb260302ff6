//! The files that commands find in place of hidden or guarded ones, so that git and its hook managers keep working.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use pinion_files::nofollow;
use pinion_sandbox::Policy;
use pinion_sandbox::extension::{Access, Layout, RepositoryPaths, id_of};

use crate::program::users_program;

/// With these settings, git compares nothing but a file's size and its time of change.
pub(crate) const SETTINGS: [(&str, &str); 2] = [("core.checkStat", "minimal"), ("core.trustctime", "false")];

struct Entry {
    path: PathBuf,
    is_executable: bool,
    modified: SystemTime,
    size: u64,
}

/// Lists each tracked file among `hidden`, with the file that is to cover it.
///
/// Git opens a file only if its size or its time differs from what the index has. So a hidden file is covered by an
/// unreadable one that has just those. If git does open it, it fails, and commits nothing in the file's place.
pub(crate) async fn cover_tracked(
    policy: &Policy,
    repository: &RepositoryPaths,
    hidden: &[PathBuf],
) -> io::Result<Vec<(PathBuf, PathBuf)>> {
    let inside: Vec<_> = hidden.iter().filter(|path| path.starts_with(policy.project()) && path.is_file()).collect();
    if inside.is_empty() || repository.top.is_none() {
        return Ok(Vec::new());
    }
    let git = |arguments: &[&str]| {
        let mut git = users_program(policy, "git");
        git.args(["-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null", "--literal-pathspecs", "-C"]);
        git.arg(policy.project()).args(arguments).stderr(Stdio::null());
        git
    };
    let Ok(listed) = git(&["ls-files", "--stage", "--debug", "-z", "--"]).args(inside).output().await else {
        return Ok(Vec::new());
    };
    let entries = parse(&listed.stdout, policy.project());
    // Git does not trust an entry that is as new as the index, so the index has to be written once more.
    let written = repository.writable.first().and_then(|folder| folder.join("index").metadata().ok()?.modified().ok());
    if let Some(newest) = entries.iter().map(|entry| entry.modified + Duration::from_millis(1050)).max()
        && written.is_none_or(|written| written < newest)
    {
        let wait = newest.duration_since(SystemTime::now()).unwrap_or_default();
        tokio::time::sleep(wait.min(Duration::from_secs(2))).await;
        git(&["update-index", "-q", "--ignore-submodules", "--refresh", "--force-write-index"]).output().await?;
    }
    let layer = policy.layer()?;
    let cover = |Entry { path, is_executable, modified, size }| {
        let cover = layer.scratch(&id_of(&path, ""));
        let _ = fs::remove_file(&cover);
        let file = File::create_new(&cover)?;
        file.set_len(size).and_then(|()| file.set_modified(modified))?;
        file.set_permissions(fs::Permissions::from_mode(if is_executable { 0o100 } else { 0 }))?;
        Ok((path, cover))
    };
    entries.into_iter().map(cover).collect()
}

/// Reads the output of `git ls-files`, which also knows split and sparse indexes.
/// Each entry is `MODE HASH STAGE<tab>PATH<nul>`, and then five lines of details.
fn parse(mut listed: &[u8], top: &Path) -> Vec<Entry> {
    let mut next = || {
        let (head, rest) = listed.split_at(listed.iter().position(|byte| *byte == 0)?);
        let length: usize = rest.split_inclusive(|byte| *byte == b'\n').take(5).map(<[u8]>::len).sum();
        let details = String::from_utf8_lossy(&rest[..length]).into_owned();
        listed = &rest[length..];
        let number = |key: &str| details.split_once(key)?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
        Some(Entry {
            path: top.join(OsStr::from_bytes(head.splitn(2, |byte| *byte == b'\t').nth(1)?)),
            is_executable: head.starts_with(b"100755"),
            modified: UNIX_EPOCH + Duration::from_secs(number("mtime: ")?),
            size: number("size: ")?,
        })
    };
    std::iter::from_fn(&mut next).collect()
}

/// Husky writes its folder `_` anew at each install. Commands get a copy of it, so that the install does not fail.
pub(crate) fn generated_hooks(policy: &Policy, layout: &Layout) -> impl Iterator<Item = (PathBuf, PathBuf)> {
    let folders = layout.rules.boundaries_of(Access::Guarded).flat_map(|path| [path.to_owned(), path.join("_")]);
    let is_generated = |folder: &PathBuf| folder.ends_with("_") && nofollow::is_real(&folder.join(".gitignore"));
    folders.filter(is_generated).filter_map(|folder| {
        let copy = policy.layer().ok()?.scratch(&id_of(&folder, ""));
        if fs::create_dir(&copy).is_ok() {
            let entries = fs::read_dir(&folder).ok()?.flatten();
            for entry in entries.filter(|it| it.file_type().is_ok_and(|kind| kind.is_file())) {
                fs::copy(entry.path(), copy.join(entry.file_name())).ok()?;
            }
        }
        Some((folder, copy))
    })
}
