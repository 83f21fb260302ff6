//! The supervisor's event loop. It starts a shepherd for each command.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use rustix::process::{Signal, WaitOptions, kill_process, wait};

use super::{keeper, shepherd, signals};
use crate::wire;

/// Returns when the host has closed `control` or has died, or when a command has got away from its shepherd.
pub fn serve(control: UnixStream, env: &[(OsString, OsString)]) -> io::Result<()> {
    let (mut changes, mut shepherds) = (signals::child_exits()?, HashSet::new());
    loop {
        let [has_command, has_changes] = signals::ready([control.as_fd(), changes.as_fd()])?;
        if has_changes {
            let _ = changes.read(&mut [0; 256]);
        }
        while let Ok(Some((pid, status))) = wait(WaitOptions::NOHANG | WaitOptions::UNTRACED) {
            if status.stopped() {
                let _ = shepherds.contains(&pid).then(|| kill_process(pid, Signal::CONT));
            } else if shepherds.remove(&pid) && status.signaled() {
                return Ok(());
            }
        }
        if has_command {
            let Some(descriptors) = wire::receive(&control)? else { return Ok(()) };
            match keeper::fork() {
                Ok(None) => {
                    drop(control);
                    super::exit(i32::from(shepherd::run(descriptors, env).is_err()))
                }
                Ok(Some(shepherd)) => _ = shepherds.insert(shepherd),
                // The host sees the command's socket close.
                Err(_) => {}
            }
        }
    }
}
