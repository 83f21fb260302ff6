//! OAuth 2: a code with PKCE (RFC 7636), device codes (RFC 8628), and refreshing.

mod browser;
mod device;
mod discovery;
mod resource;

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use pinion_agent::async_trait;
use pinion_runtime::HttpClient;
use pinion_types::{Object, now_ms};
pub use resource::{ResourceOAuth, ResourceSignIn};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::{Url, form_urlencoded};

use crate::{MAX_ANSWER_BYTES, PATIENCE};

/// A request must not begin with a token that is about to end.
const MARGIN_MS: u64 = 120_000;
/// The largest whole number that every JSON reader keeps.
const NEVER: u64 = (1 << 53) - 1;
const FORM_TYPE: &str = "application/x-www-form-urlencoded";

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
    /// For every request.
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

/// With the field names of pi's `auth.json`.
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
            return Err(
                "it needs a client id. Register an OAuth app there, and set oauth.clientId in models.json".into()
            );
        }
        match (&self.authorize_url, &self.device_url) {
            (_, Some(url)) if prefers_device || self.authorize_url.is_none() => {
                device::sign_in(self, url, http, ui).await.map(Grant::Tokens)
            }
            (Some(url), _) => {
                let callback = browser::listen(self.redirect_uri.as_deref()).await?;
                browser::sign_in(self, url, callback, http, ui, installation).await
            }
            _ => Err("its oauth in models.json has neither an authorizeUrl nor a deviceUrl".into()),
        }
    }

    /// The old refresh token may be spent afterwards, so save the result before anything else.
    pub async fn refresh(&self, http: &HttpClient, old: &Tokens) -> Result<Tokens, Refusal> {
        if old.refresh.is_empty() {
            return Err(Refusal { code: String::new(), reason: "it has run out".into(), is_passing: false });
        }
        let form = [("grant_type", "refresh_token"), ("refresh_token", &old.refresh)];
        let answer = self.post(http, &self.token_url, &old.client_id, &form).await?;
        Ok(tokens(&answer, &old.client_id, &old.refresh)?)
    }

    async fn post(&self, http: &HttpClient, url: &str, client: &str, form: &[(&str, &str)]) -> Result<Value, Refusal> {
        let params = self.params.iter().map(|(name, value)| (&**name, &**value));
        let (mut form, mut headers) = (form.to_vec(), vec![("content-type", FORM_TYPE.into())]);
        let secrets = form.iter().filter(|(name, _)| !["grant_type", "scope", "redirect_uri"].contains(name));
        let mut secrets: Vec<_> = secrets.map(|(_, value)| *value).collect();
        match &self.client_secret {
            None => form.push(("client_id", client)),
            Some(ClientSecret::InForm(secret)) => form.extend([("client_id", client), ("client_secret", secret)]),
            Some(ClientSecret::InHeader(secret)) => {
                let parts =
                    [client, secret].map(|part| String::from_iter(form_urlencoded::byte_serialize(part.as_bytes())));
                headers.push(("authorization", format!("Basic {}", BASE64_STANDARD.encode(parts.join(":")))));
            }
        }
        secrets.extend(self.client_secret.iter().map(|(ClientSecret::InForm(it) | ClientSecret::InHeader(it))| &**it));
        let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(form).extend_pairs(params).finish();
        exchange(http, url, &headers, body, &secrets).await
    }

    fn first_tokens(&self, answer: &Value, client: &str) -> Result<Tokens, String> {
        let lacks =
            |needed: &&String| answer["scope"].as_str().is_some_and(|got| !got.split(' ').any(|it| it == *needed));
        match self.required_scope.as_ref().filter(lacks) {
            Some(needed) => Err(format!("the account did not grant {needed}")),
            None => tokens(answer, client, ""),
        }
    }
}

/// Why no token was given.
#[derive(Debug)]
pub struct Refusal {
    code: String,
    /// The end of a sentence.
    pub reason: String,
    /// Whether to try again later, and not to sign in again.
    pub is_passing: bool,
}

impl From<String> for Refusal {
    fn from(reason: String) -> Self {
        Self { code: String::new(), reason, is_passing: false }
    }
}

/// Codes and tokens travel only where nobody on the network can read them.
fn protected(url: &str) -> Result<Url, String> {
    let parsed = Url::parse(url).ok().filter(|url| url.scheme() == "https" || is_plain_loopback(url));
    parsed.ok_or_else(|| format!("{url:?} is no address that starts with https://"))
}

fn is_plain_loopback(url: &Url) -> bool {
    url.scheme() == "http" && pinion_runtime::is_loopback(url)
}

async fn post_json(http: &HttpClient, url: &str, body: &Value, secrets: &[&str]) -> Result<Value, String> {
    let headers = [("content-type", "application/json".into())];
    exchange(http, url, &headers, body.to_string(), secrets).await.map_err(|refusal| refusal.reason)
}

async fn exchange(
    http: &HttpClient,
    url: &str,
    headers: &[(&str, String)],
    body: String,
    secrets: &[&str],
) -> Result<Value, Refusal> {
    let request = http::Request::post(protected(url)?.as_str());
    let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
    let request = request.header("accept", "application/json").body(body.into()).map_err(|cause| cause.to_string())?;
    let sent = http.fetch(request, MAX_ANSWER_BYTES, PATIENCE).await;
    let response = sent.map_err(|reason| Refusal { is_passing: true, ..reason.into() })?;
    let (status, answer) = (response.status(), serde_json::from_slice::<Value>(response.body()).unwrap_or_default());
    if status.is_success() && answer["error"].is_null() {
        return Ok(answer);
    }
    let words = [&answer["error_description"], &answer["error"]["message"], &answer["error"]];
    let words = words.into_iter().find_map(Value::as_str).map_or_else(|| format!("HTTP {status}"), Into::into);
    let words = secrets.iter().fold(words, |words, secret| words.replace(secret, "[redacted]"));
    Err(Refusal {
        code: answer["error"].as_str().unwrap_or_default().into(),
        reason: format!("the server said: {}", words[..words.floor_char_boundary(300)].trim_end_matches('.')),
        is_passing: status.is_server_error() || status == 429,
    })
}

fn tokens(answer: &Value, client: &str, old_refresh: &str) -> Result<Tokens, String> {
    let lifetime = seconds(&answer["expires_in"]).map(|seconds| seconds.saturating_mul(1000));
    Ok(Tokens {
        access: text(answer, "access_token")?.into(),
        refresh: text(answer, "refresh_token").unwrap_or(old_refresh).into(),
        expires: lifetime.map_or(NEVER, |ms| now_ms().saturating_add(ms - MARGIN_MS.min(ms / 2)).min(NEVER)),
        client_id: client.into(),
    })
}

fn text<'a>(answer: &'a Value, name: &str) -> Result<&'a str, String> {
    answer[name].as_str().filter(|text| !text.is_empty()).ok_or_else(|| format!("the server's answer has no {name}"))
}

/// Some servers send a number as a string.
fn seconds(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| value.as_str()?.parse().ok())
}
