//! The one way out of a closed network: an HTTP proxy in the host, on a socket that lies inside the sandbox.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream, lookup_host};
use tokio::task::JoinSet;

use crate::Policy;

const MAX_HEAD_BYTES: usize = 64 << 10;
/// Each holds two of the host's descriptors.
const MAX_CONNECTIONS: usize = 256;
const PATIENCE: Duration = Duration::from_secs(30);

/// Dropping the future ends every connection.
pub(crate) async fn serve(listener: TcpListener, policy: Arc<Policy>) {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            Some(_) = connections.join_next() => {}
            accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => match accepted {
                Ok((client, _)) => _ = connections.spawn(relay(client, policy.clone())),
                Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            },
        }
    }
}

struct Request {
    host: String,
    port: u16,
    is_tunnel: bool,
    /// What the server is sent first.
    opening: Vec<u8>,
}

async fn relay(mut client: TcpStream, policy: Arc<Policy>) -> io::Result<()> {
    let Some(request) = tokio::time::timeout(PATIENCE, read_request(&mut client)).await?? else {
        return refuse(client, 400, "The sandbox's proxy takes CONNECT, or a request for an http:// URL").await;
    };
    let Request { host, port, is_tunnel, opening } = request;
    let network = policy.network();
    if !network.allows(&host, port) {
        return refuse(client, 403, &format!("The sandbox does not allow {host}:{port}")).await;
    }
    let connecting = async {
        // Anyone can point a name below a wildcard at this machine.
        let is_named = network.names(&host, port);
        let found = lookup_host((host.trim_matches(['[', ']']), port)).await?;
        TcpStream::connect(&*found.filter(|address| is_named || !is_local(address)).collect::<Vec<_>>()).await
    };
    let mut server = match tokio::time::timeout(PATIENCE, connecting).await.unwrap_or_else(|late| Err(late.into())) {
        Ok(server) => server,
        Err(cause) => {
            return refuse(client, 502, &format!("The sandbox's proxy cannot reach {host}:{port}: {cause}")).await;
        }
    };
    if is_tunnel {
        client.write_all(b"HTTP/1.1 200 Connected\r\n\r\n").await?;
    }
    client.set_nodelay(true).and(server.set_nodelay(true))?;
    server.write_all(&opening).await?;
    // Whatever else the client sends goes to this one host.
    tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop)
}

fn is_local(address: &SocketAddr) -> bool {
    match address.ip().to_canonical() {
        IpAddr::V4(ip) => ip.is_loopback() || ip.is_unspecified() || ip.is_link_local(),
        IpAddr::V6(ip) => ip.is_loopback() || ip.is_unspecified() || ip.is_unicast_link_local(),
    }
}

async fn refuse(mut client: TcpStream, status: u16, reason: &str) -> io::Result<()> {
    let length = reason.len() + 2;
    client
        .write_all(
            format!("HTTP/1.1 {status} {reason}\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{reason}.\n")
                .as_bytes(),
        )
        .await
}

/// `None` for what is no proxy request.
async fn read_request(client: &mut TcpStream) -> io::Result<Option<Request>> {
    let mut received = Vec::new();
    while received.len() < MAX_HEAD_BYTES && client.read_buf(&mut received).await? > 0 {
        let mut headers = [httparse::EMPTY_HEADER; 128];
        let mut head = httparse::Request::new(&mut headers);
        match head.parse(&received) {
            Ok(httparse::Status::Partial) => {}
            Ok(httparse::Status::Complete(end)) => return Ok(interpret(&head, &received[end..])),
            Err(_) => break,
        }
    }
    Ok(None)
}

fn interpret(head: &httparse::Request, rest: &[u8]) -> Option<Request> {
    let (method, target) = (head.method?, head.path?);
    let is_tunnel = method == "CONNECT";
    let url = if is_tunnel { target } else { target.strip_prefix("http://")? };
    let (authority, path) = url.split_at(url.find(['/', '?']).unwrap_or(url.len()));
    let (host, port) = authority.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).unwrap_or((authority, "80"));
    // The check and the lookup must not read one name in two ways.
    host.parse::<super::HostPattern>()
        .ok()
        .filter(|_| !host.contains('*') && (!host.contains(':') || host.ends_with(']')))?;

    let mut opening = Vec::new();
    if !is_tunnel {
        let slash = if path.starts_with('/') { "" } else { "/" };
        opening
            .extend(format!("{method} {slash}{path} HTTP/1.1\r\nhost: {authority}\r\nconnection: close\r\n").bytes());
        let own = ["host", "connection", "keep-alive", "proxy-connection", "proxy-authorization"];
        for header in
            head.headers.iter().filter(|header| !own.iter().any(|name| header.name.eq_ignore_ascii_case(name)))
        {
            opening.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
        }
        opening.extend(b"\r\n");
    }
    opening.extend(rest);
    Some(Request { host: host.into(), port: port.parse().ok()?, is_tunnel, opening })
}
