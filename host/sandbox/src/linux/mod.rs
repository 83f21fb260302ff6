//! Confines commands on Linux.
//!
//! Landlock and read-only mounts each stop writes alone. Mounts also stop `chmod`, can guard a path inside a writable
//! folder, and give commands their own `/tmp` and caches. Landlock also works where namespaces are forbidden.

mod access;
mod calls;
mod connections;
mod listeners;
mod mounts;
mod namespaces;
mod ports;
mod renames;
mod syscalls;
mod warnings;

use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use connections::Broker;
pub use namespaces::enter as enter_namespaces;
use ports::{PROXY_PORT, Ports};
use rustix::io::Errno;
use rustix::process::{DumpableBehavior, set_dumpable_behavior};
use rustix::thread::{
    CapabilitySet, CapabilitySets, remove_capability_from_bounding_set, set_capabilities, set_no_new_privs,
};

use crate::Policy;
use crate::connection::Sandbox;
use crate::error::Context;
use crate::plan::{Isolation, Plan};
use crate::policy::extensions::Proxy;
use crate::wire::SandboxSetup;

/// Devices that every program expects, and that lead to nothing outside.
const DEVICES: [&str; 6] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];

/// The Landlock ABI from which signals and abstract sockets can be kept inside.
const SCOPES_ABI: u32 = 6;
/// The Landlock ABI from which Unix sockets outside can be refused.
const SOCKETS_ABI: u32 = 9;

/// Whether commands can write to `/proc`.
///
/// A browser sets up a sandbox of its own by writing to `/proc/self`. Root could write the kernel's settings there too.
fn has_writable_proc(plan: &Plan) -> bool {
    plan.namespaces && !rustix::process::geteuid().is_root()
}

/// Runs in a sandbox's init process, and sets up what all of its supervisors share. Returns the descriptor on which
/// the kernel asks the host about system calls. Inside another sandbox that does so, there is none.
pub fn prepare(setup: &SandboxSetup) -> io::Result<Option<OwnedFd>> {
    if setup.namespaces {
        mounts::prepare(setup)?;
    }
    forbid_tracing().context("cannot shield the supervisor")?;
    if !setup.namespaces && access::abi() >= SCOPES_ABI {
        access::scope().context("Landlock failed")?;
    }
    Ok(calls::intercept(setup).ok())
}

/// Runs in a supervisor, and confines it for good. Returns a sentence for each part of the plan that does not hold.
pub fn confine(plan: &Plan) -> io::Result<Vec<String>> {
    let abi = access::abi();
    if abi == 0 && (!plan.namespaces || plan.readable.is_some()) {
        return Err(io::Error::other("the kernel does not support Landlock"));
    }
    if plan.namespaces {
        namespaces::copy_mounts()?;
        mounts::arrange(plan, abi < SOCKETS_ABI)?;
    }
    // The first ABI forbids every rename between folders, so do without it where mounts stand in.
    if abi > 1 || !plan.namespaces || plan.readable.is_some() {
        access::restrict(plan).context("Landlock failed")?;
    }
    drop_privileges().context("cannot drop privileges")?;

    let mut warnings = warnings::find(plan, abi);
    match syscalls::filter(plan.network) {
        Ok(()) => {}
        Err(error) if matches!(plan.network, Isolation::Intercepted | Isolation::NoSockets) => {
            return Err(io::Error::other(format!("cannot block the network (seccomp: {error})")));
        }
        Err(error) => {
            warnings.push(format!("The sandbox cannot keep commands from typing into a terminal (seccomp: {error})."))
        }
    }
    Ok(warnings)
}

/// Runs in the host, and serves a new sandbox until it ends. Returns what keeps its commands from the network, and
/// the port at which they find the proxy.
pub async fn serve_sandbox(
    sandbox: &Arc<Sandbox>,
    policy: &Arc<Policy>,
    proxy: Option<Arc<dyn Proxy>>,
    namespaces: bool,
    calls: Option<OwnedFd>,
) -> io::Result<(Isolation, Option<u16>)> {
    let (isolation, ports, broker) = match proxy {
        None => (Isolation::None, None, None),
        Some(proxy) if namespaces => {
            (Isolation::Namespace, Some(Ports::open(sandbox, policy, proxy, calls.is_some()).await?), None)
        }
        Some(proxy) if calls.is_some() => {
            (Isolation::Intercepted, None, Some(Arc::new(Broker::new(Arc::downgrade(sandbox), policy.clone(), proxy))))
        }
        Some(_) => (Isolation::NoSockets, None, None),
    };
    let port = (ports.is_some() || broker.is_some()).then_some(PROXY_PORT);
    if let Some(calls) = calls {
        let (policy, runtime) = (policy.clone(), tokio::runtime::Handle::current());
        std::thread::Builder::new().spawn(move || {
            let _entered = runtime.enter();
            calls::serve(calls, |call| match (call.number(), &ports, &broker) {
                (number, ..) if calls::RENAMES.contains(&number) => renames::rename(call, &policy, namespaces),
                (number, ..) if calls::LINKS.contains(&number) => renames::link(call, &policy),
                (libc::SYS_connect, Some(ports), _) => connections::forward_on_demand(call, ports),
                (libc::SYS_listen, Some(ports), _) => ports.listened.notify_one(),
                (_, _, Some(broker)) => broker.handle(call),
                _ => {}
            })
        })?;
    }
    Ok((isolation, port))
}

/// Commands have the uid of the sandbox's own processes, and must not trace them or take their descriptors.
fn forbid_tracing() -> io::Result<()> {
    set_no_new_privs(true)?;
    Ok(set_dumpable_behavior(DumpableBehavior::NotDumpable)?)
}

/// Gives up every capability, and every way to get one back.
fn drop_privileges() -> io::Result<()> {
    for bit in 0..u64::BITS {
        match remove_capability_from_bounding_set(CapabilitySet::from_bits_retain(1 << bit)) {
            Ok(()) => {}
            // Past the kernel's last capability. Or we may not change the set, and then
            // no_new_privs alone keeps `exec` from drawing on it.
            Err(Errno::INVAL | Errno::PERM) => break,
            Err(error) => return Err(error.into()),
        }
    }
    // This empties the ambient set too, which can hold only what is permitted.
    let none = CapabilitySet::empty();
    set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
    forbid_tracing()
}
