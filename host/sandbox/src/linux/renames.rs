//! Lets git change its read-only config, where the change is harmless.
//!
//! Git writes `config.lock` and renames it over `config`. Some commands, such as `push -u`, report success even
//! if that fails. So the kernel asks the host about each rename, and the host makes this one change itself.
//! It is a convenience and no guard: a rename that it lets through still meets the read-only mount.

#![allow(unsafe_code)]

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{AtFlags, unlinkat};
use rustix::io::retry_on_intr;

use crate::git::config;
use crate::wire::AnyPath;
use crate::{Mode, ReadablePath, WritablePath, nofollow};

/// What the C library's `rename` calls, and which argument is the new name.
#[cfg(target_arch = "x86_64")]
const RENAME: (libc::c_long, usize) = (libc::SYS_rename, 1);
#[cfg(target_arch = "aarch64")]
const RENAME: (libc::c_long, usize) = (libc::SYS_renameat, 3);
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
const RENAME: (libc::c_long, usize) = (libc::SYS_renameat2, 3);
const MAX_CONFIG_BYTES: u64 = 1 << 20;

/// In the supervisor. Returns the descriptor on which the kernel asks.
pub fn intercept() -> io::Result<OwnedFd> {
    let step = |code: u32, skip_unless: u8, k: u32| libc::sock_filter { code: code as u16, jt: 0, jf: skip_unless, k };
    let mut steps = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, 1, RENAME.0 as u32),
        step(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_USER_NOTIF),
        step(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    // The second flag, from Linux 5.19, keeps a signal from interrupting a call that the host is looking at.
    for flags in
        [libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, 0].map(|more| libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | more)
    {
        // SAFETY: the program and its steps outlive the call.
        let listener = unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) };
        if listener >= 0 {
            // SAFETY: the call has just opened it.
            return Ok(unsafe { OwnedFd::from_raw_fd(listener as i32) });
        }
    }
    Err(io::Error::last_os_error())
}

/// In the host. Returns when the last process of the sandbox has ended.
pub fn serve(listener: &OwnedFd, configs: &[AnyPath]) {
    let mut polled = [PollFd::new(listener, PollFlags::IN)];
    while retry_on_intr(|| poll(&mut polled, None)).is_ok() && polled[0].revents().contains(PollFlags::IN) {
        // SAFETY: the kernel wants the struct zeroed, which is valid for each field.
        let mut call: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: the request fills in a struct of this type.
        if unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) } != 0 {
            continue;
        }
        let is_done = config_named(&call, configs).is_some_and(|config| change(config).is_ok());
        let flags = if is_done { 0 } else { libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32 };
        let answer = libc::seccomp_notif_resp { id: call.id, val: 0, error: 0, flags };
        // SAFETY: the request reads a struct of this type. It fails only if the caller has been killed.
        unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &answer) };
    }
}

/// The config that this rename would replace, if it is one.
fn config_named<'a>(call: &libc::seccomp_notif, configs: &'a [AnyPath]) -> Option<&'a Path> {
    let (process, mut buffer) = (PathBuf::from(format!("/proc/{}", call.pid)), [0; libc::PATH_MAX as usize]);
    let length = File::open(process.join("mem")).ok()?.read_at(&mut buffer, call.data.args[RENAME.1]).ok()?;
    let name = Path::new(OsStr::from_bytes(buffer[..length].split(|byte| *byte == 0).next()?));
    let identity = |path: &Path| path.metadata().ok().map(|found| (found.dev(), found.ino()));
    let named = name.ends_with("config").then(|| identity(&process.join("cwd").join(name)))??;
    configs.iter().map(|config| &**config).find(|config| identity(config) == Some(named))
}

/// It writes in place, because the mount that guards the file sticks to that.
fn change(config: &Path) -> io::Result<()> {
    let lock = config.with_extension("lock");
    let read = |path: &Path| {
        io::read_to_string(io::Read::take(ReadablePath::new(path.into(), Mode::Off).open()?, MAX_CONFIG_BYTES))
    };
    let (old, new) = (read(config)?, read(&lock)?);
    if fs::metadata(config)?.len().max(new.len() as u64) >= MAX_CONFIG_BYTES || !config::is_harmless_change(&old, &new)
    {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    WritablePath::new(config.into()).write(new.as_bytes())?;
    let (folder, name) = nofollow::split(&lock)?;
    Ok(unlinkat(nofollow::folder(folder)?, name, AtFlags::empty())?)
}
