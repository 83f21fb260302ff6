//! Signal set-up. It uses handlers and never ignores, because only handlers are undone by `exec`.

#![allow(unsafe_code)]

use std::io;
use std::os::fd::{BorrowedFd, IntoRawFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicI32, Ordering};

use libc::c_int;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;

static WAKER: AtomicI32 = AtomicI32::new(-1);

/// Undoes whatever the host ignored or blocked, so that commands do not inherit it.
pub fn reset() {
    // SAFETY: the default action is sound for any signal, and a number that is none only gives
    // EINVAL. The set is initialised before it is used.
    unsafe {
        for signal in 1..=64 {
            libc::signal(signal, libc::SIG_DFL);
        }
        let mut none = std::mem::zeroed();
        libc::sigemptyset(&mut none);
        libc::sigprocmask(libc::SIG_SETMASK, &none, std::ptr::null_mut());
    }
    survive(&[libc::SIGPIPE]);
}

/// Keeps these signals from ending the process.
pub fn survive(signals: &[c_int]) {
    extern "C" fn nothing(_: c_int) {}
    for &signal in signals {
        // SAFETY: the handler does nothing.
        unsafe { libc::signal(signal, nothing as *const () as libc::sighandler_t) };
    }
}

/// Waits until one of the sources can be read, and says which.
pub fn ready<const N: usize>(sources: [Option<BorrowedFd<'_>>; N]) -> io::Result<[bool; N]> {
    let mut polled: Vec<_> =
        sources.into_iter().flatten().map(|it| PollFd::from_borrowed_fd(it, PollFlags::IN)).collect();
    retry_on_intr(|| poll(&mut polled, None))?;
    let mut results = polled.iter().map(|source| !source.revents().is_empty());
    Ok(sources.map(|source| source.is_some() && results.next() == Some(true)))
}

/// A non-blocking socket that becomes readable when a child ends.
pub fn child_exits() -> io::Result<UnixStream> {
    extern "C" fn wake(_: c_int) {
        // SAFETY: the descriptor is stored before this handler is set, and never closed.
        let waker = unsafe { BorrowedFd::borrow_raw(WAKER.load(Ordering::Relaxed)) };
        let _ = rustix::io::write(waker, &[0]);
    }
    let (reader, writer) = UnixStream::pair()?;
    reader.set_nonblocking(true)?;
    writer.set_nonblocking(true)?;
    WAKER.store(writer.into_raw_fd(), Ordering::Relaxed);
    // SAFETY: the handler makes one `write`, which is async-signal-safe.
    unsafe { libc::signal(libc::SIGCHLD, wake as *const () as libc::sighandler_t) };
    Ok(reader)
}
