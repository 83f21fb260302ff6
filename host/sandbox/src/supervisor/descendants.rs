//! Finds and kills descendants where no pid namespace does it, whatever session they moved to.

use std::io;

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, WaitOptions, kill_process, waitid, waitpid};

/// Makes orphaned descendants children of this process. Only Linux can.
pub fn adopt_orphans() -> io::Result<()> {
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    Ok(())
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
