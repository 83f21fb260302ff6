//! Joins the loopback of a sandbox's own network to the user's.
//!
//! A port of the user's that commands may reach is *forwarded* into the sandbox. A port that a command listens on is
//! *published* on the user's loopback.

use std::collections::{HashMap, HashSet};
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::{Notify, OnceCell, Semaphore};
use tokio::task::AbortHandle;

use super::listeners::Listeners;
use crate::Policy;
use crate::connection::Sandbox;
use crate::network::Endpoint;
use crate::policy::extensions::Proxy;
use crate::wire::InitRequest;

/// The proxy's port lies above the ports that the kernel hands out.
pub(crate) const PROXY_PORT: u16 = 61080;
/// The kernel tells of a `listen` before it is done, and of no `close`.
const FIRST_POLL_DELAY: Duration = Duration::from_millis(10);
const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// Each published port and each connection holds two of the host's descriptors.
const MAX_PUBLISHED: usize = 64;
const MAX_CONNECTIONS: usize = 256;
const BACKLOG: u32 = 1024;

/// Whether this is an address that `localhost` stands for.
pub(crate) fn is_localhost(ip: IpAddr) -> bool {
    let ip = ip.to_canonical();
    ip.is_unspecified() || ip == Ipv4Addr::LOCALHOST || ip == Ipv6Addr::LOCALHOST
}

pub(crate) struct Ports {
    sandbox: Weak<Sandbox>,
    policy: Arc<Policy>,
    proxy: Arc<dyn Proxy>,
    inside: OnceCell<Listeners>,
    forwarded: tokio::sync::Mutex<HashSet<u16>>,
    /// A port has no task if another program has it outside.
    published: Mutex<HashMap<u16, Vec<AbortHandle>>>,
    /// Tells that a command is about to listen.
    pub listened: Notify,
    connections: Semaphore,
}

impl Ports {
    /// Starts to serve the proxy and the ports. Unless `intercepts_listen`, it has to keep polling for servers.
    pub async fn open(
        sandbox: &Arc<Sandbox>,
        policy: &Arc<Policy>,
        proxy: Arc<dyn Proxy>,
        intercepts_listen: bool,
    ) -> io::Result<Arc<Self>> {
        let ports = Arc::new(Self {
            sandbox: Arc::downgrade(sandbox),
            policy: policy.clone(),
            proxy,
            inside: OnceCell::new(),
            forwarded: tokio::sync::Mutex::new([PROXY_PORT].into()),
            published: Mutex::default(),
            listened: Notify::new(),
            connections: Semaphore::new(MAX_CONNECTIONS),
        });
        let (listener, proxy) =
            (ports.listen_inside((Ipv4Addr::LOCALHOST, PROXY_PORT).into()).await?, ports.proxy.clone());
        sandbox.spawn(ports.clone().accept(listener, move |client| proxy.clone().serve(client)));
        for port in ports.proxy.named_ports() {
            ports.forward(port).await;
        }
        sandbox.spawn(ports.clone().publish_servers(intercepts_listen));
        Ok(ports)
    }

    async fn socket_inside(&self, request: InitRequest) -> io::Result<std::os::fd::OwnedFd> {
        self.sandbox.upgrade().ok_or(io::ErrorKind::BrokenPipe)?.socket(request).await
    }

    async fn tcp_inside(&self, address: SocketAddr) -> io::Result<TcpSocket> {
        let request = if address.is_ipv4() { InitRequest::Tcp4Socket } else { InitRequest::Tcp6Socket };
        let socket = self.socket_inside(request).await?;
        rustix::io::ioctl_fionbio(&socket, true)?;
        Ok(TcpSocket::from_std_stream(socket.into()))
    }

    async fn listen_inside(&self, address: SocketAddr) -> io::Result<TcpListener> {
        let socket = self.tcp_inside(address).await?;
        socket.bind(address).and_then(|()| socket.listen(BACKLOG))
    }

    async fn servers_inside(&self) -> Vec<SocketAddr> {
        let open = async || self.socket_inside(InitRequest::DiagnosticSocket).await.map(|it| Listeners(it.into()));
        let listeners = self.inside.get_or_try_init(open).await.map(Listeners::list).unwrap_or_default();
        listeners.into_iter().map(|listener| listener.address).collect()
    }

    async fn accept<F>(self: Arc<Self>, listener: TcpListener, serve: impl Fn(TcpStream) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        loop {
            // Clients wait in the kernel's queue, where they cost the host no descriptor.
            self.proxy.ready().await;
            drop(self.connections.acquire().await);
            match listener.accept().await {
                Ok((client, _)) => {
                    if let Some(sandbox) = self.sandbox.upgrade() {
                        sandbox.spawn(serve(client));
                    }
                }
                Err(_) => tokio::time::sleep(POLL_INTERVAL).await,
            }
        }
    }

