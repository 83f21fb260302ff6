//! Finds and kills descendants where no pid namespace does it, whatever session they moved to.

use std::collections::HashSet;
use std::io;

use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, WaitOptions, getpgid, kill_process, kill_process_group, waitid, waitpid,
};

/// Forks. Returns the child's id in the parent, and `None` in the child. Both adopt their orphaned descendants.
#[allow(unsafe_code)]
pub fn fork() -> io::Result<Option<Pid>> {
    adopt_orphans()?;
    // SAFETY: `main` has not run, so this crate's code is on the only thread.
    let pid = unsafe { libc::fork() };
    if pid < 0 {
        return Err(io::Error::last_os_error());
    }
    adopt_orphans()?;
    Ok(Pid::from_raw(pid))
}

/// Makes orphaned descendants children of this process. Only Linux can.
fn adopt_orphans() -> io::Result<()> {
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    Ok(())
}

/// Sends SIGTERM to the process group of `leader` and of each child, unless that is among those `asked` already.
pub fn terminate(leader: Option<Pid>, asked: &mut HashSet<Pid>) {
    for group in leader.into_iter().chain(children().filter_map(|child| getpgid(Some(child)).ok())) {
        if asked.insert(group) {
            // A stopped process would not handle it.
            [Signal::TERM, Signal::CONT].into_iter().for_each(|signal| _ = kill_process_group(group, signal));
        }
    }
}

/// Kills all descendants, one generation at a time. Each death makes the next generation our children.
pub fn kill_all() {
    loop {
        let killed: Vec<Pid> = children().filter(|&child| kill_process(child, Signal::KILL).is_ok()).collect();
        if killed.is_empty() {
            return;
        }
        for child in killed {
            let _ = waitpid(Some(child), WaitOptions::empty());
        }
    }
}

/// The children of this process. Only a parent can wait for one, and the id is not reused until it has. So no signal
/// goes to another program's process.
fn children() -> impl Iterator<Item = Pid> {
    let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    candidates().filter_map(Pid::from_raw).filter(move |&pid| waitid(WaitId::Pid(pid), peek).is_ok())
}

#[cfg(target_os = "linux")]
fn candidates() -> impl Iterator<Item = i32> {
    std::fs::read_dir("/proc").into_iter().flatten().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
}

#[cfg(not(target_os = "linux"))]
#[allow(unsafe_code)]
fn candidates() -> impl Iterator<Item = i32> {
    let mut ids = [0; 1024];
    // SAFETY: the call writes at most the given number of bytes to the buffer. What it leaves is zero, which is no id.
    unsafe { libc::proc_listchildpids(libc::getpid(), ids.as_mut_ptr().cast(), size_of_val(&ids) as i32) };
    ids.into_iter()
}
