//! Finds the ports that the daemon's commands listen on, and connects to them. It needs Linux's `/proc`.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpStream;

use super::uplink::{Uplink, blocking};
use crate::channel::Channel;
use crate::protocol::{MAX_PORTS, Report};

const POLL_INTERVAL: Duration = Duration::from_millis(500);
const LISTENING: &str = "0A";

/// Reports the ports whenever they change.
pub(super) async fn report(uplink: Arc<Uplink>) {
    let mut known = BTreeSet::new();
    loop {
        tokio::time::sleep(POLL_INTERVAL).await;
        let ports = blocking(reachable).await;
        if ports != known {
            uplink.send(&Report::Ports(ports.iter().copied().take(MAX_PORTS).collect()));
            known = ports;
        }
    }
}

pub(super) async fn connect(channel: Channel, port: u16) -> io::Result<()> {
    let addresses: [SocketAddr; 2] = [(Ipv4Addr::LOCALHOST, port).into(), (Ipv6Addr::LOCALHOST, port).into()];
    tokio::spawn(channel.relay(TcpStream::connect(&addresses[..]).await?));
    Ok(())
}

/// The ports on the daemon's own network that a command listens on, or that the sandbox has published for one.
fn reachable() -> BTreeSet<u16> {
    let own = std::process::id().to_string();
    let (mut pending, mut tables, mut served) = (children(&own), HashMap::new(), HashSet::new());
    let mut held = HashSet::new();
    while let Some(process) = pending.pop() {
        pending.extend(children(&process));
        let sockets = sockets(&process);
        if let Some(network) = fs::read_link(format!("/proc/{process}/ns/net")).ok().filter(|_| !sockets.is_empty()) {
            let table = tables.entry(network).or_insert_with(|| listeners(&process));
            served.extend(table.iter().filter(|(socket, _)| sockets.contains(socket)).map(|(_, port)| *port));
            held.extend(sockets);
        }
    }
    if served.is_empty() {
        return BTreeSet::new();
    }
    held.extend(sockets(&own));
    let ours = listeners(&own).into_iter().filter(|(socket, port)| held.contains(socket) && served.contains(port));
    ours.map(|(_, port)| port).collect()
}

fn children(process: &str) -> Vec<String> {
    let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let listed: String = threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    listed.split_whitespace().map(Into::into).collect()
}

/// The inodes of a process's TCP sockets. Asking for the protocol spares reading the kernel's tables for the others.
fn sockets(process: &str) -> HashSet<String> {
    let inode = |entry: fs::DirEntry| {
        let (target, mut protocol) = (fs::read_link(entry.path()).ok()?, [0; 32]);
        let inode = target.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?;
        let is_other = rustix::fs::getxattr(entry.path(), "system.sockprotoname", &mut protocol)
            .is_ok_and(|_| !protocol.starts_with(b"TCP"));
        (!is_other).then(|| inode.into())
    };
    fs::read_dir(format!("/proc/{process}/fd")).into_iter().flatten().flatten().filter_map(inode).collect()
}

/// The inode and the port of each listening socket in a process's network.
fn listeners(process: &str) -> Vec<(String, u16)> {
    let tables =
        ["tcp", "tcp6"].map(|name| fs::read_to_string(format!("/proc/{process}/net/{name}")).unwrap_or_default());
    let listener = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, address, _, LISTENING, _, _, _, _, _, inode, ..] => {
            Some((inode.into(), u16::from_str_radix(address.rsplit(':').next()?, 16).ok()?))
        }
        _ => None,
    };
    tables.iter().flat_map(|table| table.lines()).filter_map(listener).collect()
}
