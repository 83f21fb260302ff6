//! Carries out renames and links that the mounts would refuse. It is a convenience and no guard: a call that it lets
//! through still meets the mounts.
//!
//! Git writes `config.lock` and renames it over `config`. Some commands, such as `push -u`, report success even if
//! that fails, so the host makes the change itself where it is harmless, or the user agrees. And the temp folder is
//! another mount than the workspace, even where one file system holds both.

use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use pinion_files::nofollow;
use rustix::fs::{AtFlags, CWD, Mode, OFlags, RenameFlags, ResolveFlags, linkat, open, openat2, renameat_with};
use rustix::io::Errno;

use super::calls::Call;
use crate::Policy;
use crate::rules::{Access, is_under};

pub fn rename(mut call: Call, policy: &Arc<Policy>, has_mounts: bool) {
    let flags = if call.number() == libc::SYS_renameat2 { call.argument(4) as u32 } else { 0 };
    let flags = RenameFlags::from_bits(flags).filter(|flags| !flags.contains(RenameFlags::WHITEOUT));
    let Some(((from, to), flags)) = call.paths().zip(flags) else { return };
    if let Some(config) = config_named(&call, &from, &to, policy) {
        let policy = policy.clone();
        tokio::spawn(async move {
            let replacing = policy.extensions.repository.replace_config(&policy, &config);
            if let Some(Ok(())) = call.while_waiting(replacing).await {
                call.answer(Ok(0));
            }
        });
    } else if has_mounts && rename_across(&call, policy, [&from, &to], flags).is_some() {
        call.answer(Ok(0));
    }
}

fn identity(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().map(|found| (found.dev(), found.ino()))
}

/// Which file the process finds at a full path.
fn identity_inside(call: &Call, path: &Path) -> Option<(u64, u64)> {
    identity(&call.in_proc("root").join(path.strip_prefix("/").ok()?))
}

/// Renames between the temp folder and the project. `None` leaves the rename to the kernel.
fn rename_across(call: &Call, policy: &Policy, paths: [&Path; 2], flags: RenameFlags) -> Option<()> {
    let temp = policy.storage.temp();
    let mounts =
        paths.map(|path| [temp, &policy.project, &policy.system_temp].iter().position(|root| path.starts_with(root)));
    if mounts[0] == mounts[1] {
        return None;
    }
    let layout = policy.layout();
    let [from, to] = paths.map(|path| {
        let (folder, name) = path.parent().zip(path.file_name())?;
        let folder =
            policy.resolve_in_temp(folder, true).ok().filter(|real| identity(real) == identity_inside(call, folder))?;
        let real = folder.join(name);
        // The host does not see the mounts that keep these where they are.
        let roots = layout.rules.roots().map(|(root, _)| root);
        let mut fixed = roots.chain(layout.masked.iter().chain(&layout.pinned).map(|it| &**it));
        let is_free = policy.writable_real(&real).is_ok() && !fixed.any(|path| is_under(path, &real));
        is_free.then(|| nofollow::folder(&folder).ok()).flatten().map(|folder| (folder, name))
    });
    let ((from_folder, from), (to_folder, to)) = from.zip(to)?;
    renameat_with(from_folder, from, to_folder, to, flags).ok()
}

/// The config that this rename would replace, if it is one that commands cannot write.
fn config_named(call: &Call, from: &Path, to: &Path, policy: &Policy) -> Option<PathBuf> {
    let is_named = |config: &Path| identity(config).is_some_and(|it| identity_inside(call, to) == Some(it));
    let is_guarded = |config: &Path| {
        let rules = &policy.layout().rules;
        rules.is_replaceable(config) && !rules.is_writable(config)
    };
    policy.extensions.repository.configs_replaced_by(from, to).into_iter().find(|it| is_named(it) && is_guarded(it))
}

/// Lets pnpm, bun and uv link packages into the project, which is several times faster than copying them.
///
/// A cache is another mount than the project, and a link to the user's own file would let a command change that. So
/// the host keeps one copy of each file in the workspace's layer, and links to that.
pub fn link(mut call: Call, policy: &Policy) {
    let Some((from, to)) = call.paths() else { return };
    let is_plain = |path: &Path| path.components().all(|part| part != Component::ParentDir);
    let is_from_cache = policy.layout().rules.access(&from) == Some(Access::Cache);
    if is_from_cache && is_under(&to, &policy.project) && is_plain(&from) && is_plain(&to) {
        // The kernel would say that the mounts differ before it says either of these.
        match link_copy(&call, policy, &from, &to).map_err(|error| Errno::from_io_error(&error)) {
            Ok(()) => call.answer(Ok(0)),
            Err(Some(errno @ (Errno::EXIST | Errno::NOENT))) => call.answer(Err(errno)),
            Err(_) => {}
        }
    }
}

fn link_copy(call: &Call, policy: &Policy, from: &Path, to: &Path) -> io::Result<()> {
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
    let reopen = || Ok(inside(OFlags::RDONLY | OFlags::NONBLOCK)?);
    let copy = policy.extensions.toolchains.linkable_copy(policy, from, &found, &reopen)?;
    let (folder, name) = nofollow::split(to.path())?;
    Ok(linkat(CWD, &copy, nofollow::folder(folder)?, name, AtFlags::empty())?)
}
