//! A credential, bound to the one origin that it is for.

use std::sync::Arc;

use pinion_agent::async_trait;
use reqwest::Url;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};

use crate::AuthScheme;

/// Shorter keys are stand-ins such as `ollama`, and hiding them would garble messages.
const MIN_SECRET_BYTES: usize = 8;

/// An origin from the user's configuration, with the headers that the host adds for it.
#[derive(Default)]
pub struct Endpoint {
    /// The default endpoint has none, and reaches nothing.
    base_url: Option<Url>,
    headers: HeaderMap,
    secrets: Vec<String>,
    pub(super) tap: Option<Arc<dyn Tap>>,
}

/// Sees an endpoint's traffic, without its credential.
#[async_trait]
pub trait Tap: Send + Sync {
    /// May change the headers and the body.
    async fn request(&self, url: &str, headers: &mut Vec<(String, String)>, body: &mut Vec<u8>);

    /// Hears of a response before its body is read.
    async fn response(&self, status: u16, headers: &[(String, String)]);
}

impl Endpoint {
    /// An endpoint for the origin of `base_url`.
    pub fn new(base_url: &str) -> Result<Self, String> {
        let parsed = Url::parse(base_url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = parsed.ok_or_else(|| format!("its baseUrl {base_url:?} must start with http:// or https://"))?;
        Ok(Self { base_url: Some(url), ..Self::default() })
    }

    /// Lets `tap` see each request and response.
    pub fn tapped(self, tap: Option<Arc<dyn Tap>>) -> Self {
        Self { tap, ..self }
    }

    /// Adds `key` to each request.
    pub fn set_key(&mut self, scheme: &AuthScheme, key: &str) -> Result<(), String> {
        self.secrets.push(key.into());
        match scheme {
            AuthScheme::None => Ok(()),
            AuthScheme::Bearer => self.set_header(AUTHORIZATION.as_str(), &format!("Bearer {key}")),
            AuthScheme::Header(name) => self.set_header(name, key),
        }
    }

    /// Adds a header to each request, in place of the plugin's own. Its value may be a secret too.
    pub fn set_header(&mut self, name: &str, value: &str) -> Result<(), String> {
        let header = HeaderName::try_from(name).map_err(|_| format!("{name:?} is not a valid header name"))?;
        let mut hidden = HeaderValue::try_from(value)
            .map_err(|_| format!("the value for the header {name} holds a line break or a control character"))?;
        hidden.set_sensitive(true);
        self.headers.insert(header, hidden);
        self.secrets.push(value.into());
        Ok(())
    }

    pub(super) fn authorize(&self, request: &mut reqwest::Request) -> Result<(), String> {
        let origin = request.url().origin();
        if self.base_url.as_ref().is_none_or(|base| base.origin() != origin) {
            let message = format!(
                "The request was not sent to {}, because the provider's key is only for the origin of its baseUrl. \
                 If the service has moved, change baseUrl in models.json.",
                origin.ascii_serialization()
            );
            return Err(message);
        }
        request.headers_mut().extend(self.headers.clone());
        Ok(())
    }

    /// Takes this endpoint's secrets out of `text`.
    pub(crate) fn redact(&self, text: String) -> String {
        let secrets = self.secrets.iter().filter(|secret| secret.len() >= MIN_SECRET_BYTES);
        secrets.fold(text, |text, secret| text.replace(secret, "[redacted]"))
    }
}
