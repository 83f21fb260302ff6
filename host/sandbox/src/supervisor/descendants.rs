//! Finds and kills descendants where no pid namespace does it, whatever session they moved to.

use std::collections::HashSet;
use std::io;

use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, WaitOptions, getpgid, kill_process, kill_process_group, waitid, waitpid,
};

/// Makes orphaned descendants children of this process. Only Linux can.
pub fn adopt_orphans() -> io::Result<()> {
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

/// Kills one generation at a time; each death makes the next generation our children.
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

/// Only a parent can wait for a process, and the id is not reused until it has. So no stranger is hit.
fn children() -> impl Iterator<Item = Pid> {
    let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    (std::fs::read_dir("/proc").into_iter().flatten())
        .filter_map(|entry| Pid::from_raw(entry.ok()?.file_name().to_str()?.parse().ok()?))
        .filter(move |&pid| waitid(WaitId::Pid(pid), peek).is_ok())
}
