//! Reads the little of git's data that decides what is ignored. What cannot be read counts as empty.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::nofollow;

pub(crate) const MAX_TEXT_BYTES: u64 = 1 << 20;
const MAX_INDEX_BYTES: u64 = 256 << 20;
const MAX_PATH_BYTES: usize = 4096;

/// The text of the user's global ignore file.
pub(crate) fn global_ignore(home: &Path) -> Option<Vec<u8>> {
    // These are the user's own, and often links.
    let read = |path: &str| nofollow::read_real(&home.join(path).canonicalize().ok()?, MAX_TEXT_BYTES);
    let configured = [".gitconfig", ".config/git/config"].into_iter().find_map(|config| {
        String::from_utf8_lossy(&read(config)?).lines().rev().find_map(|line| {
            let (key, value) = line.split_once('=')?;
            key.trim().eq_ignore_ascii_case("excludesFile").then(|| value.trim().trim_matches('"').to_owned())
        })
    });
    read(configured.as_deref().map_or(".config/git/ignore", |path| path.trim_start_matches("~/")))
}

pub(crate) struct Repository {
    root: PathBuf,
    git_dir: PathBuf,
    /// Sorted, and read only when an ignore rule matches.
    tracked: OnceLock<Vec<Vec<u8>>>,
}

impl Repository {
    /// The repository whose `.git` is in the folder `root`.
    pub(crate) fn at(root: &Path) -> Repository {
        let dot_git = root.join(".git");
        let git_dir = pointed_to(root, ".git", b"gitdir: ").unwrap_or(dot_git);
        Repository { root: root.into(), git_dir, tracked: OnceLock::new() }
    }

    /// The path of a file that worktrees share.
    pub(crate) fn shared(&self, name: &str) -> PathBuf {
        pointed_to(&self.git_dir, "commondir", b"").as_ref().unwrap_or(&self.git_dir).join(name)
    }

    /// The text of `info/exclude`.
    pub(crate) fn exclude(&self) -> Option<Vec<u8>> {
        nofollow::read_real(&self.shared("info/exclude"), MAX_TEXT_BYTES)
    }

    /// Whether git tracks this path, or something below it.
    pub(crate) fn tracks(&self, path: &Path) -> bool {
        let Ok(relative) = path.strip_prefix(&self.root) else { return false };
        let tracked = self.tracked.get_or_init(|| {
            let index = nofollow::read_real(&self.git_dir.join("index"), MAX_INDEX_BYTES).unwrap_or_default();
            // The index does not say whether its hashes are SHA-1 or SHA-256.
            [20, 32].into_iter().find_map(|hash_len| index_paths(&index, hash_len)).unwrap_or_default()
        });
        let first_from = |start: &[u8]| tracked.get(tracked.partition_point(|path| path.as_slice() < start));
        let itself = relative.as_os_str().as_bytes();
        let below = [itself, b"/"].concat();
        first_from(itself).is_some_and(|path| path == itself)
            || first_from(&below).is_some_and(|path| path.starts_with(&below))
    }
}

/// The folder that a one-line file names, as in a submodule or a worktree.
fn pointed_to(folder: &Path, name: &str, prefix: &[u8]) -> Option<PathBuf> {
    let line = nofollow::read_real(&folder.join(name), MAX_TEXT_BYTES)?;
    folder.join(OsStr::from_bytes(line.strip_prefix(prefix)?.trim_ascii_end())).canonicalize().ok()
}

/// The paths in an index of version 2, 3 or 4. See gitformat-index(5).
fn index_paths(index: &[u8], hash_len: usize) -> Option<Vec<Vec<u8>>> {
    const STAT_LEN: usize = 40;
    const EXTENDED: u16 = 0x4000;
    const NAME_LEN: u16 = 0xfff;

    let (version, rest) = index.strip_prefix(b"DIRC")?.split_first_chunk()?;
    let (count, mut rest) = rest.split_first_chunk()?;
    let shares_prefixes = u32::from_be_bytes(*version) == 4;
    let mut paths: Vec<Vec<u8>> = Vec::new();
    for _ in 0..u32::from_be_bytes(*count) {
        let flags = u16::from_be_bytes(*rest.get(STAT_LEN + hash_len..)?.first_chunk()?);
        let mut at = STAT_LEN + hash_len + if flags & EXTENDED == 0 { 2 } else { 4 };
        let mut shared: &[u8] = &[];
        if shares_prefixes {
            let previous = paths.last().map_or(shared, Vec::as_slice);
            shared = &previous[..previous.len().checked_sub(varint(rest, &mut at)?)?];
        }
        let own = rest.get(at..)?.split(|&byte| byte == 0).next()?;
        let path = [shared, own].concat();
        if path.len() > MAX_PATH_BYTES || path.len().min(NAME_LEN.into()) != usize::from(flags & NAME_LEN) {
            return None;
        }
        at += own.len() + 1;
        rest = rest.get(if shares_prefixes { at } else { at.next_multiple_of(8) }..)?;
        paths.push(path);
    }
    // With the wrong hash length, zeros can pass for an entry without a name.
    paths.last().is_some_and(|path| !path.is_empty()).then_some(paths)
}

fn varint(bytes: &[u8], at: &mut usize) -> Option<usize> {
    let mut value = 0usize;
    loop {
        let byte = *bytes.get(*at)?;
        *at += 1;
        value |= usize::from(byte & 0x7f);
        if byte < 0x80 {
            return Some(value);
        }
        value = value.checked_add(1)?.checked_mul(0x80)?;
    }
}
