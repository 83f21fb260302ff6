//! Signing in through a browser, which comes back to a port on this machine.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use pinion_runtime::HttpClient;
use ring::digest::{SHA256, digest};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use url::Url;

use super::{Grant, OAuth, SignInUi, is_plain_loopback, post_json, protected, text};

const USUAL_REDIRECT: &str = "http://127.0.0.1:0/callback";
const PATIENCE: Duration = Duration::from_secs(600);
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
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).expect("the system has randomness");
    BASE64.encode(bytes)
}

pub(super) async fn sign_in(
    oauth: &OAuth,
    url: &str,
    (listener, mut redirect): (TcpListener, Url),
    http: &HttpClient,
    ui: &dyn SignInUi,
    installation: &str,
) -> Result<Grant, String> {
    let (verifier, state, mut page) = (random(), random(), protected(url)?);
    let client = oauth.client_id.as_deref().unwrap_or_default();
    let mut add = |name: &str, value: &str| _ = page.query_pairs_mut().append_pair(name, value);
    add("code_challenge", &BASE64.encode(digest(&SHA256, verifier.as_bytes())));
    add("code_challenge_method", "S256");
    if oauth.gives_key {
        // No state comes back, so the path stands in for it.
        redirect.set_path(&state);
        add("callback_url", redirect.as_str());
    } else {
        let usual = [("response_type", "code"), ("client_id", client), ("redirect_uri", redirect.as_str())];
        let own = [("state", &*state), ("nonce", &random())];
        let scope = oauth.scope.as_deref().map(|scope| ("scope", scope));
        usual.into_iter().chain(own).chain(scope).for_each(|(name, value)| add(name, value));
    }
    for (name, value) in oauth.params.iter().chain(&oauth.authorize_params) {
        add(name, &value.replace("{installation}", installation));
    }
    ui.visit(page.as_str(), None);

    let expected = Expected { redirect: redirect.clone(), state: (!oauth.gives_key).then_some(state) };
    let query = tokio::select! {
        query = called_back(listener, &expected) => query,
        Some(address) = ui.pasted() => {
            expected.callback(&address).ok_or("that is not the address where this sign-in ended")?
        }
        () = tokio::time::sleep(PATIENCE) => return Err("the browser did not come back within ten minutes".into()),
    };
    if let Some(issuer) = &oauth.issuer
        && query.get("iss").map_or(issuer.is_always_named, |named| *named != issuer.id)
    {
        return Err(format!("the browser came back with an answer that is not from {}", issuer.id));
    }
    let Some(code) = query.get("code") else {
        return Err(format!("the server said: {}", query.get("error_description").unwrap_or(&query["error"])));
    };
    if oauth.gives_key {
        let body = json!({"code": code, "code_verifier": verifier, "code_challenge_method": "S256"});
        let answer = post_json(http, &oauth.token_url, &body, &[code, &verifier]).await?;
        return Ok(Grant::Key(text(&answer, "key")?.into()));
    }
    // A server that registers each installation names the new client here.
    let client = query.get("client_id").filter(|_| oauth.issuer.is_none()).map_or(client, String::as_str);
    let form = [
        ("grant_type", "authorization_code"),
        ("code", code),
        ("code_verifier", &verifier),
        ("redirect_uri", redirect.as_str()),
    ];
    let answer = oauth.post(http, &oauth.token_url, client, &form).await.map_err(|refusal| refusal.reason)?;
    oauth.first_tokens(&answer, client).map(Grant::Tokens)
}

/// Also gives the address to come back to, with its port.
pub(super) async fn listen(redirect: Option<&str>) -> Result<(TcpListener, Url), String> {
    let parsed = Url::parse(redirect.unwrap_or(USUAL_REDIRECT)).ok().filter(is_plain_loopback);
    let mut url = parsed.ok_or("the address to come back to must start with http://127.0.0.1 or http://localhost")?;
    let port = url.port().unwrap_or(0);
    let busy = |cause| format!("port {port} cannot be used ({cause}). End any other sign-in that is waiting");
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
        Some(_) => ("200 OK", "You can close this page, and go back to pinion.\n"),
        None => ("404 Not Found", "This is not the sign-in that pinion is waiting for.\n"),
    };
    let headers = format!("content-type: text/plain\r\ncontent-length: {}\r\nconnection: close", text.len());
    _ = stream.write_all(format!("HTTP/1.1 {status}\r\n{headers}\r\n\r\n{text}").as_bytes()).await;
    query
}
