//! Decides on one request that the proxy can read, and passes it on.

use http::header::{AUTHORIZATION, CONTENT_LENGTH, SET_COOKIE};
use http::{HeaderMap, Method, Request, StatusCode};
use hyper::body::{Body as _, Incoming};
use hyper::ext::ReasonPhrase;
use reqwest::Body;
use url::Url;

use super::downloads::{self, Kind};
use super::git_http::GitRequest;
use super::{Endpoint, Proxy};

pub(super) type Response = http::Response<Body>;

/// These are about one connection.
const HOP_BY_HOP: [&str; 10] = [
    "host",
    "connection",
    "keep-alive",
    "proxy-connection",
    "proxy-authorization",
    "te",
    "transfer-encoding",
    "upgrade",
    "expect",
    "alt-svc",
];
/// All that a download is sent with. Others could carry a stranger's token, or turn a GET into a PUT.
const DOWNLOAD_HEADERS: [&str; 13] = [
    "accept",
    "accept-encoding",
    "cache-control",
    "content-encoding",
    "content-length",
    "content-type",
    "git-protocol",
    "if-modified-since",
    "if-none-match",
    "if-range",
    "pragma",
    "range",
    "user-agent",
];

/// The proxy's own answer.
pub(super) struct Refusal {
    pub status: StatusCode,
    pub text: String,
}

impl From<String> for Refusal {
    fn from(text: String) -> Self {
        Self { status: StatusCode::FORBIDDEN, text }
    }
}

impl Refusal {
    pub fn bad_request() -> Self {
        Self {
            status: StatusCode::BAD_REQUEST,
            text: "The sandbox's proxy takes CONNECT, or a request for a URL.".into(),
        }
    }

    pub fn into_response(self) -> Response {
        let mut response = Response::new(format!("{}\n", self.text).into());
        *response.status_mut() = self.status;
        // Git shows a body only if it is plain text, and many programs show only the status line.
        response.headers_mut().insert("content-type", http::HeaderValue::from_static("text/plain"));
        ReasonPhrase::try_from(self.text).into_iter().for_each(|reason| _ = response.extensions_mut().insert(reason));
        response
    }
}

/// A request on its way to the server.
pub(super) struct Outgoing {
    pub endpoint: Endpoint,
    pub request: reqwest::Request,
}

impl Outgoing {
    fn new(mut url: Url, request: Request<Incoming>) -> Option<Self> {
        let (endpoint, (parts, body)) = (Endpoint::of(&url)?, request.into_parts());
        let _ = (url.set_username(""), url.set_password(None));
        let mut request = reqwest::Request::new(parts.method, url);
        *request.headers_mut() = without_hop_by_hop(parts.headers);
        *request.body_mut() = (!body.is_end_stream()).then(|| Body::wrap(body));
        Some(Self { endpoint, request })
    }

    /// Takes out all that a download does not need, but for the headers in `kept`.
    pub fn strip(&mut self, kept: &[&str]) {
        let is_kept = |name: &str| DOWNLOAD_HEADERS.contains(&name) || kept.contains(&name);
        let headers = self.request.headers().iter().filter(|(name, _)| is_kept(name.as_str()));
        *self.request.headers_mut() = headers.map(|(name, value)| (name.clone(), value.clone())).collect();
        if self.request.method() != Method::POST {
            self.request.headers_mut().remove(CONTENT_LENGTH);
            *self.request.body_mut() = None;
        }
    }
}

fn without_hop_by_hop(mut headers: HeaderMap) -> HeaderMap {
    HOP_BY_HOP.iter().for_each(|name| _ = headers.remove(*name));
    headers
}

impl Proxy {
    pub(super) async fn forward(&self, url: Url, request: Request<Incoming>) -> Result<Response, Refusal> {
        let mut outgoing = Outgoing::new(url, request).ok_or_else(Refusal::bad_request)?;
        let (endpoint, method, url) = (&outgoing.endpoint, outgoing.request.method(), outgoing.request.url());
        let at_remote = |git: GitRequest| Some(GitRequest { address: self.policy.find_remote(&git.address)?, ..git });
        if let Some(git) = GitRequest::of(method, url).and_then(at_remote) {
            return self.forward_git(git, outgoing).await;
        }
        let registries = &self.policy.paths().registries;
        let kind = match self.downloads_from(endpoint) {
            true => downloads::classify(&registries.indexes, endpoint, method, url),
            false => Kind::Reaches(endpoint.clone()),
        };
        let (is_allowed, credential) = (self.policy.reaches(endpoint), registries.credential_for(url));
        match kind {
            Kind::Upload if is_allowed => return self.send(outgoing, false).await,
            Kind::Upload => {
                let remedy = crate::Permission::Host { host: endpoint.to_string() }.remedy();
                let text = format!(
                    "The sandbox allows only downloads from {endpoint}, and refused a {method} request. To allow it, {remedy}."
                );
                self.policy.report(text.clone());
                return Err(text.into());
            }
            Kind::Reaches(other) if other == *endpoint => {
                self.require_host(endpoint).await?;
                return self.send(outgoing, false).await;
            }
            Kind::Reaches(other) if !is_allowed => self.require_host(&other).await?,
            Kind::Reaches(_) | Kind::Download => {}
        }
        if !is_allowed || credential.is_some() {
            outgoing.strip(&[]);
        }
        outgoing.request.headers_mut().extend(credential.clone().map(|value| (AUTHORIZATION, value)));
        self.send(outgoing, credential.is_some()).await
    }

    /// With `is_signed_in`, the request has a credential of the user's.
    pub(super) async fn send(&self, outgoing: Outgoing, is_signed_in: bool) -> Result<Response, Refusal> {
        let sent = self.upstream.send(outgoing.request).await;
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
}
