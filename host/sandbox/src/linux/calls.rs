//! The system calls that the kernel holds up until the host has answered.

#![allow(unsafe_code)]

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, retry_on_intr};

use crate::wire::SandboxSetup;

#[cfg(target_arch = "x86_64")]
pub const RENAMES: &[libc::c_long] = &[libc::SYS_rename, libc::SYS_renameat, libc::SYS_renameat2];
#[cfg(target_arch = "aarch64")]
pub const RENAMES: &[libc::c_long] = &[libc::SYS_renameat, libc::SYS_renameat2];
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
pub const RENAMES: &[libc::c_long] = &[libc::SYS_renameat2];
#[cfg(target_arch = "x86_64")]
pub const LINKS: &[libc::c_long] = &[libc::SYS_link, libc::SYS_linkat];
#[cfg(not(target_arch = "x86_64"))]
pub const LINKS: &[libc::c_long] = &[libc::SYS_linkat];
/// From Linux 6.6, this flag hands the processor straight to the other side, which makes a call several times cheaper.
const SYNC_WAKE_UP: u64 = 1;
const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// Runs in the sandbox's init process. Returns the descriptor on which the kernel asks.
pub fn intercept(setup: &SandboxSetup) -> io::Result<OwnedFd> {
    const NUMBER: u32 = 0;
    const FIRST_ARGUMENT: u32 = if cfg!(target_endian = "little") { 16 } else { 20 };
    let step = |code: u32, skip_unless: u8, k: u32| libc::sock_filter { code: code as u16, jt: 0, jf: skip_unless, k };
    let load = |offset| step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, offset);
    let when = |value: u32, steps: u8| step(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, steps, value);
    let ask_if = |value: u32| [when(value, 1), step(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_USER_NOTIF)];

    let network = [libc::SYS_connect, libc::SYS_listen].into_iter().filter(|_| setup.is_proxied);
    let mut steps = vec![load(NUMBER)];
    let links = LINKS.iter().filter(|_| setup.namespaces);
    steps.extend(RENAMES.iter().chain(links).copied().chain(network).flat_map(|call| ask_if(call as u32)));
    if setup.is_proxied && !setup.namespaces {
        steps.extend([when(libc::SYS_socket as u32, 5), load(FIRST_ARGUMENT)]);
        steps.extend([libc::AF_INET, libc::AF_INET6].into_iter().flat_map(|family| ask_if(family as u32)));
    }
    steps.push(step(libc::BPF_RET | libc::BPF_K, 0, libc::SECCOMP_RET_ALLOW));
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

/// Runs in the host. Returns when the last process of the sandbox has ended.
pub fn serve(listener: OwnedFd, handle: impl Fn(Call)) {
    let listener = Arc::new(listener);
    // SAFETY: the request takes its flags by value.
    unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP) };
    let mut polled = [PollFd::new(&listener, PollFlags::IN)];
    while retry_on_intr(|| poll(&mut polled, None)).is_ok() && polled[0].revents().contains(PollFlags::IN) {
        // SAFETY: the kernel wants the struct zeroed, which is valid for each field.
        let mut notice: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: the request fills in a struct of this type.
        if unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notice) } == 0 {
            handle(Call { listener: listener.clone(), notice, outcome: None });
        }
    }
}

/// A process waits in this call until the value is dropped.
pub struct Call {
    listener: Arc<OwnedFd>,
    notice: libc::seccomp_notif,
    /// With `None`, the kernel carries the call out. The process may have changed its arguments by then, so that is
    /// only for calls that other rules keep harmless.
    outcome: Option<Result<i64, Errno>>,
}

impl Call {
    /// Sets what the call returns, and keeps the kernel from carrying it out.
    pub fn answer(&mut self, outcome: Result<i64, Errno>) {
        self.outcome = Some(outcome);
    }

    pub fn number(&self) -> libc::c_long {
        self.notice.data.nr.into()
    }

    pub fn argument(&self, index: usize) -> u64 {
        self.notice.data.args[index]
    }

    /// An entry of the process's folder in `/proc`.
    pub fn in_proc(&self, name: impl std::fmt::Display) -> PathBuf {
        format!("/proc/{}/{name}", self.notice.pid).into()
    }

    pub fn memory(&self) -> Option<Memory> {
        File::open(self.in_proc("mem")).ok().map(Memory)
    }

    /// The two paths of a rename or a link in full, as the process sees them.
    pub fn paths(&self) -> Option<(PathBuf, PathBuf)> {
        let memory = self.memory()?;
        let full = |folder: i32, address| {
            let base = || if folder == libc::AT_FDCWD { "cwd".into() } else { format!("fd/{folder}") };
            let path = memory.path(address)?;
            if path.is_absolute() { Some(path) } else { Some(fs::read_link(self.in_proc(base())).ok()?.join(path)) }
        };
        #[cfg(target_arch = "x86_64")]
        if [libc::SYS_rename, libc::SYS_link].contains(&self.number()) {
            return full(libc::AT_FDCWD, self.argument(0)).zip(full(libc::AT_FDCWD, self.argument(1)));
        }
        let at = |index| full(self.argument(index) as i32, self.argument(index + 1));
        at(0).zip(at(2))
    }

    /// Gives the process a descriptor, with the number `at` if there is one. Returns its number.
    pub fn give(&self, source: BorrowedFd, at: Option<u32>, closes_on_exec: bool) -> Result<i64, Errno> {
        let added = libc::seccomp_notif_addfd {
            id: self.notice.id,
            flags: if at.is_some() { libc::SECCOMP_ADDFD_FLAG_SETFD as u32 } else { 0 },
            srcfd: source.as_raw_fd() as u32,
            newfd: at.unwrap_or(0),
            newfd_flags: if closes_on_exec { libc::O_CLOEXEC as u32 } else { 0 },
        };
        // SAFETY: the request reads a struct of this type.
        match unsafe { libc::ioctl(self.listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &added) } {
            -1 => Err(Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::IO)),
            number => Ok(number.into()),
        }
    }

    /// Runs `work`, unless the process stops waiting first.
    pub async fn while_waiting<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let gone = async {
            // SAFETY: the request reads one number.
            while unsafe { libc::ioctl(self.listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &self.notice.id) }
                == 0
            {
                tokio::time::sleep(POLL_INTERVAL).await;
            }
        };
        tokio::select! {
            biased;
            () = gone => None,
            done = work => Some(done),
        }
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        let (val, error, flags) = match self.outcome {
            None => (0, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Some(Ok(value)) => (value, 0, 0),
            Some(Err(errno)) => (0, -errno.raw_os_error(), 0),
        };
        let answer = libc::seccomp_notif_resp { id: self.notice.id, val, error, flags };
        // SAFETY: the request reads a struct of this type. It fails only if the caller has been killed.
        unsafe { libc::ioctl(self.listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &answer) };
    }
}

/// The memory of a process that waits.
pub struct Memory(File);

impl Memory {
    /// Reads bytes, and may return fewer than were asked for.
    pub fn bytes(&self, address: u64, length: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0; length];
        let length = self.0.read_at(&mut bytes, address).ok()?;
        bytes.truncate(length);
        Some(bytes)
    }

    fn path(&self, address: u64) -> Option<PathBuf> {
        const USUAL_BYTES: usize = 256;
        [USUAL_BYTES, libc::PATH_MAX as usize].into_iter().find_map(|length| {
            let bytes = self.bytes(address, length)?;
            Some(OsStr::from_bytes(&bytes[..bytes.iter().position(|byte| *byte == 0)?]).into())
        })
    }
}
