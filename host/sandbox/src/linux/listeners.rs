//! Asks the kernel which TCP sockets listen in one network. Reading `/proc/net/tcp` would walk every connection.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::os::fd::OwnedFd;
use std::sync::Mutex;

use rustix::net::netlink::SOCK_DIAG;
use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, recv, send, socket_with};

/// These constants are from `sock_diag(7)`.
const SOCK_DIAG_BY_FAMILY: u16 = 20;
const TCP_LISTEN: u32 = 10;
const HEADER_BYTES: usize = 16;
const REQUEST_BYTES: usize = HEADER_BYTES + 56;

pub struct Listener {
    pub address: SocketAddr,
    pub inode: u64,
}

/// The listeners of the network that this netlink socket was made in.
pub struct Listeners(pub Mutex<OwnedFd>);

impl Listeners {
    /// The listeners of the host's network.
    pub fn outside() -> io::Result<Self> {
        let socket = socket_with(AddressFamily::NETLINK, SocketType::DGRAM, SocketFlags::CLOEXEC, Some(SOCK_DIAG))?;
        Ok(Self(socket.into()))
    }

    /// Lists the listeners. The list is empty where the kernel cannot say.
    pub fn list(&self) -> Vec<Listener> {
        let (socket, mut found) = (self.0.lock().unwrap(), Vec::new());
        for family in [libc::AF_INET, libc::AF_INET6] {
            dump(&socket, family as u8, &mut found);
        }
        found
    }
}

fn dump(socket: &OwnedFd, family: u8, found: &mut Vec<Listener>) -> Option<()> {
    let flags = (libc::NLM_F_REQUEST | libc::NLM_F_DUMP) as u16;
    let header =
        [&(REQUEST_BYTES as u32).to_ne_bytes()[..], &SOCK_DIAG_BY_FAMILY.to_ne_bytes(), &flags.to_ne_bytes(), &[0; 8]];
    let mut request =
        [&header.concat()[..], &[family, libc::IPPROTO_TCP as u8, 0, 0], &(1u32 << TCP_LISTEN).to_ne_bytes()].concat();
    request.resize(REQUEST_BYTES, 0);
    send(socket, &request, SendFlags::empty()).ok()?;
    let mut buffer = vec![0; 32 << 10];
    loop {
        let (length, _) = recv(socket, &mut buffer[..], RecvFlags::DONTWAIT).ok()?;
        let mut rest = &buffer[..length];
        while let Some(length) = rest.first_chunk().map(|bytes| u32::from_ne_bytes(*bytes) as usize) {
            // Any other type is the end, or an error.
            let message = rest.get(HEADER_BYTES..length).filter(|_| rest[4..6] == SOCK_DIAG_BY_FAMILY.to_ne_bytes())?;
            let (port, source) = (u16::from_be_bytes(*message.get(4..)?.first_chunk()?), message.get(8..)?);
            let ip: IpAddr = match i32::from(family) {
                libc::AF_INET => (*source.first_chunk::<4>()?).into(),
                _ => (*source.first_chunk::<16>()?).into(),
            };
            let inode = u32::from_ne_bytes(*message.get(68..)?.first_chunk()?).into();
            found.push(Listener { address: SocketAddr::new(ip, port), inode });
            rest = rest.get(length.next_multiple_of(4)..).unwrap_or_default();
        }
    }
}
