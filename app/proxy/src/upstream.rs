//! The proxy's own connections. They follow the user's `HTTPS_PROXY`, and trust the user's authorities.

use std::error::Error;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{fs, io};

use futures::future::BoxFuture;
use http::StatusCode;
use http::header::SET_COOKIE;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::Matcher;
use hyper_util::rt::TokioIo;
use pinion_sandbox::extension::{Endpoint, is_local_address, is_local_host};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use rustls::{ClientConfig, RootCertStore};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, lookup_host};
use tower_service::Service;
use url::Url;

use crate::access::Access;
use crate::authority::{certificates, crypto};
use crate::messages::{Failure, Outgoing, Refusal, Response, without_hop_by_hop};

pub(crate) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// What is done with a client's connection once `CONNECT` has been answered.
pub(crate) type TunnelHandler = Box<dyn FnOnce(Box<dyn Stream>) -> BoxFuture<'static, ()> + Send>;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) struct Upstream {
    pub access: Arc<Access>,
    /// The user's proxies for `http` and for `https`, and the hosts that need none.
    proxies: [String; 3],
    /// The system's authorities, and those that the user's settings add, as PEM.
    pub system_authorities: Vec<u8>,
    pub users_authorities: Vec<u8>,
    tls: OnceLock<Result<ClientConfig, rustls::Error>>,
    client: OnceLock<Result<reqwest::Client, String>>,
}

impl Upstream {
    pub fn new(access: Arc<Access>) -> Self {
        let (config, registries) = (&access.policy.config, access.registries());
        let variable = |name: &str| config.variable(name).or_else(|| config.variable(&name.to_lowercase()));
        let proxy = |name| variable(name).or(variable("ALL_PROXY")).or(registries.proxy.as_deref()).unwrap_or_default();
        let direct = format!("localhost,127.0.0.0/8,::1,{}", variable("NO_PROXY").unwrap_or_default());
        let proxies = [proxy("HTTP_PROXY").into(), proxy("HTTPS_PROXY").into(), direct];
        let system = openssl_probe::probe().cert_file;
        let mut users = registries.authorities.clone();
        users.retain(|file| Some(file) != system.as_ref());
        let (system_authorities, users_authorities) = (certificates_in(system), certificates_in(users));
        Self { access, proxies, system_authorities, users_authorities, tls: OnceLock::new(), client: OnceLock::new() }
    }

