//! The proxy's own connections. They follow the user's `HTTPS_PROXY`, and trust the user's authorities.

use std::error::Error;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{fs, io};

use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::Matcher;
use hyper_util::rt::TokioIo;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use rustls::{ClientConfig, RootCertStore};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, lookup_host};
use tower_service::Service;
use url::Url;

use super::authority::{certificates, crypto};
use super::{Endpoint, hosts};
use crate::Policy;

pub(super) type Failure = Box<dyn Error + Send + Sync>;

pub(super) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) struct Upstream {
    policy: Arc<Policy>,
    /// The user's proxies for `http` and for `https`, and the hosts that need none.
    proxies: [String; 3],
    system_authorities: Vec<u8>,
    users_authorities: Vec<u8>,
    tls: OnceLock<Result<ClientConfig, rustls::Error>>,
    client: OnceLock<Result<reqwest::Client, String>>,
}

impl Upstream {
    pub fn new(policy: Arc<Policy>) -> Self {
        let registries = &policy.paths().registries;
        let variable =
            |name: &str| policy.config.variable(name).or_else(|| policy.config.variable(&name.to_lowercase()));
        let proxy = |name| variable(name).or(variable("ALL_PROXY")).or(registries.proxy.as_deref()).unwrap_or_default();
        let direct = format!("localhost,127.0.0.0/8,::1,{}", variable("NO_PROXY").unwrap_or_default());
        let proxies = [proxy("HTTP_PROXY").into(), proxy("HTTPS_PROXY").into(), direct];
        let system = openssl_probe::probe().cert_file;
        let mut users = registries.authorities.clone();
        users.retain(|file| Some(file) != system.as_ref());
        let (system_authorities, users_authorities) = (certificates_in(system), certificates_in(users));
        Self { policy, proxies, system_authorities, users_authorities, tls: OnceLock::new(), client: OnceLock::new() }
    }

    /// The system's, and those that the user's settings add, as PEM.
    pub fn authorities(&self) -> (&[u8], &[u8]) {
        (&self.system_authorities, &self.users_authorities)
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

    /// It follows no redirect, so that each step of one is checked.
    pub async fn send(&self, request: reqwest::Request) -> Result<reqwest::Response, Failure> {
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

    /// A connection that carries whatever is written to it.
    pub async fn connect(&self, endpoint: &Endpoint) -> Result<Box<dyn Stream>, Failure> {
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
        tokio::time::timeout(CONNECT_TIMEOUT, connecting).await?
    }

    fn resolver(&self) -> Resolver {
        let parse = |proxy: &String| {
            Url::parse(proxy).ok().filter(Url::has_host).or_else(|| Url::parse(&format!("http://{proxy}")).ok())
        };
        let proxies = self.proxies[..2].iter().filter_map(parse).filter_map(|url| Endpoint::of(&url));
        let named = proxies.chain(self.policy.paths().named_endpoints());
        Resolver { policy: self.policy.clone(), named: named.map(|endpoint| endpoint.host).collect() }
    }
}

/// Only the certificates, since commands get a copy and the same file can hold a private key.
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
    policy: Arc<Policy>,
    named: Vec<String>,
}

impl Resolver {
    async fn addresses(&self, host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
        let is_named = self.named.iter().any(|named| named == host) || self.policy.network().names(host);
        let found = lookup_host((host.trim_matches(['[', ']']), port)).await?;
        let may_be_local = is_named || hosts::is_plainly_local(host);
        let allowed: Vec<_> = found.filter(|address| may_be_local || !hosts::is_local(address.ip())).collect();
        if allowed.is_empty() {
            return Err(io::Error::other("it leads to this machine, so `sandbox.network` has to list it by name"));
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
