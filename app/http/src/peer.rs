//! Finds out whether a connection on the loopback is from another user of this machine.
//!
//! A link is opened by starting a program with it, and every user can read a program's arguments.

use std::net::SocketAddr;
use std::os::unix::fs::MetadataExt;

/// Returns whether the peer's socket belongs to someone else than root or this user. Only Linux can tell.
pub fn is_stranger(peer: SocketAddr, own_port: u16) -> bool {
    let Ok(user) = std::fs::metadata("/proc/self").map(|process| process.uid()) else { return false };
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].map(|path| std::fs::read_to_string(path).unwrap_or_default());
    owners(&tables.concat(), peer.port(), own_port).any(|owner| owner != user && owner != 0)
}

fn owners(table: &str, from: u16, to: u16) -> impl Iterator<Item = u32> {
    let (from, to) = (format!(":{from:04X}"), format!(":{to:04X}"));
    table.lines().filter_map(move |line| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, local, remote, _, _, _, _, owner, ..] if local.ends_with(&from) && remote.ends_with(&to) => {
            owner.parse().ok()
        }
        _ => None,
    })
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn the_kernels_table_names_the_owner_of_a_connection() {
        let address =
            TcpListener::bind("127.0.0.1:0").map(|listener| (listener.local_addr().unwrap(), listener)).unwrap();
        let client = TcpStream::connect(address.0).unwrap();
        let (peer, table) = (client.local_addr().unwrap(), std::fs::read_to_string("/proc/net/tcp").unwrap());
        let user = std::fs::metadata("/proc/self").unwrap().uid();
        assert_eq!(owners(&table, peer.port(), address.0.port()).next(), Some(user));
        assert!(!is_stranger(peer, address.0.port()));
    }
}
