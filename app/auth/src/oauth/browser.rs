//! Signing in through a browser, which comes back to a port on this machine.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use oauth2::{AuthUrl, AuthorizationCode, CsrfToken, PkceCodeChallenge, RedirectUrl, Scope};
use pinion_runtime::HttpClient;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use url::Url;

use super::transport::{Transport, post_json, text};
use super::{Grant, OAuth, Refusal, SignInUi, is_plain_loopback, protected};

const DEFAULT_REDIRECT: &str = "http://127.0.0.1:0/callback";
const CALLBACK_TIMEOUT: Duration = Duration::from_secs(600);
const MAX_HEAD_BYTES: usize = 64 << 10;

type Query = HashMap<String, String>;

/// What tells this sign-in's callback from any other request.
#[derive(Clone)]
struct Expected {
    redirect: Url,
    state: Option<String>,
}

impl Expected {
    fn callback(&self, address: &str) -> Option<Query> {
        let url = self.redirect.join(address.trim()).ok().filter(|url| url.path() == self.redirect.path())?;
        let query: Query = url.query_pairs().into_owned().collect();
        let is_answer = query.contains_key("code") || query.contains_key("error");
        (is_answer && self.state.as_ref().is_none_or(|state| query.get("state") == Some(state))).then_some(query)
    }
}

fn random() -> String {
    CsrfToken::new_random_len(32).into_secret()
}

pub(super) async fn sign_in(
    oauth: &OAuth,
    url: &str,
    (listener, mut redirect): (TcpListener, Url),
    http: &HttpClient,
    ui: &dyn SignInUi,
    installation: &str,
) -> Result<Grant, String> {
    let ((challenge, verifier), state, mut page) = (PkceCodeChallenge::new_random_sha256(), random(), protected(url)?);
    let (client, redirect_uri) =
        (oauth.client_id.as_deref().unwrap_or_default(), RedirectUrl::from_url(redirect.clone()));
    if oauth.gives_key {
        // No state comes back, so the path stands in for it.
        redirect.set_path(&state);
        let pkce = [("code_challenge", challenge.as_str()), ("code_challenge_method", "S256")];
        page.query_pairs_mut().extend_pairs(pkce).append_pair("callback_url", redirect.as_str());
    } else {
        let client = oauth.client(client)?.set_auth_uri(AuthUrl::from_url(page)).set_redirect_uri(redirect_uri.clone());
        let request = client.authorize_url(|| CsrfToken::new(state.clone())).set_pkce_challenge(challenge);
        (page, _) = request.add_scopes(oauth.scope.clone().map(Scope::new)).add_extra_param("nonce", random()).url();
    }
    for (name, value) in oauth.params.iter().chain(&oauth.authorize_params) {
        page.query_pairs_mut().append_pair(name, &value.replace("{installation}", installation));
    }
    ui.visit(page.as_str(), None);

    let expected = Expected { redirect, state: (!oauth.gives_key).then_some(state) };
    let query = tokio::select! {
        query = called_back(listener, &expected) => query,
        Some(address) = ui.pasted() => {
            expected.callback(&address).ok_or("that is not the redirect URL of this sign-in")?
        }
        () = tokio::time::sleep(CALLBACK_TIMEOUT) => return Err("the browser did not respond in 10 minutes".into()),
    };
    if let Some(issuer) = &oauth.issuer
        && query.get("iss").map_or(issuer.is_always_named, |named| *named != issuer.id)
    {
        return Err(format!("the authorization response is not from {}", issuer.id));
    }
    let Some(code) = query.get("code") else {
        return Err(format!("the server said: {}", query.get("error_description").unwrap_or(&query["error"])));
    };
    if oauth.gives_key {
        let body = json!({"code": code, "code_verifier": verifier.secret(), "code_challenge_method": "S256"});
        let answer = post_json(http, &oauth.token_url, &body, &[code, verifier.secret()]).await?;
        return Ok(Grant::Key(text(&answer, "key")?.into()));
    }
    // A server that registers each installation names the new client here.
    let id = query.get("client_id").filter(|_| oauth.issuer.is_none()).map_or(client, String::as_str);
    let (client, transport) = (oauth.client(id)?.set_redirect_uri(redirect_uri), Transport { oauth, http });
    let request = client.exchange_code(AuthorizationCode::new(code.clone())).set_pkce_verifier(verifier);
    let answer = request.request_async(&transport).await.map_err(|error| Refusal::from(error).reason)?;
    oauth.first_tokens(&answer, id).map(Grant::Tokens)
}

/// Listens for the browser, and returns the address to come back to, with its port.
pub(super) async fn listen(redirect: Option<&str>) -> Result<(TcpListener, Url), String> {
    let parsed = Url::parse(redirect.unwrap_or(DEFAULT_REDIRECT)).ok().filter(is_plain_loopback);
    let mut url = parsed.ok_or("the redirect URL must start with http://127.0.0.1 or http://localhost")?;
    let port = url.port().unwrap_or(0);
    let busy = |cause| format!("cannot listen on port {port} ({cause}). Cancel any other sign-in in progress");
    let address: IpAddr =
        if url.host_str() == Some("[::1]") { Ipv6Addr::LOCALHOST.into() } else { Ipv4Addr::LOCALHOST.into() };
    let listener = TcpListener::bind((address, port)).await.map_err(busy)?;
    _ = url.set_port(Some(listener.local_addr().map_err(busy)?.port()));
    Ok((listener, url))
}

/// A browser also opens connections that it never uses, so none may hold up the others.
async fn called_back(listener: TcpListener, expected: &Expected) -> Query {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            Ok((stream, _)) = listener.accept() => drop(connections.spawn(answer(stream, expected.clone()))),
            Some(answered) = connections.join_next() => if let Ok(Some(query)) = answered { return query },
            else => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
}

async fn answer(mut stream: TcpStream, expected: Expected) -> Option<Query> {
    let mut head = Vec::new();
    let query = loop {
        stream.read_buf(&mut head).await.ok().filter(|read| *read > 0 && head.len() < MAX_HEAD_BYTES)?;
        let mut headers = [httparse::EMPTY_HEADER; 128];
        let mut request = httparse::Request::new(&mut headers);
        if request.parse(&head).ok()?.is_complete() {
            break expected.callback(request.path?);
        }
    };
    let (status, text) = match query {
        Some(_) => ("200 OK", "You can close this page and return to pinion.\n"),
        None => ("404 Not Found", "This is not the sign-in that pinion is waiting for.\n"),
    };
    let headers = format!("content-type: text/plain\r\ncontent-length: {}\r\nconnection: close", text.len());
    _ = stream.write_all(format!("HTTP/1.1 {status}\r\n{headers}\r\n\r\n{text}").as_bytes()).await;
    query
}
