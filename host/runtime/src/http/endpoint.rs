//! A credential, bound to the one origin that it is for.

use std::sync::Arc;

use bytes::Bytes;
use pinion_agent::async_trait;
use reqwest::Url;
use reqwest::header::{AUTHORIZATION, HOST, HeaderMap, HeaderName, HeaderValue};

use super::scrub::{MARK, Scrubber};
use crate::AuthScheme;

/// Shorter keys are stand-ins such as `ollama`, and hiding them would garble messages.
const MIN_SECRET_BYTES: usize = 8;
/// A model could say a shorter one by chance, such as `sk-no-key-required`.
const MIN_STREAMED_KEY_BYTES: usize = 20;

/// An origin from the user's configuration, with the headers that the host adds for it.
#[derive(Default)]
pub struct Endpoint {
    /// The default endpoint has none, and reaches nothing.
    base_url: Option<Url>,
    headers: HeaderMap,
    keys: Vec<String>,
    /// The headers' values, which may be secrets too.
    values: Vec<String>,
    signer: Option<Arc<dyn Signer>>,
    pub(crate) tap: Option<Arc<dyn Tap>>,
}

/// Proves who sends a request, by a signature over all of it.
#[async_trait]
pub trait Signer: Send + Sync {
    /// Adds the headers for that. An error is a sentence.
    async fn sign(&self, head: &mut http::request::Parts, body: &[u8]) -> Result<(), String>;
}

/// Sees an endpoint's traffic, without its credential.
#[async_trait]
pub trait Tap: Send + Sync {
    /// May change the headers and the body.
    async fn request(&self, url: &str, headers: &mut Vec<(String, String)>, body: &mut Vec<u8>);

    /// Hears of a response before its body is read.
    async fn response(&self, status: u16, headers: &[(String, String)]);

    /// Sees the next bytes of a successful response, as the plugin reads them.
    fn body(&self, _chunk: &[u8]) {}
}

impl Endpoint {
    /// An endpoint for the origin of `base_url`.
    pub fn new(base_url: &str) -> Result<Self, String> {
        let parsed = Url::parse(base_url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = parsed.ok_or_else(|| format!("its baseUrl {base_url:?} must start with http:// or https://"))?;
        Ok(Self { base_url: Some(url), ..Self::default() })
    }

    /// Where a named endpoint's requests go.
    pub(crate) fn url(&self) -> &str {
        self.base_url.as_ref().map_or("", Url::as_str)
    }

    /// Whether the endpoint sends this key.
    pub fn has_key(&self, key: &str) -> bool {
        self.keys.iter().any(|own| own == key)
    }

    /// Lets `tap` see each request and response.
    pub fn tapped(self, tap: Option<Arc<dyn Tap>>) -> Self {
        Self { tap, ..self }
    }

    /// Has each request signed, once all else is added to it.
    pub fn set_signer(&mut self, signer: Arc<dyn Signer>, secrets: Vec<String>) {
        self.signer = Some(signer);
        self.keys.extend(secrets);
    }

    /// Adds `key` to each request.
    pub fn set_key(&mut self, scheme: &AuthScheme, key: &str) -> Result<(), String> {
        self.keys.push(key.into());
        match scheme {
            AuthScheme::None => Ok(()),
            AuthScheme::Bearer => self.set_header(AUTHORIZATION.as_str(), &format!("Bearer {key}")),
            AuthScheme::Header(name) => self.set_header(name, key),
        }
    }

    /// Adds a header to each request, in place of the plugin's own. Its value may be a secret too.
    /// A list of betas is joined with the plugin's, unless it is empty.
    pub fn set_header(&mut self, name: &str, value: &str) -> Result<(), String> {
        let header = HeaderName::try_from(name).map_err(|_| format!("{name:?} is not a valid header name"))?;
        let mut hidden = HeaderValue::try_from(value)
            .map_err(|_| format!("the value for the header {name} contains a newline or a control character"))?;
        hidden.set_sensitive(true);
        self.headers.insert(header, hidden);
        self.values.push(value.into());
        Ok(())
    }

    /// A request of the host's own to `path`, which begins at the base URL. It posts `json` if there is any.
    pub fn request(&self, path: &str, json: Option<Vec<u8>>) -> Result<http::Request<Vec<u8>>, String> {
        let base = self.base_url.as_ref().ok_or("it has no baseUrl")?;
        let url = format!("{}/{path}", base.as_str().trim_end_matches('/')).parse::<Url>();
        let head = http::Request::get(url.map_err(|cause| cause.to_string())?.as_str());
        let head = if json.is_some() { head.method("POST").header("content-type", "application/json") } else { head };
        let mut request = head.body(json.unwrap_or_default()).map_err(|cause| cause.to_string())?;
        request.headers_mut().extend(self.headers.clone());
        Ok(request)
    }

    pub(crate) async fn authorize(&self, request: &mut reqwest::Request) -> Result<(), String> {
        let origin = request.url().origin();
        if self.base_url.as_ref().is_none_or(|base| base.origin() != origin) {
            return Err(format!(
                "The request was not sent to {}, because the key is only for the configured origin. If the service has \
                 moved, change its baseUrl in models.json, or a server's url.",
                origin.ascii_serialization()
            ));
        }
        for (name, value) in &self.headers {
            let value = with_betas(name, value, request.headers()).unwrap_or_else(|| value.clone());
            request.headers_mut().insert(name, value);
        }
        let Some(signer) = &self.signer else { return Ok(()) };
        let head = http::Request::builder().method(request.method()).uri(request.url().as_str()).body(());
        let (mut head, ()) = head.map_err(|cause| format!("The request cannot be signed: {cause}."))?.into_parts();
        head.headers = std::mem::take(request.headers_mut());
        signer.sign(&mut head, request.body().and_then(reqwest::Body::as_bytes).unwrap_or_default()).await?;
        // HTTP/2 sends it in another form.
        head.headers.remove(HOST);
        *request.headers_mut() = head.headers;
        Ok(())
    }

    /// Makes the scrubber for the response to `body`.
    pub(crate) fn scrubber(&self, body: Bytes) -> Scrubber {
        Scrubber::new(self.keys.iter().filter(|key| key.len() >= MIN_STREAMED_KEY_BYTES).cloned().collect(), body)
    }

    /// Takes this endpoint's secrets out of `text`.
    pub(crate) fn redact(&self, text: String) -> String {
        let secrets = self.keys.iter().chain(&self.values).filter(|secret| secret.len() >= MIN_SECRET_BYTES);
        secrets.fold(text, |text, secret| text.replace(secret, MARK))
    }
}

/// A plugin names the betas that its body depends on, so the user's must not replace them.
fn with_betas(name: &HeaderName, users: &HeaderValue, plugins: &HeaderMap) -> Option<HeaderValue> {
    if !name.as_str().ends_with("-beta") || users.is_empty() || !plugins.contains_key(name) {
        return None;
    }
    let mut betas = Vec::new();
    for list in plugins.get_all(name).iter().chain([users]) {
        for beta in list.to_str().ok()?.split(',').map(str::trim) {
            if !beta.is_empty() && !betas.contains(&beta) {
                betas.push(beta);
            }
        }
    }
    betas.join(",").try_into().ok()
}
