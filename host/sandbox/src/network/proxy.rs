//! The one way out of the sandbox's network: an HTTP proxy in the host, on sockets that lie inside the sandbox.
//!
//! A host that the user has allowed is tunnelled untouched. For an index or a git remote the proxy ends TLS itself,
//! so that it can tell a download from an upload, and add a credential that no command holds.

use std::collections::HashMap;
use std::convert::Infallible;
use std::io;
use std::sync::{Arc, Mutex};

use futures::future::BoxFuture;
use http::{HeaderMap, HeaderValue, Method, Request, StatusCode, Uri};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::TcpStream;
use tokio::sync::Semaphore;
use tokio_rustls::TlsAcceptor;
use url::Url;

use super::authority::Authority;
use super::requests::{Refusal, Response};
use super::upstream::{Failure, Stream, Upstream};
use super::{Endpoint, downloads, git_ssh};
use crate::{Permission, Policy};

/// Each holds two of the host's descriptors.
const MAX_CONNECTIONS: usize = 256;
/// The first byte of a TLS handshake.
const TLS_HANDSHAKE: u8 = 0x16;
const COPY_BUFFER_BYTES: usize = 64 << 10;

/// What is done with a connection once `CONNECT` has been answered.
pub(super) type Takeover = Box<dyn FnOnce(Box<dyn Stream>) -> BoxFuture<'static, ()> + Send>;

pub(crate) struct Proxy {
    pub policy: Arc<Policy>,
    pub(super) authority: Authority,
    pub(super) upstream: Upstream,
    /// What the user's credential helper gave for each repository.
    pub(super) git_credentials: Mutex<HashMap<String, HeaderValue>>,
    pub(super) connections: Semaphore,
}

impl Proxy {
    pub fn new(policy: Arc<Policy>) -> io::Result<Self> {
        let (authority, upstream) = (Authority::new()?, Upstream::new(policy.clone()));
        Ok(Self {
            policy,
            authority,
            upstream,
            git_credentials: Mutex::default(),
            connections: Semaphore::new(MAX_CONNECTIONS),
        })
    }

    /// Serves a client of the proxy's own port.
    pub async fn serve(self: Arc<Self>, client: TcpStream) {
        let _slot = self.connections.acquire().await;
        let _ = client.set_nodelay(true);
        let tunnel = Mutex::new(None);
        let (proxy, opened) = (&self, &tunnel);
        let answer = |mut request: Request<Incoming>| async move {
            let answer = match (request.method() == Method::CONNECT, Url::parse(&request.uri().to_string())) {
                (true, _) => proxy.open_tunnel(request.uri(), request.headers()).await.map(|takeover| {
                    *opened.lock().unwrap() = Some((hyper::upgrade::on(&mut request), takeover));
                    Response::default()
                }),
                (false, Ok(url)) if ["http", "https"].contains(&url.scheme()) => proxy.forward(url, request).await,
                _ => Err(Refusal::bad_request()),
            };
            Ok::<_, Infallible>(answer.unwrap_or_else(Refusal::into_response))
        };
        let server = hyper::server::conn::http1::Builder::new();
        let _ = server.serve_connection(TokioIo::new(client), service_fn(answer)).with_upgrades().await;
        if let Some((upgrade, takeover)) = tunnel.into_inner().unwrap()
            && let Ok(client) = upgrade.await
        {
            takeover(Box::new(TokioIo::new(client))).await;
        }
    }

    /// Serves a client that has connected to a port of the user's loopback.
    pub async fn serve_port(self: Arc<Self>, client: TcpStream, port: u16) {
        let _slot = self.connections.acquire().await;
        let _ = client.set_nodelay(true);
        if let Ok(takeover) = self.route(Endpoint::localhost(port)).await {
            takeover(Box::new(client)).await;
        }
    }

    /// Whether a connection to this port of the user's loopback needs no question.
    fn forwards_port(&self, port: u16) -> bool {
        let endpoint = Endpoint::localhost(port);
        self.policy.reaches(&endpoint) || self.inspects(&endpoint)
    }

    /// Whether it may be made, which may take one.
    pub async fn allows_port(&self, port: u16) -> bool {
        self.forwards_port(port) || self.require_host(&Endpoint::localhost(port)).await.is_ok()
    }

    /// The ports of the user's loopback that their settings name.
    pub fn named_ports(&self) -> Vec<u16> {
        let ports = self.policy.paths().named_endpoints().filter(Endpoint::is_localhost).map(|endpoint| endpoint.port);
        ports.chain(self.policy.network().local_ports()).filter(|port| self.forwards_port(*port)).collect()
    }

