//! Confines the supervisor on Linux. Commands inherit all of it.
//!
//! Landlock and read-only mounts each stop writes alone. Mounts also stop `chmod` and can guard
//! a path inside a writable folder; Landlock also works where namespaces are forbidden.

mod access;
mod lapses;
mod mounts;
mod namespaces;
mod privileges;
pub mod renames;
mod syscalls;

use std::io;
use std::os::fd::OwnedFd;

pub use namespaces::enter as enter_namespaces;

use crate::error::Context;
use crate::plan::Plan;

/// Devices that every program expects, and that lead to nothing outside.
const DEVICES: [&str; 6] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];

/// The Landlock ABI from which Unix sockets outside can be refused.
const SOCKETS_ABI: u32 = 9;

/// A browser sets up a sandbox of its own by writing to `/proc/self`. Root could write the kernel's settings there too.
fn has_writable_proc(plan: &Plan) -> bool {
    plan.namespaces && !rustix::process::geteuid().is_root()
}

/// Confines this process for good. Returns a sentence for each part of the plan that does not hold, and the
/// descriptor for [`renames::serve`] if that is needed.
pub fn confine(plan: &Plan) -> io::Result<(Vec<String>, Option<OwnedFd>)> {
    let abi = access::abi();
    if abi == 0 && (!plan.namespaces || plan.readable.is_some()) {
        return Err(io::Error::other("the kernel offers no Landlock"));
    }
    if plan.namespaces {
        mounts::arrange(plan, abi < SOCKETS_ABI)?;
    }
    // The first ABI forbids every rename between folders, so do without it where mounts stand in.
    if abi > 1 || !plan.namespaces || plan.readable.is_some() {
        access::restrict(plan).context("Landlock failed")?;
    }
    privileges::drop_all().context("cannot drop privileges")?;

    let (mut lapses, refuses_network) = (lapses::find(plan, abi), plan.closed_network && !plan.namespaces);
    match syscalls::filter(refuses_network) {
        Ok(()) => {}
        Err(error) if refuses_network => {
            return Err(io::Error::other(format!("the network cannot be closed (seccomp: {error})")));
        }
        Err(error) => {
            lapses.push(format!("The sandbox cannot keep commands from typing into a terminal (seccomp: {error})."))
        }
    }
    // Without it, such as inside another sandbox, each change to the config is refused.
    let renames = (plan.namespaces && !plan.git_configs.is_empty()).then(renames::intercept).and_then(Result::ok);
    Ok((lapses, renames))
}
