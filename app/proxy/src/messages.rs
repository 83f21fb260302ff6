//! The requests that the proxy passes on, and the answers that it gives by itself.

use http::header::CONTENT_LENGTH;
use http::{HeaderMap, Method, Request, StatusCode};
use hyper::body::{Body as _, Incoming};
use hyper::ext::ReasonPhrase;
use pinion_sandbox::extension::Endpoint;
use reqwest::Body;
use url::Url;

pub(crate) type Failure = Box<dyn std::error::Error + Send + Sync>;
pub(crate) type Response = http::Response<Body>;

/// These headers are about one connection.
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
pub(crate) struct Refusal {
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
        let text = "The sandbox's proxy only accepts CONNECT and absolute-URL requests.".into();
        Self { status: StatusCode::BAD_REQUEST, text }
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
pub(crate) struct Outgoing {
    pub endpoint: Endpoint,
    pub request: reqwest::Request,
}

impl Outgoing {
    pub fn new(mut url: Url, request: Request<Incoming>) -> Option<Self> {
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

pub(crate) fn without_hop_by_hop(mut headers: HeaderMap) -> HeaderMap {
    HOP_BY_HOP.iter().for_each(|name| _ = headers.remove(*name));
    headers
}
