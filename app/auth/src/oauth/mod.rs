//! OAuth 2: a code with PKCE (RFC 7636), device codes (RFC 8628), and refreshing.

mod browser;
mod device;
mod discovery;
mod resource;
#[cfg(test)]
mod tests;
mod transport;

use std::collections::BTreeMap;

use oauth2::basic::{BasicClient, BasicTokenResponse};
use oauth2::{AuthType, ClientId, EndpointNotSet, EndpointSet, RefreshToken, TokenResponse, TokenUrl};
use pinion_agent::async_trait;
use pinion_runtime::HttpClient;
use pinion_types::{Object, now_ms};
pub use resource::{ResourceOAuth, ResourceSignIn};
use serde::{Deserialize, Serialize};
use transport::Transport;
use url::Url;

/// A request must not begin with a token that is about to end.
const MARGIN_MS: u64 = 120_000;
/// The largest whole number that every JSON reader keeps.
const NEVER: u64 = (1 << 53) - 1;

/// A client that knows only its token endpoint.
type Client = BasicClient<EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointSet>;

/// How to sign in at one provider: the `oauth` object of `models.json`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct OAuth {
    client_id: Option<String>,
    authorize_url: Option<String>,
    device_url: Option<String>,
    token_url: String,
    redirect_uri: Option<String>,
    scope: Option<String>,
    required_scope: Option<String>,
    /// These parameters go with every request.
    params: BTreeMap<String, String>,
    authorize_params: BTreeMap<String, String>,
    /// The code buys a lasting key, and there is no client to register.
    gives_key: bool,
    /// How the service differs for someone who has signed in.
    pub compat: Object,
    #[serde(skip)]
    client_secret: Option<ClientSecret>,
    #[serde(skip)]
    issuer: Option<Issuer>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum ClientSecret {
    InHeader(String),
    InForm(String),
}

/// Who the browser has to come back from (RFC 9207).
#[derive(Clone, Debug)]
struct Issuer {
    id: String,
    is_always_named: bool,
}

/// What a sign-in gives.
pub enum Grant {
    /// An API key.
    Key(String),
    /// Tokens that have to be refreshed.
    Tokens(Tokens),
}

/// A sign-in's tokens, with the field names of pi's `auth.json`.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tokens {
    /// The bearer token.
    pub access: String,
    refresh: String,
    /// When to refresh it, in milliseconds since 1970.
    expires: u64,
    client_id: String,
}

impl Tokens {
    /// Whether a request can be sent with them.
    pub fn is_fresh(&self) -> bool {
        now_ms() < self.expires
    }
}

/// The user's part in a sign-in.
#[async_trait]
pub trait SignInUi: Send + Sync {
    /// They are to open this page, and to enter the code there if there is one.
    fn visit(&self, url: &str, code: Option<&str>);

    /// The address that a browser on another machine ended at. `None` if they can paste none.
    async fn pasted(&self) -> Option<String>;
}

impl OAuth {
    /// Whether all is there that a sign-in needs. Some providers have the user register a client first.
    pub fn is_complete(&self) -> bool {
        self.gives_key || self.client_id.is_some()
    }

    /// Signs in through a browser, or with a device code if that is preferred or the only way.
    /// `installation` stands in for `{installation}` in the parameters.
    pub async fn sign_in(
        &self,
        http: &HttpClient,
        ui: &dyn SignInUi,
        prefers_device: bool,
        installation: &str,
    ) -> Result<Grant, String> {
        if !self.is_complete() {
            return Err("a client id is required. Register an OAuth app with the provider and set oauth.clientId in \
                 models.json"
                .into());
        }
        match (&self.authorize_url, &self.device_url) {
            (_, Some(url)) if prefers_device || self.authorize_url.is_none() => {
                device::sign_in(self, url, http, ui).await.map(Grant::Tokens).map_err(|refusal| refusal.reason)
            }
            (Some(url), _) => {
                let callback = browser::listen(self.redirect_uri.as_deref()).await?;
                browser::sign_in(self, url, callback, http, ui, installation).await
            }
            _ => Err("oauth.authorizeUrl or oauth.deviceUrl must be set in models.json".into()),
        }
    }

    /// The old refresh token may be spent afterwards, so save the result before anything else.
    pub async fn refresh(&self, http: &HttpClient, old: &Tokens) -> Result<Tokens, Refusal> {
        if old.refresh.is_empty() {
            return Err("it has expired".to_owned().into());
        }
        let (client, transport) = (self.client(&old.client_id)?, Transport { oauth: self, http });
        let token = RefreshToken::new(old.refresh.clone());
        let answer = client.exchange_refresh_token(&token).request_async(&transport).await?;
        Ok(tokens(&answer, &old.client_id, &old.refresh))
    }

    fn client(&self, id: &str) -> Result<Client, String> {
        let url = TokenUrl::from_url(protected(&self.token_url)?);
        let client = BasicClient::new(ClientId::new(id.into())).set_token_uri(url);
        let (client, secret) = match &self.client_secret {
            None => return Ok(client),
            Some(ClientSecret::InHeader(secret)) => (client, secret),
            Some(ClientSecret::InForm(secret)) => (client.set_auth_type(AuthType::RequestBody), secret),
        };
        Ok(client.set_client_secret(oauth2::ClientSecret::new(secret.clone())))
    }

    fn first_tokens(&self, answer: &BasicTokenResponse, client: &str) -> Result<Tokens, String> {
        let lacks = |needed: &&String| answer.scopes().is_some_and(|got| !got.iter().any(|it| **it == **needed));
        match self.required_scope.as_ref().filter(lacks) {
            Some(needed) => Err(format!("the account did not grant {needed}")),
            None => Ok(tokens(answer, client, "")),
        }
    }
}

/// Why no token was given.
#[derive(Debug, thiserror::Error)]
#[error("{reason}")]
pub struct Refusal {
    /// The server's `error`, if it named one.
    code: String,
    /// The end of a sentence.
    pub reason: String,
    /// Whether to try again later, and not to sign in again.
    pub is_transient: bool,
}

impl From<String> for Refusal {
    fn from(reason: String) -> Self {
        Self { code: String::new(), reason, is_transient: false }
    }
}

/// Codes and tokens travel only where nobody on the network can read them.
fn protected(url: &str) -> Result<Url, String> {
    let parsed = Url::parse(url).ok().filter(|url| url.scheme() == "https" || is_plain_loopback(url));
    parsed.ok_or_else(|| format!("{url:?} is not an https:// URL"))
}

fn is_plain_loopback(url: &Url) -> bool {
    url.scheme() == "http" && pinion_runtime::is_loopback(url)
}

fn tokens(answer: &BasicTokenResponse, client: &str, old_refresh: &str) -> Tokens {
    let lifetime = answer.expires_in().map(|lifetime| lifetime.as_secs().saturating_mul(1000));
    Tokens {
        access: answer.access_token().secret().clone(),
        refresh: answer.refresh_token().map_or(old_refresh, |token| token.secret()).into(),
        expires: lifetime.map_or(NEVER, |ms| now_ms().saturating_add(ms - MARGIN_MS.min(ms / 2)).min(NEVER)),
        client_id: client.into(),
    }
}
