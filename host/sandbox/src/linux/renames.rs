//! Carries out two kinds of rename that the mounts would refuse. It is a convenience and no guard: a rename that it
//! lets through still meets the mounts.
//!
//! Git writes `config.lock` and renames it over `config`. Some commands, such as `push -u`, report success even if
//! that fails, so the host makes the change itself where it is harmless, or the user agrees. And the temp folder is
//! another mount than the workspace, even where one file system holds both.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{RenameFlags, renameat_with};

use super::calls::Call;
use crate::git::{config, remotes};
use crate::rules::is_under;
use crate::{Mode, Permission, Policy, ReadablePath, WritablePath, nofollow};

const MAX_CONFIG_BYTES: u64 = 1 << 20;

pub fn handle(mut call: Call, policy: &Arc<Policy>, has_mounts: bool) {
    let flags = if call.number() == libc::SYS_renameat2 { call.argument(4) as u32 } else { 0 };
    let flags = RenameFlags::from_bits(flags).filter(|flags| !flags.contains(RenameFlags::WHITEOUT));
    let Some(((from, to), flags)) = call.paths().zip(flags) else { return };
    if let Some(config) = config_named(&call, &to, policy).filter(|_| from.ends_with("config.lock")) {
        let policy = policy.clone();
        tokio::spawn(async move {
            if let Some(Ok(())) = call.while_waiting(change_config(&policy, &config)).await {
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

/// `None` leaves the rename to the kernel.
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
        let mut fixed = layout
            .rules
            .roots()
            .map(|(root, _)| root)
            .chain(layout.masked.iter().chain(&layout.approaches).map(|it| &**it));
        let is_free = policy.writable_real(&real).is_ok() && !fixed.any(|path| is_under(path, &real));
        is_free.then(|| nofollow::folder(&folder).ok()).flatten().map(|folder| (folder, name))
    });
    let ((from_folder, from), (to_folder, to)) = from.zip(to)?;
    renameat_with(from_folder, from, to_folder, to, flags).ok()
}

/// The config that this rename would replace, if it is one that commands cannot write.
fn config_named(call: &Call, to: &Path, policy: &Policy) -> Option<PathBuf> {
    let named = to.ends_with("config").then(|| identity_inside(call, to))??;
    let rules = &policy.layout().rules;
    let is_guarded = |config: &Path| rules.is_replaceable(config) && !rules.is_writable(config);
    policy.git_configs().into_iter().find(|config| identity(config) == Some(named) && is_guarded(config))
}

/// A change that is not allowed is left out, and git is told that it was made, so that an install does not fail.
async fn change_config(policy: &Policy, config: &Path) -> io::Result<()> {
    let lock = config.with_extension("lock");
    let read = |path: &Path| {
        let text =
            io::read_to_string(io::Read::take(ReadablePath::new(path.into(), Mode::Off).open()?, MAX_CONFIG_BYTES))?;
        if (text.len() as u64) < MAX_CONFIG_BYTES {
            Ok(text)
        } else {
            Err(io::Error::from(io::ErrorKind::FileTooLarge))
        }
    };
    let (old, new) = (read(config)?, read(&lock)?);
    let permission =
        || Permission::GitConfig { path: config.to_string_lossy().into(), change: config::describe_change(&old, &new) };
    let is_allowed =
        policy.is_harmless_change(config, &old, &new) || policy.request_for_command(permission()).await.is_ok();
    // The user may have changed the file while the question was open.
    if is_allowed && read(config)? == old {
        remotes::record_added(policy.config.state_dir.as_deref(), config, &old, &new)?;
        WritablePath::with_rule(config.into()).write(new.as_bytes())?;
        policy.accept_change(config)?;
    } else {
        policy.activity.note("That change to git's config was left out, although git reported no error.");
    }
    WritablePath::new(lock).remove()
}