    fn tls(&self) -> Result<ClientConfig, rustls::Error> {
        let build = || {
            let is_usable = |root: &rustls::pki_types::CertificateDer| RootCertStore::empty().add(root.clone()).is_ok();
            let users = certificates(&self.users_authorities).filter(is_usable);
            let verifier = rustls_platform_verifier::Verifier::new_with_extra_roots(users, crypto())?;
            let builder = ClientConfig::builder_with_provider(crypto()).with_safe_default_protocol_versions()?;
            Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth())
        };
        self.tls.get_or_init(build).clone()
    }

    /// Passes a request on. With `is_signed_in`, the request has a credential of the user's.
    pub async fn send(&self, outgoing: Outgoing, is_signed_in: bool) -> Result<Response, Refusal> {
        let sent = self.execute(outgoing.request).await;
        let (parts, body) =
            Response::from(sent.map_err(|cause| self.unreachable(&outgoing.endpoint, &*cause))?).into_parts();
        let mut response = Response::new(body);
        (*response.status_mut(), *response.headers_mut()) = (parts.status, without_hop_by_hop(parts.headers));
        if is_signed_in {
            // A cookie would be as good as the credential.
            response.headers_mut().remove(SET_COOKIE);
        }
        Ok(response)
    }

    /// Sends a request, and follows no redirect, so that each step of one is checked.
    async fn execute(&self, request: reqwest::Request) -> Result<reqwest::Response, Failure> {
        let build = || -> Result<_, Failure> {
            let mut tls = self.tls()?;
            tls.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
            let [http, https, direct] = &self.proxies;
            let mut builder = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
            let http = (!http.is_empty()).then(|| reqwest::Proxy::http(http));
            for proxy in http.into_iter().chain((!https.is_empty()).then(|| reqwest::Proxy::https(https))) {
                builder = builder.proxy(proxy?.no_proxy(reqwest::NoProxy::from_string(direct)));
            }
            let builder = builder.tls_backend_preconfigured(tls).dns_resolver(self.resolver());
            Ok(builder.connect_timeout(CONNECT_TIMEOUT).http2_adaptive_window(true).build()?)
        };
        let client = self.client.get_or_init(|| build().map_err(|error| error.to_string())).clone()?;
        Ok(client.execute(request).await?)
    }

    /// Opens a connection that carries whatever is written to it.
    pub async fn connect(&self, endpoint: &Endpoint) -> Result<Box<dyn Stream>, Refusal> {
        let connecting = async {
            let target: http::Uri = format!("https://{endpoint}").parse()?;
            let matcher = Matcher::builder().https(&self.proxies[1]).no(&self.proxies[2]).build();
            let Some(proxy) = matcher.intercept(&target) else {
                let addresses = self.resolver().addresses(&endpoint.host, endpoint.port).await?;
                let stream = TcpStream::connect(&*addresses).await?;
                stream.set_nodelay(true)?;
                return Ok(Box::new(stream) as Box<dyn Stream>);
            };
            let connector = hyper_rustls::HttpsConnectorBuilder::new().with_tls_config(self.tls()?);
            let mut tunnel = Tunnel::new(proxy.uri().clone(), connector.https_or_http().enable_http1().build());
            if let Some(credential) = proxy.basic_auth() {
                tunnel = tunnel.with_auth(credential.clone());
            }
            Ok(Box::new(TokioIo::new(tunnel.call(target).await?)))
        };
        let connected: Result<_, Failure> = async { tokio::time::timeout(CONNECT_TIMEOUT, connecting).await? }.await;
        connected.map_err(|cause| self.unreachable(endpoint, &*cause))
    }

    fn unreachable(&self, endpoint: &Endpoint, cause: &dyn Error) -> Refusal {
        // The outer layers say only that a request failed.
        let root = std::iter::successors(Some(cause), |&error| error.source()).last().unwrap_or(cause).to_string();
        let advice = " To trust another CA, set SSL_CERT_FILE to its certificate.";
        let remedy = if root.contains("certificate") { advice } else { "" };
        let text = format!("The sandbox's proxy cannot reach {endpoint}: {root}.{remedy}");
        self.access.policy.note(&text);
        Refusal { status: StatusCode::BAD_GATEWAY, text }
    }

    fn resolver(&self) -> Resolver {
        let parse = |proxy: &String| {
            Url::parse(proxy).ok().filter(Url::has_host).or_else(|| Url::parse(&format!("http://{proxy}")).ok())
        };
        let proxies = self.proxies[..2].iter().filter_map(parse).filter_map(|url| Endpoint::of(&url));
        let named = proxies.chain(self.access.named_endpoints());
        Resolver { access: self.access.clone(), named: named.map(|endpoint| endpoint.host).collect() }
    }
}

/// Reads only the certificates, since commands get a copy and the same file can hold a private key.
fn certificates_in(files: impl IntoIterator<Item = PathBuf>) -> Vec<u8> {
    const BEGIN: &str = "-----BEGIN CERTIFICATE-----";
    const END: &str = "-----END CERTIFICATE-----";
    let text: String = files.into_iter().filter_map(|file| fs::read_to_string(file).ok()).collect();
    let bodies = text.split(BEGIN).skip(1).filter_map(|block| Some(block.split_once(END)?.0));
    bodies.flat_map(|body| [BEGIN, body, END, "\n"]).collect::<String>().into()
}

/// Anyone can point a name at this machine, so only a name in the user's own settings may lead here.
#[derive(Clone)]
struct Resolver {
    access: Arc<Access>,
    named: Vec<String>,
}

impl Resolver {
    async fn addresses(&self, host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
        let is_named = self.named.iter().any(|named| named == host) || self.access.policy.network().names(host);
        let found = lookup_host((host.trim_matches(['[', ']']), port)).await?;
        let may_be_local = is_named || is_local_host(host);
        let allowed: Vec<_> = found.filter(|address| may_be_local || !is_local_address(address.ip())).collect();
        if allowed.is_empty() {
            return Err(io::Error::other("it resolves to this machine, so `sandbox.network` must list it explicitly"));
        }
        Ok(allowed)
    }
}

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let resolver = self.clone();
        Box::pin(async move { Ok(Box::new(resolver.addresses(name.as_str(), 0).await?.into_iter()) as Addrs) })
    }
}
