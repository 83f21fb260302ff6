//! The mounts that a sandbox makes once, for all of its supervisors to share.

use std::ffi::CString;
use std::io;
use std::os::fd::AsRawFd;

use rustix::fs::{AtFlags, Mode, chmodat};
use rustix::mount::{MountFlags, MountPropagationFlags, mount, mount_bind, mount_change};

use crate::error::Context;
use crate::nofollow;
use crate::wire::{Overlay, SandboxSetup};

const FLAGS: MountFlags = MountFlags::NOSUID.union(MountFlags::NODEV);

pub fn mount_all(setup: &SandboxSetup) -> io::Result<()> {
    // Nothing done here may show outside.
    mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC).context("private mounts")?;
    if let Some(folder) = &setup.shared_memory {
        mount("tmpfs", &**folder, "tmpfs", FLAGS, None).context("mounting shared memory")?;
    }
    for overlay in &setup.overlays {
        // Some file systems cannot hold an overlay's upper layer. Commands then start with an empty cache.
        mount_overlay(overlay)
            .or_else(|_| mount_bind(&*overlay.upper, &*overlay.merged))
            .context(overlay.lower.display())?;
    }
    Ok(())
}

fn mount_overlay(Overlay { lower, upper, work, merged }: &Overlay) -> io::Result<()> {
    // The options could not hold a path with a comma or a colon.
    let folders = [nofollow::folder(lower)?, nofollow::folder(upper)?, nofollow::folder(work)?];
    let [lower, upper, work] = folders.each_ref().map(|folder| format!("/proc/self/fd/{}", folder.as_raw_fd()));
    let options = CString::new(format!("lowerdir={lower},upperdir={upper},workdir={work},userxattr,index=off"))?;
    mount("overlay", &**merged, "overlay", FLAGS, &*options)?;
    // The kernel gives its folder no permissions, and the user could then not delete their cache.
    let _ = chmodat(&folders[2], "work", Mode::RWXU, AtFlags::empty());
    Ok(())
}
