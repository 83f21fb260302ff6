//! Confines commands on Linux.
//!
//! Landlock and read-only mounts each stop writes alone. Mounts also stop `chmod`, can guard a path inside a writable
//! folder, and give commands their own `/tmp` and caches. Landlock also works where namespaces are forbidden.

mod access;
mod calls;
mod connections;
mod lapses;
mod links;
pub mod listeners;
mod mounts;
mod namespaces;
mod overlays;
mod privileges;
mod renames;
mod syscalls;

use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use calls::Kind;
use connections::Broker;
pub use namespaces::enter as enter_namespaces;

use crate::Policy;
use crate::connection::Sandbox;
use crate::error::Context;
use crate::network::Proxy;
use crate::network::ports::{PROXY_PORT, Ports};
use crate::plan::{Isolation, Plan};
use crate::wire::SandboxSetup;

/// Devices that every program expects, and that lead to nothing outside.
const DEVICES: [&str; 6] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];

/// The Landlock ABI from which signals and abstract sockets can be kept inside.
const SCOPES_ABI: u32 = 6;
/// The Landlock ABI from which Unix sockets outside can be refused.
const SOCKETS_ABI: u32 = 9;

/// A browser sets up a sandbox of its own by writing to `/proc/self`. Root could write the kernel's settings there too.
fn has_writable_proc(plan: &Plan) -> bool {
    plan.namespaces && !rustix::process::geteuid().is_root()
}

/// Runs in a sandbox's first process, and sets up what all of its supervisors share. Returns the descriptor on which
/// the kernel asks the host about system calls. Inside another sandbox that does so, there is none.
pub fn prepare(setup: &SandboxSetup) -> io::Result<Option<OwnedFd>> {
    if setup.namespaces {
        overlays::mount_all(setup)?;
    }
    privileges::shield().context("cannot shield the supervisor")?;
    if !setup.namespaces && access::abi() >= SCOPES_ABI {
        access::scope().context("Landlock failed")?;
    }
    Ok(calls::intercept(setup).ok())
}

/// Runs in a supervisor, and confines it for good. Returns a sentence for each part of the plan that does not hold.
pub fn confine(plan: &Plan) -> io::Result<Vec<String>> {
    let abi = access::abi();
    if abi == 0 && (!plan.namespaces || plan.readable.is_some()) {
        return Err(io::Error::other("the kernel offers no Landlock"));
    }
    if plan.namespaces {
        namespaces::copy_mounts()?;
        mounts::arrange(plan, abi < SOCKETS_ABI)?;
    }
    // The first ABI forbids every rename between folders, so do without it where mounts stand in.
    if abi > 1 || !plan.namespaces || plan.readable.is_some() {
        access::restrict(plan).context("Landlock failed")?;
    }
    privileges::drop_all().context("cannot drop privileges")?;

    let mut lapses = lapses::find(plan, abi);
    match syscalls::filter(plan.network) {
        Ok(()) => {}
        Err(error) if matches!(plan.network, Isolation::Intercepted | Isolation::NoSockets) => {
            return Err(io::Error::other(format!("the network cannot be closed (seccomp: {error})")));
        }
        Err(error) => {
            lapses.push(format!("The sandbox cannot keep commands from typing into a terminal (seccomp: {error})."))
        }
    }
    Ok(lapses)
}

/// Runs in the host, and serves a new sandbox until it ends. Returns what keeps its commands from the network, and
/// the port at which they find the proxy.
pub async fn attend(
    sandbox: &Arc<Sandbox>,
    policy: &Arc<Policy>,
    proxy: Option<Arc<Proxy>>,
    namespaces: bool,
    calls: Option<OwnedFd>,
) -> io::Result<(Isolation, Option<u16>)> {
    let (isolation, ports, broker) = match proxy {
        None => (Isolation::None, None, None),
        Some(proxy) if namespaces => {
            (Isolation::Namespace, Some(Ports::open(sandbox, proxy, calls.is_some()).await?), None)
        }
        Some(proxy) if calls.is_some() => (Isolation::Intercepted, None, Some(Arc::new(Broker::new(sandbox, proxy)))),
        Some(_) => (Isolation::NoSockets, None, None),
    };
    let port = (ports.is_some() || broker.is_some()).then_some(PROXY_PORT);
    if let Some(calls) = calls {
        let (policy, runtime) = (policy.clone(), tokio::runtime::Handle::current());
        std::thread::Builder::new().spawn(move || {
            let _entered = runtime.enter();
            calls::serve(calls, |call| match (call.kind(), &ports, &broker) {
                (Kind::Rename, ..) => renames::handle(call, &policy, namespaces),
                (Kind::Link, ..) => links::handle(call, &policy),
                (Kind::Connect, Some(ports), _) => connections::forward_on_demand(call, ports),
                (Kind::Listen, Some(ports), _) => ports.expect_server(),
                (_, _, Some(broker)) => broker.handle(call),
                _ => {}
            })
        })?;
    }
    Ok((isolation, port))
}
