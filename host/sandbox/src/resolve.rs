//! Finds the real path behind a name. Unlike `canonicalize`, the end need not exist.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use pinion_files::nofollow;
use rustix::io::Errno;

/// Linux follows no more links than this either.
const MAX_LINKS: usize = 40;
const MAX_TEXT_BYTES: u64 = 1 << 20;

/// Replaces a leading `~`, and anchors a relative path at `base`.
pub fn absolute(path: &str, base: &Path, home: Option<&Path>) -> io::Result<PathBuf> {
    let no_home = || io::Error::new(io::ErrorKind::NotFound, "`~` needs HOME to be set");
    Ok(base.join(pinion_files::expand_home(path, home).ok_or_else(no_home)?))
}

/// Resolves an absolute path to one with no links, `.` or `..` in it.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    let is_plain =
        path.is_absolute() && names(path).skip(1).all(|name| !name.is_empty() && name != "." && name != "..");
    if is_plain && nofollow::is_known_to_have_no_link(path) {
        Ok(path.into())
    } else {
        trace(path, |entry| Ok(is_link(entry)? == Some(true)))
    }
}

/// Reads the start of a settings file. A command may have replaced that by a FIFO, on which a plain read would block.
pub fn read_text(path: &Path) -> Option<String> {
    Some(String::from_utf8_lossy(&nofollow::read(&real_path(path).ok()?, MAX_TEXT_BYTES).ok()?).into())
}

/// Returns `None` if there is no such entry.
fn is_link(entry: &Path) -> io::Result<Option<bool>> {
    match entry.symlink_metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        found => Ok(Some(found?.is_symlink())),
    }
}

/// Follows a path name by name. `is_link` is asked about each entry that the answer depends on.
fn trace(path: &Path, mut is_link: impl FnMut(&Path) -> io::Result<bool>) -> io::Result<PathBuf> {
    let mut real = PathBuf::from("/");
    let mut pending: Vec<OsString> = names(path).rev().collect();
    let mut links = 0;
    while let Some(name) = pending.pop() {
        if name.is_empty() || name == "." {
            if real.as_os_str() != "/" && real.metadata().is_ok_and(|found| !found.is_dir()) {
                return Err(Errno::NOTDIR.into());
            }
            continue;
        }
        if name == ".." {
            // Only a folder that exists has a parent.
            real.join(".").metadata()?;
            real.pop();
            continue;
        }
        real.push(name);
        if is_link(&real)? {
            links += 1;
            if links > MAX_LINKS {
                return Err(Errno::LOOP.into());
            }
            let target = fs::read_link(&real)?;
            real.pop();
            if target.is_absolute() {
                real = PathBuf::from("/");
            }
            pending.extend(names(&target).rev());
        }
    }
    Ok(real)
}

/// `Path::components` would drop a final `/` or `.`, which the kernel takes to demand a folder.
fn names(path: &Path) -> impl DoubleEndedIterator<Item = OsString> {
    path.as_os_str().as_bytes().split(|&byte| byte == b'/').map(|name| OsStr::from_bytes(name).to_owned())
}

/// Resolves many paths that share a few folders, and remembers the way to them.
pub struct Resolver {
    base: PathBuf,
    /// Whether each entry that was looked at is a link, or `None` if it is missing.
    seen: HashMap<OsString, Option<bool>>,
    /// Every folder and link on the way to a path that must stay where it is.
    pub pinned: Vec<PathBuf>,
}

impl Resolver {
    /// Makes a resolver whose relative paths start at `base`.
    pub fn new(base: &Path) -> Self {
        Self { base: base.into(), seen: HashMap::new(), pinned: Vec::new() }
    }

    /// Resolves a path. One that cannot be resolved is returned as it is.
    pub fn real(&mut self, path: &Path) -> PathBuf {
        self.trace(path, false)
    }

    /// Resolves a path as [`real`](Self::real) does, and adds the way to it to [`pinned`](Self::pinned).
    pub fn pin(&mut self, path: &Path) -> PathBuf {
        self.trace(path, true)
    }

    /// The links that it has followed.
    pub fn links(&self) -> impl Iterator<Item = PathBuf> {
        self.seen.iter().filter(|(_, is_link)| **is_link == Some(true)).map(|(path, _)| path.into())
    }

    fn trace(&mut self, path: &Path, pins: bool) -> PathBuf {
        let path = self.base.join(path);
        let check = |entry: &Path| {
            self.pinned.extend(pins.then(|| entry.to_owned()));
            if let Some(known) = self.seen.get(entry.as_os_str()) {
                return Ok(*known == Some(true));
            }
            let is_in_missing = entry.parent().is_some_and(|parent| self.seen.get(parent.as_os_str()) == Some(&None));
            let found = if is_in_missing { None } else { is_link(entry)? };
            self.seen.insert(entry.into(), found);
            Ok(found == Some(true))
        };
        trace(&path, check).unwrap_or(path)
    }
}

/// A file's device, its inode and its time of birth, which tells files apart when an inode number is used again.
pub type Identity = (u64, u64, Option<SystemTime>);

/// The identity of the entry at `path` itself, even if that is a link.
pub fn identity(path: &Path) -> Option<Identity> {
    path.symlink_metadata().ok().map(|found| (found.dev(), found.ino(), found.created().ok()))
}