    async fn forward(self: &Arc<Self>, port: u16) {
        let mut forwarded = self.forwarded.lock().await;
        if forwarded.contains(&port) {
            return;
        }
        for ip in [IpAddr::from(Ipv4Addr::LOCALHOST), Ipv6Addr::LOCALHOST.into()] {
            if let Ok(listener) = self.listen_inside((ip, port).into()).await
                && let Some(sandbox) = self.sandbox.upgrade()
            {
                let proxy = self.proxy.clone();
                sandbox.spawn(self.clone().accept(listener, move |client| proxy.clone().serve_port(client, port)));
            }
        }
        forwarded.insert(port);
    }

    /// A command is about to connect to this port. If only the user has a server there, that may take a question.
    pub async fn forward_if_allowed(self: &Arc<Self>, port: u16) {
        let is_published = self.published.lock().unwrap().get(&port).is_some_and(|tasks| !tasks.is_empty());
        let is_outside =
            || Listeners::outside().is_ok_and(|outside| outside.list().iter().any(|it| it.address.port() == port));
        if !is_published
            && self.servers_inside().await.iter().all(|server| server.port() != port)
            && is_outside()
            && self.proxy.allows_port(port).await
        {
            self.forward(port).await;
        }
    }

    async fn publish_servers(self: Arc<Self>, intercepts_listen: bool) {
        // A busy machine may not have finished a `listen` at the first poll, or at the second.
        const POLLS_AFTER_LISTEN: usize = 8;
        let mut polls_left = 0;
        loop {
            let polls = polls_left > 0 || !intercepts_listen || !self.published.lock().unwrap().is_empty();
            tokio::select! {
                () = self.listened.notified() => {
                    polls_left = POLLS_AFTER_LISTEN;
                    tokio::time::sleep(FIRST_POLL_DELAY).await;
                }
                () = tokio::time::sleep(POLL_INTERVAL), if polls => polls_left = polls_left.saturating_sub(1),
            }
            let forwarded = self.forwarded.lock().await;
            let mut servers: HashSet<_> = self.servers_inside().await.iter().map(SocketAddr::port).collect();
            servers.retain(|port| !forwarded.contains(port));
            let mut published = self.published.lock().unwrap();
            let closed = published.extract_if(|port, _| !servers.contains(port));
            closed.flat_map(|(_, tasks)| tasks).for_each(|task| task.abort());
            for port in servers {
                let known = published.get(&port).map(Vec::is_empty);
                if known == Some(false) || (known.is_none() && published.len() >= MAX_PUBLISHED) {
                    continue;
                }
                let tasks = self.publish(port).unwrap_or_default();
                if tasks.is_empty() && known.is_none() {
                    let outcome = "so they cannot open the server there";
                    self.policy.note(&format!("Port {port} is already in use on the user's machine, {outcome}."));
                }
                published.insert(port, tasks);
            }
        }
    }

    /// Publishes a port on both of the loopback's addresses or neither, so that `localhost` never leads to two servers.
    fn publish(self: &Arc<Self>, port: u16) -> io::Result<Vec<AbortHandle>> {
        if self.policy.reserves(&Endpoint::localhost(port)) {
            return Err(io::ErrorKind::AddrInUse.into());
        }
        let first = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        let second = match std::net::TcpListener::bind((Ipv6Addr::LOCALHOST, port)) {
            Err(error) if error.kind() == io::ErrorKind::AddrInUse => return Err(error),
            bound => bound.ok(),
        };
        let serve = |listener: std::net::TcpListener| {
            listener.set_nonblocking(true)?;
            let ports = self.clone();
            let relay = move |client| ports.clone().relay_inwards(client, port);
            let sandbox = self.sandbox.upgrade().ok_or(io::ErrorKind::BrokenPipe)?;
            Ok(sandbox.spawn(self.clone().accept(TcpListener::from_std(listener)?, relay)))
        };
        [first].into_iter().chain(second).map(serve).collect()
    }

    async fn relay_inwards(self: Arc<Self>, mut client: TcpStream, port: u16) {
        let _slot = self.connections.acquire().await;
        let Some(server) = self.servers_inside().await.into_iter().find(|server| server.port() == port) else { return };
        // The kernel takes an unspecified address for the loopback.
        if let Ok(mut server) = async { self.tcp_inside(server).await?.connect(server).await }.await {
            let _ = (client.set_nodelay(true), server.set_nodelay(true));
            let _ = tokio::io::copy_bidirectional(&mut client, &mut server).await;
        }
    }
}
