//! Finds the real path behind a name. Unlike `canonicalize`, the end need not exist.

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
    real_below(Path::new("/"), path, is_link)
}

pub(crate) fn is_link(entry: &Path) -> io::Result<bool> {
    match entry.symlink_metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        found => Ok(found?.is_symlink()),
    }
}

/// The same for a path below the real folder `base`. `is_link` is asked about each entry that the answer depends on.
pub(crate) fn real_below(
    base: &Path,
    path: &Path,
    mut is_link: impl FnMut(&Path) -> io::Result<bool>,
) -> io::Result<PathBuf> {
    let mut real = base.to_owned();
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
