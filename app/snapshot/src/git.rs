//! Reads what snapshots need of git's data: what is ignored, tracked, packed and committed.
//!
//! Any command can write that data, so every parser here is bounded. What cannot be read counts as empty.

mod attributes;
mod delta;
mod index;
mod pack;
mod pack_index;
mod peek;

use std::ffi::OsStr;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, UNIX_EPOCH};

use pinion_files::{expand_home, nofollow};
use rustix::fs::{OFlags, Stat, fstat};

pub(crate) use attributes::Rewritten;
pub(crate) use index::{Index, Seen};
pub(crate) use pack::{MAX_OBJECT_BYTES, Pack, checksum_in};
pub(crate) use pack_index::{Checksum, PackIndex};

pub(crate) const MAX_TEXT_BYTES: u64 = 1 << 20;
const MAX_INDEX_BYTES: u64 = 256 << 20;

/// The text of the user's global ignore file.
pub(crate) fn global_ignore(home: &Path) -> Option<Vec<u8>> {
    user_file(home, "excludesFile", ".config/git/ignore")
}

/// The text of the file that a setting of the user's names.
fn user_file(home: &Path, setting: &str, default: &str) -> Option<Vec<u8>> {
    // These are the user's own, and often links.
    let read = |path: &str| {
        nofollow::read(&home.join(expand_home(path, Some(home))?).canonicalize().ok()?, MAX_TEXT_BYTES).ok()
    };
    let configured = [".gitconfig", ".config/git/config"].into_iter().find_map(|config| {
        String::from_utf8_lossy(&read(config)?).lines().rev().find_map(|line| {
            let (key, value) = line.split_once('=')?;
            key.trim().eq_ignore_ascii_case(setting).then(|| value.trim().trim_matches('"').to_owned())
        })
    });
    read(configured.as_deref().unwrap_or(default))
}

/// The commits that were made in the checkout at `root` after a time, each as its short id and its subject.
///
/// They are read from the reflog, because running git would run what the repository configures.
pub fn commits_since(root: &Path, unix_ms: u64) -> Vec<String> {
    let repository = Repository::at(root);
    let text = nofollow::read(&repository.git_dir.join("logs/HEAD"), MAX_INDEX_BYTES).unwrap_or_default();
    let commit = |line: &str| {
        let (fields, message) = line.split_once('\t')?;
        let (id, seconds) = (fields.split(' ').nth(1)?, fields.rsplit(' ').nth(1)?.parse::<u64>().ok()?);
        let (short_id, (action, subject)) = (id.get(..7).filter(|_| id.is_ascii())?, message.split_once(": ")?);
        let is_commit = ["commit", "cherry-pick", "revert"].iter().any(|name| action.starts_with(name));
        // The log has whole seconds, so the commit's file settles a tie.
        let written = || repository.shared("objects").join(&id[..2]).join(&id[2..]).metadata()?.modified();
        let is_later = || written().is_ok_and(|time| time > UNIX_EPOCH + Duration::from_millis(unix_ms));
        let is_since = seconds > unix_ms / 1000 || seconds == unix_ms / 1000 && is_later();
        (is_commit && is_since).then(|| format!("{short_id} {subject}"))
    };
    String::from_utf8_lossy(&text).lines().filter_map(commit).collect()
}

pub(crate) struct Repository {
    root: PathBuf,
    git_dir: PathBuf,
    /// The index is read only when an ignore rule matches.
    index: OnceLock<Option<Index>>,
}

impl Repository {
    /// The repository whose `.git` is in the folder `root`.
    pub(crate) fn at(root: &Path) -> Repository {
        let git_dir = pointed_to(root, ".git", b"gitdir: ").unwrap_or_else(|| root.join(".git"));
        Repository { root: root.into(), git_dir, index: OnceLock::new() }
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    /// The path of a file that worktrees share.
    pub(crate) fn shared(&self, name: &str) -> PathBuf {
        pointed_to(&self.git_dir, "commondir", b"").as_ref().unwrap_or(&self.git_dir).join(name)
    }

    /// Whether git tracks this path, or something below it.
    pub(crate) fn tracks(&self, path: &Path) -> bool {
        let Ok(relative) = path.strip_prefix(&self.root) else { return false };
        let read = || self.read_index().map(|(index, _)| index);
        self.index.get_or_init(read).as_ref().is_some_and(|index| index.has(relative))
    }

    /// The index, and the status of its file.
    pub(crate) fn read_index(&self) -> Option<(Index, Stat)> {
        let file = nofollow::open(&self.git_dir.join("index"), OFlags::RDONLY).ok()?;
        let stat = fstat(&file).ok()?;
        let mut bytes = Vec::with_capacity(MAX_INDEX_BYTES.min(stat.st_size as u64) as usize);
        file.take(MAX_INDEX_BYTES).read_to_end(&mut bytes).ok()?;
        Some((Index::parse(bytes)?, stat))
    }

    /// The texts of the attributes files that hold in every folder, or `None` if the repository names others.
    pub(crate) fn attributes(&self, home: Option<&Path>) -> Option<Vec<Vec<u8>>> {
        let read = |path: PathBuf| nofollow::read(&path, MAX_TEXT_BYTES).ok();
        for config in [self.shared("config"), self.git_dir.join("config.worktree")].into_iter().filter_map(read) {
            let config = String::from_utf8_lossy(&config).to_ascii_lowercase();
            if config.contains("attributesfile") || config.contains("[attr]") {
                return None;
            }
        }
        let users = home.and_then(|home| user_file(home, "attributesFile", ".config/git/attributes"));
        Some(
            [self.shared("info/attributes"), "/etc/gitattributes".into()]
                .into_iter()
                .filter_map(read)
                .chain(users)
                .collect(),
        )
    }
}

/// The folder that a one-line file names, as in a submodule or a worktree.
fn pointed_to(folder: &Path, name: &str, prefix: &[u8]) -> Option<PathBuf> {
    let line = nofollow::read(&folder.join(name), MAX_TEXT_BYTES).ok()?;
    folder.join(OsStr::from_bytes(line.strip_prefix(prefix)?.trim_ascii_end())).canonicalize().ok()
}

#[cfg(test)]
mod tests;
