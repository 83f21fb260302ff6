//! Sends the `oauth2` crate's requests with pinion's HTTP client.
//!
//! That crate takes only answers that keep to the RFCs, and real servers do not. So each answer is read leniently here,
//! and handed on in the standard form.

use std::pin::Pin;

use oauth2::{AsyncHttpClient, ErrorResponseType, HttpRequest, HttpResponse, RequestTokenError, StandardErrorResponse};
use pinion_runtime::HttpClient;
use serde_json::{Value, json};
use url::form_urlencoded;

use super::{ClientSecret, OAuth, Refusal, protected};
use crate::{MAX_ANSWER_BYTES, REQUEST_TIMEOUT};

/// A server may quote the values of these fields in an error.
const SECRET_FIELDS: [&str; 4] = ["code", "code_verifier", "refresh_token", "device_code"];
const DEFAULT_POLL_SECONDS: u64 = 5;
const DEFAULT_DEVICE_CODE_SECONDS: u64 = 900;

pub(super) struct Transport<'a> {
    pub oauth: &'a OAuth,
    pub http: &'a HttpClient,
}

impl<'c> AsyncHttpClient<'c> for Transport<'_> {
    type Error = Refusal;
    type Future = Pin<Box<dyn Future<Output = Result<HttpResponse, Refusal>> + Send + 'c>>;

    /// Only a transient failure is an error, because polling for a device code goes on after each error.
    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(async move {
            let (status, body) = match self.standard_answer(request).await {
                Ok(answer) => (200, answer),
                Err(refusal) if refusal.is_transient => return Err(refusal),
                Err(Refusal { code, reason, .. }) => (400, json!({"error": code, "error_description": reason})),
            };
            Ok(http::Response::builder().status(status).body(body.to_string().into()).expect("the status is valid"))
        })
    }
}

impl Transport<'_> {
    async fn standard_answer(&self, mut request: HttpRequest) -> Result<Value, Refusal> {
        let form: Vec<_> = form_urlencoded::parse(request.body()).into_owned().collect();
        let fields = form.iter().map(|(name, value)| (name, value)).chain(&self.oauth.params);
        *request.body_mut() = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish().into();
        let secret = self.oauth.client_secret.iter().map(|(ClientSecret::InForm(it) | ClientSecret::InHeader(it))| it);
        let secrets = form.iter().filter(|(name, _)| SECRET_FIELDS.contains(&&**name)).map(|(_, value)| value);
        let secrets: Vec<_> = secrets.chain(secret).map(String::as_str).collect();
        let answer = send(self.http, request, &secrets).await?;
        // Some servers send a number as a string.
        let seconds = |name: &str| answer[name].as_u64().or_else(|| answer[name].as_str()?.parse().ok());
        Ok(match form.iter().any(|(name, _)| name == "grant_type") {
            true => json!({
                "token_type": "bearer",
                "access_token": text(&answer, "access_token")?,
                "refresh_token": text(&answer, "refresh_token").ok(),
                "expires_in": seconds("expires_in"),
                "scope": answer["scope"].as_str(),
            }),
            false => {
                let page = text(&answer, "verification_uri_complete").or_else(|_| text(&answer, "verification_uri"))?;
                json!({
                    "verification_uri": protected(page)?.as_str(),
                    "user_code": text(&answer, "user_code")?,
                    "device_code": text(&answer, "device_code")?,
                    "expires_in": seconds("expires_in").unwrap_or(DEFAULT_DEVICE_CODE_SECONDS),
                    "interval": seconds("interval").unwrap_or(DEFAULT_POLL_SECONDS).max(1),
                })
            }
        })
    }
}

impl<T: ErrorResponseType + std::fmt::Display> From<RequestTokenError<Self, StandardErrorResponse<T>>> for Refusal {
    fn from(error: RequestTokenError<Self, StandardErrorResponse<T>>) -> Self {
        match error {
            RequestTokenError::Request(refusal) => refusal,
            RequestTokenError::ServerResponse(error) => error.error_description().cloned().unwrap_or_default().into(),
            other => other.to_string().into(),
        }
    }
}

/// Posts JSON, which the `oauth2` crate never does: to register a client, or to trade a code for a key.
pub(super) async fn post_json(http: &HttpClient, url: &str, body: &Value, secrets: &[&str]) -> Result<Value, String> {
    let head = http::Request::post(protected(url)?.as_str()).header("content-type", "application/json");
    let request = head.header("accept", "application/json").body(body.to_string().into());
    send(http, request.map_err(|cause| cause.to_string())?, secrets).await.map_err(|refusal| refusal.reason)
}

/// An answer that names an error is a refusal, whatever its status. Its words quote none of `secrets`.
async fn send(http: &HttpClient, request: HttpRequest, secrets: &[&str]) -> Result<Value, Refusal> {
    let sent = http.fetch(request, MAX_ANSWER_BYTES, REQUEST_TIMEOUT).await;
    let response = sent.map_err(|reason| Refusal { is_transient: true, ..reason.into() })?;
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
        is_transient: status.is_server_error() || status == 429,
    })
}

pub(super) fn text<'a>(answer: &'a Value, name: &str) -> Result<&'a str, String> {
    answer[name]
        .as_str()
        .filter(|text| !text.is_empty())
        .ok_or_else(|| format!("the server's response is missing {name}"))
}
