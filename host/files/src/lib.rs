//! The file routines that every crate shares: replacing a file, opening one with no link followed, and expanding `~`.
//!
//! A replaced file is the old one or the new one, even after a kill or on a full disk. The new content goes into a
//! [`Draft`], which is then renamed over the file. Where a rename would lose something, such as a hard link or the
//! owner, the file is [overwritten](overwrite) by a process that outlives this one.
//!
//! [`replace`] and [`replace_private`] follow links. [`Replacement`] and [`nofollow`] do not.

mod draft;
mod in_place;
pub mod nofollow;
mod replacement;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub use draft::{DRAFT_PREFIX, Draft, PRIVATE, SHARED};
pub use in_place::overwrite;
pub use replacement::{Replacement, replace, replace_private};

/// Puts `home` in place of a first name that is `~`. Returns `None` only if the path needs a home and there is none.
pub fn expand_home(path: impl AsRef<Path>, home: Option<&Path>) -> Option<PathBuf> {
    let path = path.as_ref();
    if !path.starts_with("~") {
        return Some(path.into());
    }
    // `Path::strip_prefix` would drop a final `/`, which demands a folder.
    let rest = &path.as_os_str().as_bytes()[1..];
    let slashes = rest.iter().take_while(|byte| **byte == b'/').count();
    Some(home?.join(OsStr::from_bytes(&rest[slashes..])))
}
