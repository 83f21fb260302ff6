//! Shows the ports that commands listen on there on this machine's loopback, as a local sandbox does.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_util::task::AbortOnDropHandle;

use super::connection::Connection;
use crate::protocol::{MAX_PORTS, Request};

/// Programs take a lower port for one of the system's own.
const LOWEST_PORT: u16 = 1024;
const MAX_CONNECTIONS: usize = 256;

/// The forwarded ports. One that another program has here has no task.
#[derive(Default)]
pub(super) struct Ports(HashMap<u16, Vec<AbortOnDropHandle<()>>>);

impl Ports {
    pub fn set(&mut self, mut listed: Vec<u16>, connection: &Arc<Connection>) {
        listed.truncate(MAX_PORTS);
        self.0.retain(|port, _| listed.contains(port));
        for port in listed.into_iter().filter(|port| *port >= LOWEST_PORT) {
            self.0.entry(port).or_insert_with(|| {
                let taken =
                    |_| connection.warn(format!("Its port {port} is not forwarded, because that port is in use here."));
                let serve = |listener| {
                    AbortOnDropHandle::new(tokio::spawn(forward(listener, port, Arc::downgrade(connection))))
                };
                bind(port).map_err(taken).into_iter().flatten().map(serve).collect()
            });
        }
    }
}

/// Binds both of the loopback's addresses or neither, so that `localhost` never leads to two servers.
fn bind(port: u16) -> io::Result<Vec<TcpListener>> {
    let bind = |ip: IpAddr| {
        let listener = std::net::TcpListener::bind((ip, port))?;
        listener.set_nonblocking(true).and_then(|()| TcpListener::from_std(listener))
    };
    match (bind(Ipv4Addr::LOCALHOST.into())?, bind(Ipv6Addr::LOCALHOST.into())) {
        (_, Err(cause)) if cause.kind() == io::ErrorKind::AddrInUse => Err(cause),
        (first, second) => Ok([first].into_iter().chain(second).collect()),
    }
}

async fn forward(listener: TcpListener, port: u16, connection: Weak<Connection>) {
    let slots = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    while let (slot, accepted) = (slots.clone().acquire_owned().await, listener.accept().await)
        && let Some(connection) = connection.upgrade()
    {
        let Ok((client, _)) = accepted else {
            tokio::time::sleep(Duration::from_millis(250)).await;
            continue;
        };
        // The request goes out with no wait for the connection, whose failure closes the channel.
        let channel = connection.open_channel();
        connection.notify(Request::Connect { channel: channel.sender.id, port });
        tokio::spawn(async move {
            channel.relay(client).await;
            drop(slot);
        });
    }
}
