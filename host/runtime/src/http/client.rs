//! Connections, kept between requests, with a limit on silence and none on total time.

use std::net::IpAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use pinion_sandbox::extension::{is_local_address, is_local_host};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Client, Url, redirect};

use super::body::{self, Incoming};
use crate::bindings::error;
use crate::bindings::wit::types::{Error, ErrorKind};

/// What to do about a failure whose cause holds these words.
const REMEDIES: [(&str, &str); 2] = [
    ("peer certificate", " To trust another CA, set SSL_CERT_FILE to its certificate."),
    ("proxy authorization", " Check the password in HTTPS_PROXY."),
];

type LazyClient = OnceLock<Result<Client, String>>;

#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Loopback,
    Any,
    /// Anyone can point a name at this machine, so such an address is not taken.
    Elsewhere,
}

struct NoLocalAddresses;

impl Resolve for NoLocalAddresses {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str().to_owned(), 0)).await?;
            let allowed: Vec<_> =
                found.filter(|it| is_local_host(name.as_str()) || !is_local_address(it.ip())).collect();
            allowed.first().ok_or("it resolves to this machine, so `sandbox.network` must list it explicitly")?;
            Ok(Box::new(allowed.into_iter()) as Addrs)
        })
    }
}

/// Sends a session's requests. Making one costs nothing.
pub struct HttpClient {
    idle_timeout: Option<Duration>,
    /// The clients, indexed by whether they use TLS and by their [`Reach`].
    clients: Arc<[[LazyClient; 3]; 2]>,
}

impl HttpClient {
    /// A request fails once its server has been silent for `idle_timeout`.
    pub fn new(idle_timeout: Option<Duration>) -> Self {
        Self { idle_timeout, clients: Default::default() }
    }

    /// Makes another client with the same connections and certificates.
    pub fn sharing(&self, idle_timeout: Option<Duration>) -> Self {
        Self { idle_timeout, clients: self.clients.clone() }
    }

    pub(crate) async fn send(&self, request: reqwest::Request, may_be_local: bool) -> Result<Incoming, Error> {
        let client =
            self.client(request.url(), may_be_local).map_err(|cause| error(ErrorKind::Invalid, cause + "."))?.clone();
        let (origin, allowed) =
            (request.url().origin().ascii_serialization(), self.idle_timeout.unwrap_or(Duration::MAX));
        body::execute(client, request, IdleTimeout { origin, allowed }).await
    }

    /// Sends a small request of the host's own, and follows no redirect. An error is the end of a sentence.
    pub async fn fetch(
        &self,
        request: http::Request<Vec<u8>>,
        max_bytes: usize,
        timeout: Duration,
    ) -> Result<http::Response<Vec<u8>>, String> {
        let request = reqwest::Request::try_from(request).map_err(|cause| root(&cause))?;
        let origin = request.url().origin().ascii_serialization();
        let failed = |cause| format!("the request to {origin} failed: {}", root(&cause));
        let whole = async {
            let mut response = self.client(request.url(), true)?.execute(request).await.map_err(failed)?;
            let mut whole = http::Response::new(Vec::new());
            (*whole.status_mut(), *whole.headers_mut()) = (response.status(), response.headers().clone());
            while let Some(chunk) = response.chunk().await.map_err(failed)? {
                whole.body_mut().extend(chunk);
                if whole.body().len() > max_bytes {
                    return Err(format!("{origin} sent more than {} MiB", max_bytes >> 20));
                }
            }
            Ok(whole)
        };
        tokio::time::timeout(timeout, whole).await.map_err(|_| format!("{origin} timed out after {timeout:?}"))?
    }

    fn client(&self, url: &Url, may_be_local: bool) -> Result<&Client, String> {
        let far = if may_be_local { Reach::Any } else { Reach::Elsewhere };
        let (tls, reach) = (url.scheme() == "https", if is_loopback(url) { Reach::Loopback } else { far });
        let client = self.clients[usize::from(tls)][reach as usize].get_or_init(|| build(tls, reach));
        client.as_ref().map_err(Clone::clone)
    }
}

/// How long one server may say nothing.
pub struct IdleTimeout {
    origin: String,
    allowed: Duration,
}

impl IdleTimeout {
    pub async fn limit<T>(&self, subject: &str, step: impl Future<Output = reqwest::Result<T>>) -> Result<T, Error> {
        let Self { origin, allowed } = self;
        let done = tokio::time::timeout(*allowed, step).await.map_err(|_| {
            let remedy = "For a slow model, raise httpIdleTimeoutMs in settings.json.";
            error(ErrorKind::TimedOut, format!("{origin} sent nothing for {allowed:?}. {remedy}"))
        })?;
        done.map_err(|cause| self.failed(subject, cause))
    }

    pub fn failed(&self, subject: &str, cause: reqwest::Error) -> Error {
        let cause = root(&cause);
        let remedy = REMEDIES.iter().find(|(sign, _)| cause.contains(sign));
        let (kind, remedy) = remedy.map_or((ErrorKind::Other, ""), |&(_, remedy)| (ErrorKind::Invalid, remedy));
        error(kind, format!("{subject} {} failed: {cause}.{remedy}", self.origin))
    }
}

fn build(tls: bool, reach: Reach) -> Result<Client, String> {
    // This fails only if the embedding program has chosen a provider, which then serves.
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but is far smaller to build than aws-lc")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = Client::builder().user_agent(concat!("pinion/", env!("CARGO_PKG_VERSION")));
    builder = builder.redirect(redirect::Policy::none());
    if reach == Reach::Elsewhere {
        builder = builder.dns_resolver(NoLocalAddresses);
    }
    if reach == Reach::Loopback {
        // A proxy cannot reach this machine's loopback.
        builder = builder.no_proxy();
    }
    if reach == Reach::Loopback && !tls {
        // Loading the system's certificates takes longer than the rest of start-up.
        builder = builder.tls_certs_only([]);
    }
    let failed = |cause| format!("Cannot set up HTTP: {}. Check SSL_CERT_FILE and SSL_CERT_DIR", root(&cause));
    builder.build().map_err(failed)
}

/// Whether the URL's host is this machine.
pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    host == "localhost" || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

/// The outer layers say only that a request failed.
fn root(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root)
}
