//! Answers the proxy's clients, and decides whether a connection is tunnelled or inspected.

use std::convert::Infallible;
use std::io;
use std::sync::{Arc, Mutex};

use http::{HeaderMap, Method, Request, Uri};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use pinion_git_guard::Repositories;
use pinion_sandbox::Policy;
use pinion_sandbox::extension::{Endpoint, Environment, Proxy};
use pinion_toolchains::UserToolchains;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::TcpStream;
use tokio::sync::Semaphore;
use tokio_rustls::TlsAcceptor;
use url::Url;

use crate::access::Access;
use crate::authority::Authority;
use crate::environment::{self, TrustFiles};
use crate::messages::{Failure, Refusal, Response};
use crate::password::Password;
use crate::requests::forward;
use crate::upstream::{Stream, TunnelHandler, Upstream};
use crate::{git_ssh, ssh_relay};

/// Each connection holds two of the host's descriptors.
const MAX_CONNECTIONS: usize = 256;
/// The first byte of a TLS handshake.
const TLS_HANDSHAKE: u8 = 0x16;
const COPY_BUFFER_BYTES: usize = 64 << 10;

/// The proxy of one launcher.
pub struct HttpProxy {
    access: Arc<Access>,
    authority: Authority,
    trust: TrustFiles,
    upstream: Upstream,
    connections: Semaphore,
    password: Option<Password>,
}

impl HttpProxy {
    /// Makes a proxy with a new authority, and writes the files that make commands trust that.
    ///
    /// With `needs_password` it serves only clients that send a new password, which commands find in their variables.
    pub fn new(
        policy: Arc<Policy>,
        toolchains: Arc<UserToolchains>,
        repositories: Arc<Repositories>,
        needs_password: bool,
    ) -> io::Result<Self> {
        let access = Arc::new(Access { policy, toolchains, repositories, git_credentials: Mutex::default() });
        let (authority, upstream) = (Authority::new()?, Upstream::new(access.clone()));
        let trust = TrustFiles::write(&upstream, &authority)?;
        let password = needs_password.then(Password::random).transpose()?;
        Ok(Self { access, authority, trust, upstream, connections: Semaphore::new(MAX_CONNECTIONS), password })
    }

    async fn open_tunnel(self: &Arc<Self>, uri: &Uri, headers: &HeaderMap) -> Result<TunnelHandler, Refusal> {
        if let Some(arguments) = headers.get(ssh_relay::HEADER) {
            return git_ssh::open(&self.access, arguments).await;
        }
        let endpoint = uri.host().zip(uri.port_u16()).and_then(|(host, port)| Endpoint::new(host, port));
        self.route(endpoint.ok_or_else(Refusal::bad_request)?).await
    }

    async fn route(self: &Arc<Self>, endpoint: Endpoint) -> Result<TunnelHandler, Refusal> {
        let proxy = self.clone();
        if self.access.inspects(&endpoint) {
            return Ok(Box::new(|client| Box::pin(async move { _ = proxy.inspect(client, endpoint).await })));
        }
        self.access.require_host(&endpoint).await?;
        let server = self.upstream.connect(&endpoint).await?;
        Ok(Box::new(|client| Box::pin(async move { proxy.relay(client, server, &endpoint).await })))
    }

    /// Returns when both sides have closed, or the user has taken the host back.
    async fn relay(&self, mut client: Box<dyn Stream>, mut server: Box<dyn Stream>, endpoint: &Endpoint) {
        let size = COPY_BUFFER_BYTES;
        tokio::select! {
            _ = tokio::io::copy_bidirectional_with_sizes(&mut client, &mut server, size, size) => {}
            () = self.access.policy.until_revoked(endpoint) => {}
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
            let in_header = || Some(request.headers().get("host")?.to_str().ok()?.rsplit_once(':')?.0);
            let host = request.uri().host().or_else(in_header);
            let named = host.and_then(|host| Endpoint::new(host, endpoint.port)).filter(|named| named.is(&endpoint));
            let path = request.uri().path_and_query().map(|path| path.as_str()).filter(|path| path.starts_with('/'));
            let url = path
                .and_then(|path| Url::parse(&format!("{scheme}://{}{path}", named.as_ref().unwrap_or(&endpoint))).ok());
            let proxy = self.clone();
            async move {
                let answer = async { forward(&proxy.upstream, url.ok_or_else(Refusal::bad_request)?, request).await };
                Ok::<_, Infallible>(answer.await.unwrap_or_else(Refusal::into_response))
            }
        };
        let server = hyper_util::server::conn::auto::Builder::new(TokioExecutor::new());
        server.serve_connection(TokioIo::new(client), service_fn(answer)).await
    }
}

#[async_trait::async_trait]
impl Proxy for HttpProxy {
    fn configure(&self, port: u16, environment: &mut Environment) -> io::Result<()> {
        environment::configure(&self.trust, port, self.password.as_ref(), environment)
    }

    async fn ready(&self) {
        drop(self.connections.acquire().await);
    }

    async fn serve(self: Arc<Self>, client: TcpStream) {
        let _slot = self.connections.acquire().await;
        let _ = client.set_nodelay(true);
        let tunnel = Mutex::new(None);
        let (proxy, opened) = (&self, &tunnel);
        let answer = |mut request: Request<Incoming>| async move {
            if let Some(challenge) = proxy.password.as_ref().and_then(|password| password.challenge(request.headers()))
            {
                return Ok(challenge);
            }
            let answer = match (request.method() == Method::CONNECT, Url::parse(&request.uri().to_string())) {
                (true, _) => proxy.open_tunnel(request.uri(), request.headers()).await.map(|handler| {
                    *opened.lock().unwrap() = Some((hyper::upgrade::on(&mut request), handler));
                    Response::default()
                }),
                (false, Ok(url)) if ["http", "https"].contains(&url.scheme()) => {
                    forward(&proxy.upstream, url, request).await
                }
                _ => Err(Refusal::bad_request()),
            };
            Ok::<_, Infallible>(answer.unwrap_or_else(Refusal::into_response))
        };
        let server = hyper::server::conn::http1::Builder::new();
        let _ = server.serve_connection(TokioIo::new(client), service_fn(answer)).with_upgrades().await;
        if let Some((upgrade, handler)) = tunnel.into_inner().unwrap()
            && let Ok(client) = upgrade.await
        {
            handler(Box::new(TokioIo::new(client))).await;
        }
    }

    async fn serve_port(self: Arc<Self>, client: TcpStream, port: u16) {
        let _slot = self.connections.acquire().await;
        let _ = client.set_nodelay(true);
        if let Ok(handler) = self.route(Endpoint::localhost(port)).await {
            handler(Box::new(client)).await;
        }
    }

    async fn allows_port(&self, port: u16) -> bool {
        let endpoint = Endpoint::localhost(port);
        self.access.inspects(&endpoint) || self.access.require_host(&endpoint).await.is_ok()
    }

    fn named_ports(&self) -> Vec<u16> {
        let (access, policy) = (&self.access, &self.access.policy);
        let needs_no_question = |endpoint: Endpoint| policy.reaches(&endpoint) || access.inspects(&endpoint);
        let ports = access.named_endpoints().filter(Endpoint::is_localhost).map(|endpoint| endpoint.port);
        let ports = ports.chain(policy.network().local_ports().into_iter().flatten());
        ports.filter(|port| needs_no_question(Endpoint::localhost(*port))).collect()
    }
}
