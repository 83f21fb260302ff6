//! Enters new mount and pid namespaces.

use std::{fs, io};

use rustix::process::{getegid, geteuid};
use rustix::thread::UnshareFlags;

use crate::error::Context;

/// The next child of this process becomes the first process of the pid namespace.
pub fn enter() -> io::Result<()> {
    let wanted = UnshareFlags::NEWNS | UnshareFlags::NEWPID;
    // Root needs no user namespace, and without one files keep their true owners.
    if unshare(wanted).is_ok() {
        return Ok(());
    }
    let (uid, gid) = (geteuid().as_raw(), getegid().as_raw());
    unshare(wanted | UnshareFlags::NEWUSER).context("unshare")?;
    fs::write("/proc/self/setgroups", "deny").context("setgroups")?;
    fs::write("/proc/self/uid_map", format!("{uid} {uid} 1")).context("uid_map")?;
    fs::write("/proc/self/gid_map", format!("{gid} {gid} 1")).context("gid_map")
}

#[allow(unsafe_code)]
fn unshare(flags: UnshareFlags) -> rustix::io::Result<()> {
    // SAFETY: only unsharing the descriptor table is unsafe, and no caller asks for that.
    unsafe { rustix::thread::unshare_unsafe(flags) }
}
