//! Keeps git working when a tracked file is hidden.
//!
//! Git opens a file only if its size or its time differs from what the index has. So a hidden file is covered by an
//! unreadable one that has just those. If git does open it, it fails, and commits nothing in the file's place.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::Policy;
use crate::storage::id_of;

/// With these, git compares nothing but a file's size and its time of change.
pub(crate) const SETTINGS: [(&str, &str); 2] = [("core.checkStat", "minimal"), ("core.trustctime", "false")];

struct Entry {
    path: PathBuf,
    is_executable: bool,
    modified: SystemTime,
    size: u64,
}

impl Policy {
    /// Each tracked file among `hidden`, with the file that is to cover it.
    pub(crate) async fn cover_tracked(&self, hidden: &[PathBuf]) -> io::Result<Vec<(PathBuf, PathBuf)>> {
        let inside: Vec<_> = hidden.iter().filter(|path| path.starts_with(&self.project) && path.is_file()).collect();
        if inside.is_empty() || self.repository.as_ref().is_none_or(|repository| repository.top.is_none()) {
            return Ok(Vec::new());
        }
        let git = |arguments: &[&str]| {
            let mut git = self.users_program("git");
            git.args(["-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null", "--literal-pathspecs", "-C"]);
            git.arg(&self.project).args(arguments).stderr(Stdio::null());
            git
        };
        let Ok(listed) = git(&["ls-files", "--stage", "--debug", "-z", "--"]).args(inside).output().await else {
            return Ok(Vec::new());
        };
        let entries = parse(&listed.stdout, &self.project);
        // Git does not trust an entry that is as new as the index, so the index has to be written once more.
        let written = self.repository.iter().flat_map(|repository| &repository.writable).next();
        let written = written.and_then(|folder| folder.join("index").metadata().ok()?.modified().ok());
        if let Some(newest) = entries.iter().map(|entry| entry.modified + Duration::from_millis(1050)).max()
            && written.is_none_or(|written| written < newest)
        {
            let wait = newest.duration_since(SystemTime::now()).unwrap_or_default();
            tokio::time::sleep(wait.min(Duration::from_secs(2))).await;
            git(&["update-index", "-q", "--ignore-submodules", "--refresh", "--force-write-index"]).output().await?;
        }
        let layer = self.storage.layer()?;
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
}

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
