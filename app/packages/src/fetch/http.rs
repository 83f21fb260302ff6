//! Downloads with a bound on size, over connections that nobody on the network can alter.

use std::time::Duration;

use pinion_runtime::is_loopback;
use reqwest::header::{AUTHORIZATION, LOCATION};
use reqwest::{Method, RequestBuilder, Response, StatusCode, redirect};
use url::Url;

use super::{Progress, Report};
use crate::error::fail;
use crate::source::is_protected;
use crate::{Error, Result};

const MAX_REDIRECTS: usize = 10;
const IDLE_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) struct Client {
    inner: reqwest::Client,
    /// What messages call the download. They never quote a URL of the exchange, which may hold a token.
    label: String,
}

/// Whether a redirect may be followed. One from https has to stay on https.
pub(super) fn may_lead_to(from: &Url, to: &Url) -> bool {
    to.scheme() == "https" || (from.scheme() == "http" && to.scheme() == "http" && is_protected(to))
}

impl Client {
    pub fn new(start: &Url, label: &str) -> Result<Self> {
        // This fails only if a provider has been chosen already, which then serves.
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but is far smaller than aws-lc")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let builder = reqwest::Client::builder().user_agent(concat!("pinion/", env!("CARGO_PKG_VERSION")));
        let builder =
            builder.redirect(redirect::Policy::none()).connect_timeout(IDLE_TIMEOUT).read_timeout(IDLE_TIMEOUT);
        // A proxy cannot reach this machine's loopback.
        let builder = if is_loopback(start) { builder.no_proxy() } else { builder };
        Ok(Self { inner: builder.build().map_err(|cause| failed(label, cause))?, label: label.into() })
    }

    pub fn get(&self, url: Url) -> RequestBuilder {
        self.inner.get(url)
    }

    pub fn post(&self, url: Url) -> RequestBuilder {
        self.inner.post(url)
    }

    /// Follows the redirects of a GET. Credentials stay behind for good at the first step to another origin.
    ///
    /// reqwest drops them for that one step only, and sends them again if that origin redirects to itself.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let label = &self.label;
        let mut request = request.build().map_err(|cause| failed(label, cause))?;
        for _ in 0..=MAX_REDIRECTS {
            let again = request.try_clone().filter(|request| request.method() == Method::GET);
            let response = self.inner.execute(request).await.map_err(|cause| failed(label, cause))?;
            let Some((again, next)) = again.zip(redirection(&response)) else { return Ok(response) };
            request = again;
            if !may_lead_to(request.url(), &next) {
                fail!("Cannot download {label}: it redirects to a non-HTTPS URL. Contact its maintainer.");
            }
            if next.origin() != request.url().origin() {
                request.headers_mut().remove(AUTHORIZATION);
            }
            *request.url_mut() = next;
        }
        fail!("Cannot download {label}: too many redirects. Check the URL.")
    }

    /// Reads the body. Any status but success is an error.
    pub async fn body(&self, mut response: Response, max_bytes: u64, report: Report<'_>) -> Result<Vec<u8>> {
        let (label, status, total) = (&self.label, response.status(), response.content_length());
        if !status.is_success() {
            let remedy = match status {
                StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                    "Install it from a URL with credentials, which are never saved"
                }
                _ if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => "Try again later",
                _ => "Check the URL",
            };
            fail!("Cannot download {label}: the server returned {status}. {remedy}.");
        }
        let mut bytes = Vec::new();
        while total.unwrap_or_default().max(bytes.len() as u64) <= max_bytes {
            report(Progress::Bytes(bytes.len() as u64, total));
            match response.chunk().await.map_err(|cause| failed(label, cause))? {
                Some(chunk) => bytes.extend_from_slice(&chunk),
                None => return Ok(bytes),
            }
        }
        fail!("Cannot download {label}: it is over the limit of {} MiB.", max_bytes >> 20)
    }
}

fn redirection(response: &Response) -> Option<Url> {
    let location = response.headers().get(LOCATION).filter(|_| response.status().is_redirection())?;
    response.url().join(str::from_utf8(location.as_bytes()).ok()?).ok()
}

fn failed(label: &str, cause: reqwest::Error) -> Error {
    let cause = cause.without_url();
    // The outer layers say only that a request failed.
    let root = std::iter::successors(Some(&cause as &dyn std::error::Error), |error| error.source()).last();
    Error::new(format!("Cannot download {label}: {}. Check the URL and your connection.", root.unwrap_or(&cause)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_redirect_lowers_protection() {
        let cases = [
            ("https://a.test", "https://b.test", true),
            ("http://localhost", "https://b.test", true),
            ("http://localhost", "http://127.0.0.1:8", true),
            ("http://localhost", "http://b.test", false),
            ("http://localhost", "file:///a", false),
            ("https://a.test", "http://a.test", false),
            ("https://a.test", "http://localhost", false),
        ];
        for (from, to, is_followed) in cases {
            assert_eq!(super::may_lead_to(&from.parse().unwrap(), &to.parse().unwrap()), is_followed, "{from} {to}");
        }
    }
}