    async fn open_tunnel(self: &Arc<Self>, uri: &Uri, headers: &HeaderMap) -> Result<Takeover, Refusal> {
        if let Some(arguments) = headers.get(git_ssh::HEADER) {
            return self.open_ssh(arguments).await;
        }
        let endpoint = uri.host().zip(uri.port_u16()).and_then(|(host, port)| Endpoint::new(host, port));
        self.route(endpoint.ok_or_else(Refusal::bad_request)?).await
    }

    async fn route(self: &Arc<Self>, endpoint: Endpoint) -> Result<Takeover, Refusal> {
        let proxy = self.clone();
        if self.inspects(&endpoint) {
            return Ok(Box::new(|client| Box::pin(async move { _ = proxy.inspect(client, endpoint).await })));
        }
        self.require_host(&endpoint).await?;
        let server = self.upstream.connect(&endpoint).await.map_err(|cause| self.unreachable(&endpoint, &*cause))?;
        Ok(Box::new(|client| Box::pin(async move { proxy.relay(client, server, &endpoint).await })))
    }

    /// Whether the proxy has to see the requests for this host.
    fn inspects(&self, endpoint: &Endpoint) -> bool {
        let registries = &self.policy.paths().registries;
        let is_source = self.downloads_from(endpoint) && downloads::is_source(&registries.indexes, endpoint);
        (is_source && (!self.policy.reaches(endpoint) || registries.has_credential_for(endpoint)))
            || self.policy.has_remote_at(endpoint)
    }

    pub(super) fn downloads_from(&self, endpoint: &Endpoint) -> bool {
        self.policy.allows_downloads() && self.policy.network().is_within_limit(endpoint)
    }

    pub(super) async fn require_host(&self, endpoint: &Endpoint) -> Result<(), Refusal> {
        if self.policy.reaches(endpoint) {
            return Ok(());
        }
        Ok(self.policy.request_for_command(Permission::Host { host: endpoint.to_string() }).await?)
    }

    pub(super) fn unreachable(&self, endpoint: &Endpoint, cause: &dyn std::error::Error) -> Refusal {
        // The outer layers say only that a request failed.
        let root = std::iter::successors(Some(cause), |error| error.source()).last().unwrap_or(cause).to_string();
        let remedy = if root.contains("certificate") {
            " To trust another authority, name its file in SSL_CERT_FILE."
        } else {
            ""
        };
        let text = format!("The sandbox's proxy cannot reach {endpoint}: {root}.{remedy}");
        self.policy.activity.note(&text);
        Refusal { status: StatusCode::BAD_GATEWAY, text }
    }

    /// Returns when both sides have closed, or the user has taken the host back.
    async fn relay(&self, mut client: Box<dyn Stream>, mut server: Box<dyn Stream>, endpoint: &Endpoint) {
        let revoked = async {
            self.policy.revoked.notified().await;
            while self.policy.reaches(endpoint) {
                self.policy.revoked.notified().await;
            }
        };
        let size = COPY_BUFFER_BYTES;
        tokio::select! {
            _ = tokio::io::copy_bidirectional_with_sizes(&mut client, &mut server, size, size) => {}
            () = revoked => {}
        }
    }

    /// Answers in the host's place. Each request goes to that host, whichever its headers name.
    async fn inspect(self: Arc<Self>, client: Box<dyn Stream>, endpoint: Endpoint) -> Result<(), Failure> {
        let mut client = BufReader::new(client);
        let (scheme, client): (_, Box<dyn Stream>) = match client.fill_buf().await?.first() {
            Some(&TLS_HANDSHAKE) => {
                ("https", Box::new(TlsAcceptor::from(self.authority.server(&endpoint.host)?).accept(client).await?))
            }
            _ => ("http", Box::new(client)),
        };
        let answer = move |request: Request<Incoming>| {
            // A client of a forwarded port may know it as `127.0.0.1`, and so may its certificate and its credential.
            let host = request
                .uri()
                .host()
                .or_else(|| request.headers().get("host")?.to_str().ok()?.rsplit_once(':').map(|(host, _)| host));
            let named = host.and_then(|host| Endpoint::new(host, endpoint.port)).filter(|named| named.is(&endpoint));
            let path = request.uri().path_and_query().map(|path| path.as_str()).filter(|path| path.starts_with('/'));
            let url = path
                .and_then(|path| Url::parse(&format!("{scheme}://{}{path}", named.as_ref().unwrap_or(&endpoint))).ok());
            let proxy = self.clone();
            async move {
                let answer = async { proxy.forward(url.ok_or_else(Refusal::bad_request)?, request).await };
                Ok::<_, Infallible>(answer.await.unwrap_or_else(Refusal::into_response))
            }
        };
        let server = hyper_util::server::conn::auto::Builder::new(TokioExecutor::new());
        server.serve_connection(TokioIo::new(client), service_fn(answer)).await
    }
}
