//! Runs a program, and makes one of the system calls fail with which it changes files.
//!
//! A seccomp filter hands those calls to this process. So the program is the real one, and no call gets past, whether
//! it comes from libc, from rustix or from SQLite.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::Write;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::{OnceLock, mpsc};

use libc::{seccomp_notif, seccomp_notif_resp, sock_filter, sock_fprog};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, Signal, kill_process, pidfd_getfd, pidfd_open};

use super::system_calls::{self, Call, Effect};

/// What goes wrong at a call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// The program is killed just before it.
    Kill,
    /// The program is killed when half of the bytes are written.
    TornWrite,
    /// It alone fails for want of space.
    NoSpaceOnce,
    /// It fails for want of space, and so does each later one that needs any.
    DiskFull,
    /// The same, but only for the calls that make a file.
    NoInodes,
    /// The user presses Ctrl+C just before it.
    Interrupt,
}

impl Fault {
    /// To most operations, an interrupt is only another kill.
    pub const USUAL: [Self; 5] = [Self::Kill, Self::TornWrite, Self::NoSpaceOnce, Self::DiskFull, Self::NoInodes];

    pub fn signal(self) -> Option<Signal> {
        match self {
            Self::Kill | Self::TornWrite => Some(Signal::KILL),
            Self::Interrupt => Some(Signal::INT),
            Self::NoSpaceOnce | Self::DiskFull | Self::NoInodes => None,
        }
    }

    pub fn applies_to(self, call: &Call) -> bool {
        match self {
            Self::Kill | Self::Interrupt => true,
            Self::TornWrite => call.number == libc::SYS_write,
            Self::NoSpaceOnce | Self::DiskFull => call.effect != Effect::Frees,
            Self::NoInodes => call.effect == Effect::Creates,
        }
    }
}

/// Also returns the calls below `root` that the fault applies to. It strikes at the `nth` of them, counted from 1.
pub fn run(mut command: Command, root: &Path, fault: Fault, nth: usize) -> (Output, Vec<Call>) {
    let (started, (send_listener, listener)) = (OnceLock::new(), mpsc::channel());
    std::thread::scope(|scope| {
        // A filter holds for the thread that sets it, and for what that starts.
        let program = scope.spawn(|| {
            let send_listener = send_listener;
            send_listener.send(install_filter()).unwrap();
            let child = command.spawn().unwrap();
            started.set(Pid::from_child(&child)).unwrap();
            child.wait_with_output().unwrap()
        });
        let (listener, mut calls) = (listener.recv().unwrap(), Vec::new());
        while let Some(request) = receive(&listener) {
            let call = Call::of(&request).filter(|call| call.path.starts_with(root) && fault.applies_to(call));
            let Some(call) = call else {
                answer(&listener, &request, false);
                continue;
            };
            calls.push(call);
            let count = calls.len();
            // A process that the program has started outlives it.
            let is_own = PathBuf::from(format!("/proc/{}/task/{}", started.wait(), request.pid)).exists();
            if count == nth && fault == Fault::TornWrite && is_own {
                write_half(*started.wait(), &request);
            }
            if let Some(signal) = fault.signal().filter(|_| count == nth) {
                kill_process(*started.wait(), signal).unwrap();
            }
            let fails = match fault {
                Fault::Kill | Fault::TornWrite => count >= nth && is_own,
                Fault::NoSpaceOnce => count == nth,
                Fault::DiskFull | Fault::NoInodes => count >= nth,
                Fault::Interrupt => false,
            };
            answer(&listener, &request, fails);
        }
        (program.join().unwrap(), calls)
    })
}

fn install_filter() -> OwnedFd {
    let instruction = |code: u32, k: u32, jt: usize| sock_filter { code: code as u16, jt: jt as u8, jf: 0, k };
    let numbers: Vec<_> = system_calls::numbers().collect();
    let mut filter = vec![instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0)];
    for (index, number) in numbers.iter().enumerate() {
        filter.push(instruction(libc::BPF_JMP | libc::BPF_JEQ, *number as u32, numbers.len() - index));
    }
    filter.extend([libc::SECCOMP_RET_ALLOW, libc::SECCOMP_RET_USER_NOTIF].map(|it| instruction(libc::BPF_RET, it, 0)));
    let program = sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    rustix::thread::set_no_new_privs(true).unwrap();
    // SAFETY: the kernel only reads the program, which outlives the call.
    let listener = unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) };
    assert!(listener >= 0, "no filter can be set here: {}", std::io::Error::last_os_error());
    // SAFETY: the descriptor is new, and nothing else owns it.
    unsafe { OwnedFd::from_raw_fd(listener as i32) }
}

/// `None` once all that had the filter have ended.
fn receive(listener: &OwnedFd) -> Option<seccomp_notif> {
    loop {
        let mut watched = [PollFd::new(listener, PollFlags::IN)];
        if poll(&mut watched, None).is_ok() && watched[0].revents().contains(PollFlags::HUP) {
            return None;
        }
        // SAFETY: the request is plain numbers, and the kernel wants them to be zero.
        let mut request: seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: the kernel writes one request to it. The call fails if the caller has been killed meanwhile.
        let receive =
            |it: *mut seccomp_notif| unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, it) };
        if watched[0].revents().contains(PollFlags::IN) && receive(&raw mut request) == 0 {
            return Some(request);
        }
    }
}

fn answer(listener: &OwnedFd, request: &seccomp_notif, fails: bool) {
    let (error, flags) = if fails { (-libc::ENOSPC, 0) } else { (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32) };
    let response = seccomp_notif_resp { id: request.id, val: 0, error, flags };
    // SAFETY: the kernel only reads the response.
    unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &response) };
}

fn write_half(program: Pid, request: &seccomp_notif) {
    let [descriptor, address, length, ..] = request.data.args;
    let mut half = vec![0; length as usize / 2];
    File::open(format!("/proc/{program}/mem")).unwrap().read_exact_at(&mut half, address).unwrap();
    let program = pidfd_open(program, PidfdFlags::empty()).unwrap();
    File::from(pidfd_getfd(program, descriptor as i32, PidfdGetfdFlags::empty()).unwrap()).write_all(&half).unwrap();
}
