//! The parent of a sandbox's first process. Without a pid namespace, a command can stop or kill that.

use std::io;

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, kill_process, wait};

use super::{descendants, signals};

/// Returns the child's id in the parent, and None in the child. Both adopt their orphaned descendants.
#[allow(unsafe_code)]
pub fn fork() -> io::Result<Option<Pid>> {
    descendants::adopt_orphans()?;
    // SAFETY: `main` has not run, so this crate's code is on the only thread.
    let pid = unsafe { libc::fork() };
    if pid < 0 {
        return Err(io::Error::last_os_error());
    }
    descendants::adopt_orphans()?;
    Ok(Pid::from_raw(pid))
}

/// Returns when the first process has ended.
pub fn watch(first: Pid) {
    // A signal sent to both processes must leave one to clean up.
    signals::survive(&[libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM]);
    loop {
        match wait(WaitOptions::UNTRACED) {
            Ok(Some((pid, status))) if pid == first && status.stopped() => {
                let _ = kill_process(first, Signal::CONT);
            }
            Ok(Some((pid, _))) if pid == first => return,
            Ok(_) | Err(Errno::INTR) => {}
            Err(_) => return,
        }
    }
}
