//! Lets pnpm, bun and uv link packages into the project, which is several times faster than copying them.
//!
//! A cache is another mount than the project, and a link to the user's own file would let a command change that. So
//! the host keeps one copy of each file in the workspace's layer, and links to that. It is a convenience and no guard.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path};

use rustix::fs::{AtFlags, CWD, Mode, OFlags, ResolveFlags, linkat, open, openat2};
use rustix::io::Errno;

use super::calls::Call;
use crate::rules::{Access, is_under};
use crate::storage::id_of;
use crate::{Policy, hard_links, nofollow};

pub fn handle(mut call: Call, policy: &Policy) {
    let Some((from, to)) = call.paths() else { return };
    let is_plain = |path: &Path| path.components().all(|part| part != Component::ParentDir);
    let is_from_cache = policy.layout().rules.access(&from) == Some(Access::Cache);
    if is_from_cache && is_under(&to, &policy.project) && is_plain(&from) && is_plain(&to) {
        // The kernel would say that the mounts differ before it says either of these.
        match link(&call, policy, &from, &to).map_err(|error| Errno::from_io_error(&error)) {
            Ok(()) => call.answer(Ok(0)),
            Err(Some(errno @ (Errno::EXIST | Errno::NOENT))) => call.answer(Err(errno)),
            Err(_) => {}
        }
    }
}

fn link(call: &Call, policy: &Policy, from: &Path, to: &Path) -> io::Result<()> {
    let to = policy.writable_real(to).map_err(io::Error::other)?;
    let root = open(call.in_proc("root"), OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
    let inside = |flags| {
        let resolve = ResolveFlags::IN_ROOT | ResolveFlags::NO_SYMLINKS;
        openat2(&root, from, flags | OFlags::CLOEXEC, Mode::empty(), resolve).map(File::from)
    };
    let found = inside(OFlags::PATH)?.metadata()?;
    if !found.is_file() {
        return Err(io::ErrorKind::Unsupported.into());
    }
    let copy = policy.storage.layer()?.links().join(id_of(from, ""));
    // A write in the project changes the copy, and the next install has to get the cache's file again.
    let stamp = |found: &Metadata| (found.len(), found.mtime(), found.mtime_nsec(), found.mode() & 0o777);
    if !copy.symlink_metadata().is_ok_and(|known| stamp(&known) == stamp(&found)) {
        let _ = fs::remove_file(&copy);
        let mut original = inside(OFlags::RDONLY | OFlags::NONBLOCK)?;
        let file = File::create_new(&copy).map_err(io::Error::other)?;
        hard_links::fill(&file, &mut original)?;
        hard_links::mark_as_own(&file);
    }
    let (folder, name) = nofollow::split(to.path())?;
    Ok(linkat(CWD, &copy, nofollow::folder(folder)?, name, AtFlags::empty())?)
}
