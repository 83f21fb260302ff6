//! What the host does about a command's `connect`.
//!
//! With a network namespace it is a convenience: a port of the user's loopback appears when it is first wanted.
//! Without one it is the guard. Landlock knows ports but no hosts, so the kernel is never left to connect a TCP socket.
//! The host connects one of its own, from its own copy of the address, and puts that in the socket's place.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};

use pinion_files::nofollow;
use rustix::fs::{OFlags, fcntl_setfl, getxattr};
use rustix::io::Errno;
use tokio::net::{TcpListener, TcpSocket, TcpStream, UnixStream};

use super::calls::Call;
use super::listeners::Listeners;
use super::ports::{PROXY_PORT, Ports, is_localhost};
use super::{SOCKETS_ABI, access};
use crate::connection::Sandbox;
use crate::policy::extensions::Proxy;
use crate::{Policy, resolve};

enum Address {
    Internet(SocketAddr),
    Unix(PathBuf),
}

/// The address that the call names, or `None` if it is of another kind or cannot be read.
fn address(call: &Call) -> Option<Address> {
    const MAX_BYTES: u64 = 128;
    let bytes = call.memory()?.bytes(call.argument(1), call.argument(2).min(MAX_BYTES) as usize)?;
    let (family, rest) = bytes.split_first_chunk()?;
    let internet = |ip: IpAddr| Some(Address::Internet(SocketAddr::new(ip, u16::from_be_bytes(*rest.first_chunk()?))));
    match u16::from_ne_bytes(*family).into() {
        libc::AF_INET => internet((*rest.get(2..)?.first_chunk::<4>()?).into()),
        libc::AF_INET6 => internet((*rest.get(6..)?.first_chunk::<16>()?).into()),
        libc::AF_UNIX => {
            let path = rest.split(|byte| *byte == 0).next().filter(|path| !path.is_empty())?;
            Some(Address::Unix(OsStr::from_bytes(path).into()))
        }
        _ => None,
    }
}

fn socket_of(call: &Call) -> PathBuf {
    call.in_proc(format_args!("fd/{}", call.argument(0) as u32))
}

/// Whether the socket is for TCP. A lookup of a name connects a UDP socket to each address, only to sort them.
fn is_tcp(call: &Call) -> bool {
    let mut name = [0; 16];
    getxattr(socket_of(call), "system.sockprotoname", &mut name[..]).is_ok() && name.starts_with(b"TCP")
}

pub fn forward_on_demand(call: Call, ports: &Arc<Ports>) {
    if let Some(Address::Internet(address)) = address(&call)
        && address.port() != PROXY_PORT
        && is_localhost(address.ip())
        && is_tcp(&call)
    {
        let ports = ports.clone();
        tokio::spawn(async move { call.while_waiting(ports.forward_if_allowed(address.port())).await });
    }
}

/// Makes the connections of a sandbox that has no network namespace.
pub struct Broker {
    sandbox: Weak<Sandbox>,
    policy: Arc<Policy>,
    proxy: Arc<dyn Proxy>,
    /// The inodes of the sockets that commands have listened on.
    servers: Mutex<HashSet<u64>>,
    /// Whether Landlock refuses every TCP connection and every Unix socket outside, whatever the arguments become.
    kernel_decides: bool,
}

impl Broker {
    pub fn new(sandbox: Weak<Sandbox>, policy: Arc<Policy>, proxy: Arc<dyn Proxy>) -> Self {
        Self { sandbox, policy, proxy, servers: Mutex::default(), kernel_decides: access::abi() >= SOCKETS_ABI }
    }

    pub fn handle(self: &Arc<Self>, mut call: Call) {
        match call.number() {
            libc::SYS_socket => call.answer(give_loopback_socket(&call)),
            libc::SYS_listen => self.servers.lock().unwrap().extend(socket_of(&call).metadata().map(|it| it.ino())),
            _ => match address(&call) {
                Some(Address::Unix(_)) | None if self.kernel_decides => {}
                address => {
                    // This is the answer also if the task is dropped.
                    call.answer(Err(Errno::ACCESS));
                    let broker = self.clone();
                    tokio::spawn(async move {
                        if let Some(socket) = call.while_waiting(broker.connect(&call, address)).await {
                            call.answer(socket.and_then(|socket| replace_socket(&call, socket)));
                        }
                    });
                }
            },
        }
    }

