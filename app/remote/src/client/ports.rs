//! Shows the ports that commands listen on there on this machine's loopback, under the same number if it can.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::{Arc, Weak};
use std::time::Duration;

use pinion_config::{Context, MCP_FILE, MODELS_FILE, SETTINGS_FILE, read_text};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_util::task::AbortOnDropHandle;

use super::connection::Connection;
use super::transport::quiet_registry;
use crate::protocol::{MAX_PORTS, Request};

/// Programs take a lower port for one of the system's own.
const LOWEST_PORT: u16 = 1024;
const MAX_CONNECTIONS: usize = 256;
/// A browser brings the code of OpenAI's sign-in to this port.
const SIGN_IN_PORT: u16 = 1455;
const LOOPBACK_NAMES: [&str; 4] = ["localhost:", "127.0.0.1:", "0.0.0.0:", "[::1]:"];

/// The forwarded ports.
#[derive(Default)]
pub(super) struct Ports(HashMap<u16, Vec<AbortOnDropHandle<()>>>);

impl Ports {
    pub fn set(&mut self, mut listed: Vec<u16>, context: &Context, connection: &Arc<Connection>) {
        listed.truncate(MAX_PORTS);
        self.0.retain(|port, _| listed.contains(port));
        let reserved = LazyCell::new(|| reserved(context));
        for port in listed {
            self.0.entry(port).or_insert_with(|| {
                let same = (port >= LOWEST_PORT && !reserved.contains(&port)).then_some(port);
                let free = || std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).ok()?.local_addr().ok();
                let others = (0..3).filter_map(|_| Some(free()?.port()));
                let Some((here, listeners)) = same.into_iter().chain(others).find_map(|it| Some((it, bind(it).ok()?)))
                else {
                    return Vec::new();
                };
                connection.inform(&format!("Port {port} of {} is at localhost:{here}.", connection.name));
                let serve = |listener| tokio::spawn(forward(listener, port, Arc::downgrade(connection)));
                listeners.into_iter().map(serve).map(AbortOnDropHandle::new).collect()
            });
        }
    }
}

/// The ports that pinion sends keys and conversations to. The other machine must not get one whose server is down.
fn reserved(context: &Context) -> Vec<u16> {
    let providers = quiet_registry(context).map(|it| it.addresses().collect::<Vec<_>>());
    let files = [MODELS_FILE, MCP_FILE, SETTINGS_FILE].map(|name| read_text(&context.agent_dir.join(name)));
    let files = files.into_iter().filter_map(|text| text.ok()?);
    let texts: Vec<_> = providers.into_iter().flatten().chain(files).collect();
    let after_names = texts.iter().flat_map(|text| LOOPBACK_NAMES.iter().flat_map(|name| text.split(name).skip(1)));
    let ports = after_names.filter_map(|rest| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok());
    ports.chain([SIGN_IN_PORT]).collect()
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
