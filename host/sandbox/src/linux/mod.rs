//! Confines the supervisor on Linux. Commands inherit all of it.
//!
//! Landlock and read-only mounts each stop writes alone. Mounts also stop `chmod` and can guard
//! a path inside a writable folder; Landlock also works where namespaces are forbidden.

mod access;
mod lapses;
mod mounts;
mod namespaces;
mod privileges;
mod syscalls;

use std::io;

pub use namespaces::enter as enter_namespaces;

use crate::error::Context;
use crate::plan::Plan;

/// Devices that every program expects, and that lead to nothing outside.
const DEVICES: [&str; 6] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];

/// Confines this process for good. Returns a sentence for each part of the plan that does not hold.
pub fn confine(plan: &Plan) -> io::Result<Vec<String>> {
    let abi = access::abi();
    if plan.namespaces {
        mounts::arrange(plan)?;
    } else if abi == 0 {
        return Err(io::Error::other("the kernel offers no Landlock"));
    }
    // The first ABI forbids every rename between folders, so do without it where mounts stand in.
    if abi > 1 || !plan.namespaces {
        access::restrict(plan).context("Landlock failed")?;
    }
    privileges::drop_all().context("cannot drop privileges")?;

    let mut lapses = lapses::find(plan, abi);
    if let Err(error) = syscalls::filter() {
        lapses.push(format!("The sandbox cannot keep commands from typing into a terminal (seccomp: {error})."));
    }
    Ok(lapses)
}