    async fn connect(&self, call: &Call, address: Option<Address>) -> Result<OwnedFd, Errno> {
        let connected = match address.ok_or(Errno::ACCESS)? {
            Address::Internet(address) => self.connect_tcp(address).await,
            Address::Unix(path) => {
                let path = fs::read_link(call.in_proc("cwd")).map_err(|_| Errno::ACCESS)?.join(path);
                connect_unix(&self.policy, &path).await
            }
        };
        connected.map_err(|error| Errno::from_io_error(&error).unwrap_or(Errno::CONNREFUSED))
    }

    async fn connect_tcp(&self, address: SocketAddr) -> std::io::Result<OwnedFd> {
        let (ip, port) = (address.ip().to_canonical(), address.port());
        if !ip.is_loopback() && !ip.is_unspecified() {
            return Err(Errno::NETUNREACH.into());
        }
        if port != PROXY_PORT {
            let listening: Vec<_> =
                Listeners::outside()?.list().into_iter().filter(|it| it.address.port() == port).collect();
            let is_own = listening.iter().all(|it| self.servers.lock().unwrap().contains(&it.inode));
            if is_own && !listening.is_empty() {
                return into_descriptor(TcpStream::connect(address).await?);
            }
            if listening.is_empty() || !is_localhost(ip) || !self.proxy.allows_port(port).await {
                return Err(Errno::CONNREFUSED.into());
            }
        }
        // The proxy has no port that stays open, where another user could have it add the user's credentials.
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let ip: IpAddr =
            if address.is_ipv6() { Ipv4Addr::LOCALHOST.to_ipv6_mapped().into() } else { Ipv4Addr::LOCALHOST.into() };
        let theirs = TcpStream::connect((ip, listener.local_addr()?.port())).await?;
        let ((ours, peer), own) = (listener.accept().await?, theirs.local_addr()?);
        let is_ours = (peer.ip(), peer.port()) == (own.ip().to_canonical(), own.port());
        let sandbox = self.sandbox.upgrade().filter(|_| is_ours).ok_or(Errno::CONNREFUSED)?;
        match port {
            PROXY_PORT => sandbox.spawn(self.proxy.clone().serve(ours)),
            _ => sandbox.spawn(self.proxy.clone().serve_port(ours, port)),
        };
        into_descriptor(theirs)
    }
}

fn into_descriptor(stream: TcpStream) -> std::io::Result<OwnedFd> {
    stream.set_nodelay(true).and_then(|()| stream.into_std()).map(Into::into)
}

/// Connects only to a socket in a place that commands can write, or to one that the user has allowed.
async fn connect_unix(policy: &Policy, path: &Path) -> std::io::Result<OwnedFd> {
    let real = resolve::real_path(path)?;
    let handle = nofollow::handle(&real)?;
    if !policy.layout().rules.is_writable(&real) && !policy.paths().sockets.iter().any(|it| real.starts_with(it)) {
        return Err(Errno::ACCESS.into());
    }
    UnixStream::connect(format!("/proc/self/fd/{}", handle.as_raw_fd())).await?.into_std().map(Into::into)
}

/// A socket that is bound to the loopback cannot be reached from another machine, whatever address it listens on.
/// Only a privileged process can undo that.
fn give_loopback_socket(call: &Call) -> Result<i64, Errno> {
    let (family, flags) = (call.argument(0) as i32, call.argument(1) as i32);
    let socket = if family == libc::AF_INET { TcpSocket::new_v4() } else { TcpSocket::new_v6() };
    let socket = socket.and_then(|socket| socket.bind_device(Some(b"lo")).map(|()| socket));
    let socket = socket.map_err(|error| Errno::from_io_error(&error).unwrap_or(Errno::ACCESS))?;
    fcntl_setfl(&socket, OFlags::from_bits_retain(flags as u32) & OFlags::NONBLOCK)?;
    call.give(socket.as_fd(), None, flags & libc::SOCK_CLOEXEC != 0)
}

fn replace_socket(call: &Call, socket: OwnedFd) -> Result<i64, Errno> {
    let number = call.argument(0) as u32;
    let details = fs::read_to_string(call.in_proc(format_args!("fdinfo/{number}"))).map_err(|_| Errno::BADF)?;
    let flags = details.lines().find_map(|line| u32::from_str_radix(line.strip_prefix("flags:")?.trim(), 8).ok());
    let flags = OFlags::from_bits_retain(flags.ok_or(Errno::BADF)?);
    fcntl_setfl(&socket, flags & OFlags::NONBLOCK)?;
    call.give(socket.as_fd(), Some(number), flags.contains(OFlags::CLOEXEC)).map(|_| 0)
}

#[cfg(test)]
mod tests;
