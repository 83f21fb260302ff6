//! Finds the real path behind a name. Unlike `canonicalize`, the end need not exist.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use rustix::io::Errno;

/// Linux gives up after this many too.
const MAX_LINKS: usize = 40;

/// Replaces a leading `~`, and anchors a relative path at `base`.
pub(crate) fn absolute(path: &str, base: &Path, home: Option<&Path>) -> io::Result<PathBuf> {
    match path.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/')) {
        None => Ok(base.join(path)),
        Some(rest) => {
            let home = home.ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "`~` needs HOME to be set"))?;
            Ok(base.join(home).join(rest.trim_start_matches('/')))
        }
    }
}

/// Resolves an absolute path to one with no links, `.` or `..` in it.
pub(crate) fn real(path: &Path) -> io::Result<PathBuf> {
    trace(path, is_link)
}

fn is_link(entry: &Path) -> io::Result<bool> {
    match entry.symlink_metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        found => Ok(found?.is_symlink()),
    }
}

/// `is_link` is asked about each entry that the answer depends on.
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
pub(crate) struct Resolver {
    base: PathBuf,
    /// Whether each entry that was looked at is a link.
    seen: HashMap<PathBuf, bool>,
    /// Every folder and link on the way to a path that must stay where it is.
    pub approaches: Vec<PathBuf>,
}

impl Resolver {
    /// Relative paths start at `base`.
    pub fn new(base: &Path) -> Self {
        Self { base: base.into(), seen: HashMap::new(), approaches: Vec::new() }
    }

    pub fn real(&mut self, path: &Path) -> PathBuf {
        self.trace(path, false)
    }

    /// Also adds the way to `approaches`.
    pub fn pinned(&mut self, path: &Path) -> PathBuf {
        self.trace(path, true)
    }

    /// The links that it has followed.
    pub fn links(&self) -> impl Iterator<Item = PathBuf> {
        self.seen.iter().filter(|(_, is_link)| **is_link).map(|(path, _)| path.clone())
    }

    fn trace(&mut self, path: &Path, pins: bool) -> PathBuf {
        let path = self.base.join(path);
        let look = |entry: &Path| {
            self.approaches.extend(pins.then(|| entry.to_owned()));
            if let Some(known) = self.seen.get(entry) {
                return Ok(*known);
            }
            is_link(entry).inspect(|found| _ = self.seen.insert(entry.into(), *found))
        };
        trace(&path, look).unwrap_or(path)
    }
}
