//! Decides who gets in. It is all that stands between the network and the user's shell.
//!
//! A program shows the server's token. A browser shows a cookie, which its scripts cannot read, and a key, which no
//! other port's server is sent. It needs both, since a server that the agent starts on the same host gets the cookie.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::{Extension, Request, State};
use axum::http::{HeaderMap, HeaderValue, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use url::Url;

use crate::devices::{self, Saved, Secrets};
use crate::failure::{Cause, Result};
use crate::peer;
use crate::site::Site;

const KEY_HEADER: &str = "x-pinion-key";
/// A browser cannot add a header to a WebSocket, so there the key comes in the `hello`.
pub const SOCKET_PATH: &str = "/v1/socket";
const REVOCATION_POLL: Duration = Duration::from_millis(500);

const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; connect-src 'self'; \
         worker-src 'self'; manifest-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// Where a request comes from.
#[derive(Clone)]
pub struct Visitor {
    pub peer: SocketAddr,
    /// The server's origin as the client sees it.
    pub origin: Url,
}

/// Who has been let in.
#[derive(Clone)]
pub enum Caller {
    Program,
    Browser(Saved),
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    // A value that is not text must not count as an absent one.
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

/// Checks `Host` and `Origin` of every request, and gives every response the headers that confine the page.
pub async fn guard(
    State(site): State<Arc<Site>>,
    Extension(peer): Extension<SocketAddr>,
    mut request: Request,
    next: Next,
) -> Response {
    let (host, origin) = (text(request.headers(), "host").unwrap_or_default(), text(request.headers(), "origin"));
    let checked = site.origins.read().unwrap().check(host, origin);
    let mut response = match checked {
        Ok(origin) => {
            request.extensions_mut().insert(Visitor { peer, origin });
            next.run(request).await
        }
        Err(problem) => Cause::Forbidden.saying(problem).into_response(),
    };
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

/// Lets a request through if it has the token or a device's secrets. Nothing of its body is read before that.
pub async fn authenticate(
    State(site): State<Arc<Site>>,
    Extension(visitor): Extension<Visitor>,
    mut request: Request,
    next: Next,
) -> Result<Response> {
    let headers = request.headers();
    let caller = if let Some(value) = text(headers, "authorization") {
        let token = value.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let is_right = || token.is_some_and(|(_, token)| site.has_token(token.trim()));
        site.judge(&visitor, is_right, "Invalid token. Use the one in server/token in the server's agent directory.")
            .await?;
        Caller::Program
    } else {
        let has_key = |device: &Saved| {
            request.uri().path() == SOCKET_PATH || text(headers, KEY_HEADER).is_some_and(|key| device.has_key(key))
        };
        // A device is not slowed with its address, or a stranger behind the same tunnel could lock it out.
        let device = site.devices_in(headers).find(has_key);
        let remedy =
            "Send `Authorization: Bearer TOKEN` with the token in server/token, or open a link from `pinion web`.";
        Caller::Browser(device.ok_or_else(|| Cause::Unauthorized.saying(format!("You are not signed in. {remedy}")))?)
    };
    request.extensions_mut().insert(caller);
    Ok(next.run(request).await)
}

impl Site {
    /// Hashes are compared in constant time.
    pub fn has_token(&self, token: &str) -> bool {
        blake3::hash(token.as_bytes()) == self.token
    }

    /// Returns the devices whose cookies a request has.
    pub fn devices_in(&self, headers: &HeaderMap) -> impl Iterator<Item = Saved> {
        let pairs =
            headers.get_all(header::COOKIE).into_iter().flat_map(|it| it.to_str().unwrap_or_default().split(';'));
        let cookies = pairs.filter_map(|pair| pair.trim().strip_prefix(&self.cookie_name)?.strip_prefix('='));
        cookies.filter_map(|cookie| self.devices.with_cookie(cookie))
    }

    /// Judges a secret once it is the visitor's turn.
    async fn judge(&self, visitor: &Visitor, is_right: impl FnOnce() -> bool, problem: &str) -> Result<()> {
        let (peer, now) = (visitor.peer.ip(), Instant::now());
        let turn = self.throttle.turn(peer, now);
        let turn =
            turn.ok_or_else(|| Cause::TooManyAttempts.saying("Too many wrong guesses. Try again in a minute."))?;
        if turn > now {
            tokio::time::sleep_until(turn.into()).await;
        }
        if is_right() {
            return Ok(());
        }
        self.throttle.note_miss(peer, Instant::now());
        Err(Cause::Unauthorized.saying(problem))
    }

    /// Turns a link's code into a device. Returns its `Set-Cookie` header and its key.
    pub async fn sign_in(&self, visitor: &Visitor, code: &str, name: &str) -> Result<(String, String)> {
        let origins = self.origins.read().unwrap().clone();
        if !origins.is_public() && peer::is_stranger(visitor.peer, origins.address.port()) {
            return Err(
                Cause::Forbidden.saying("This browser runs as another user than pinion. Open the link as yourself.")
            );
        }
        let problem = "This link has been used, or is more than five minutes old. Run `pinion web` for a new one.";
        self.judge(visitor, || self.codes.redeem(code, Instant::now()), problem).await?;
        let (Secrets { cookie, key }, seconds) = (self.devices.add(name)?, devices::LIFETIME.as_secs());
        let secure = if visitor.origin.scheme() == "https" { "; Secure" } else { "" };
        Ok((
            format!("{}={cookie}; Path=/v1; Max-Age={seconds}; HttpOnly; SameSite=Strict{secure}", self.cookie_name),
            key,
        ))
    }

    /// Returns once a connection that stays open has to end: the listener is closed, or the device is revoked.
    pub async fn until_shut_out(&self, caller: &Caller) {
        let revoked = async {
            let Caller::Browser(device) = caller else { return std::future::pending().await };
            while self.devices.read(&device.id).is_some() {
                tokio::time::sleep(REVOCATION_POLL).await;
            }
        };
        self.closed.run_until_cancelled(revoked).await;
    }
}
