//! Enters new mount, pid and IPC namespaces, and a network namespace if the proxy is to be the only way out.

use std::os::fd::AsRawFd;
use std::{fs, io};

use rustix::net::{AddressFamily, SocketType};
use rustix::process::{getegid, geteuid};
use rustix::thread::UnshareFlags;

use crate::error::Context;
use crate::wire::SandboxSetup;

/// The next child of this process becomes the first process of the pid namespace.
pub fn enter(setup: &SandboxSetup) -> io::Result<()> {
    let network = if setup.is_proxied { UnshareFlags::NEWNET } else { UnshareFlags::empty() };
    unshare_as_anyone(UnshareFlags::NEWNS | UnshareFlags::NEWPID | UnshareFlags::NEWIPC | network)?;
    if setup.is_proxied { raise_loopback().context("raising the loopback interface") } else { Ok(()) }
}

/// Gives a supervisor mounts of its own, within the sandbox's other namespaces.
pub fn copy_mounts() -> io::Result<()> {
    unshare(UnshareFlags::NEWNS).context("unshare")
}

#[allow(unsafe_code)]
fn raise_loopback() -> io::Result<()> {
    let socket = rustix::net::socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    // SAFETY: zero is valid for each field, and the request only reads the struct, which outlives the call.
    let result = unsafe {
        let mut interface: libc::ifreq = std::mem::zeroed();
        interface.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        interface.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &interface)
    };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

fn unshare_as_anyone(wanted: UnshareFlags) -> io::Result<()> {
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
