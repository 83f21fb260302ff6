//! The `http` import: requests to a granted origin, or to an endpoint with its credential.

use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, StatusCode, Url};
use wasmtime::component::{Accessor, Resource};

use super::{Answer, Host, caller, hold, in_own_task, invalid, nesting, shared, wait};
use crate::bindings::additions::{browsing, prefix, redirects};
use crate::bindings::wit::http::{self, Request, Response};
use crate::bindings::wit::types::Error;
use crate::http::{Body, Endpoint, Incoming};
use crate::instance::Instance;

const MAX_REDIRECTS: usize = 10;
const MAX_ERROR_BODY_BYTES: usize = 1 << 20;
/// With these headers a plugin could send a request somewhere else than its URL says.
const HOST_ONLY_HEADERS: [HeaderName; 5] =
    [header::HOST, header::CONTENT_LENGTH, header::TRANSFER_ENCODING, header::CONNECTION, header::UPGRADE];

#[derive(Clone, Copy)]
pub(super) enum Route<'a> {
    To(&'a Endpoint),
    Granted,
    /// A redirect goes back to the plugin.
    GrantedOnce,
    /// The sandbox's rules for commands hold too.
    ForAgent,
}

handle!(http::Endpoint => Arc<Endpoint>);
handle!(http::Body => Body);

impl http::Host for Instance {}

impl<T> http::HostWithStore<T> for Host {
    async fn send(store: &Accessor<T, Self>, request: Request) -> Answer<Response> {
        respond(store, request, Route::Granted).await
    }
}

impl redirects::Host for Instance {}

impl<T> redirects::HostWithStore<T> for Host {
    async fn send_once(store: &Accessor<T, Self>, request: Request) -> Answer<Response> {
        respond(store, request, Route::GrantedOnce).await
    }
}

impl browsing::Host for Instance {}

impl<T> browsing::HostWithStore<T> for Host {
    async fn send_for_agent(store: &Accessor<T, Self>, request: Request) -> Answer<Response> {
        respond(store, request, Route::ForAgent).await
    }
}

impl prefix::Host for Instance {
    fn splice(&mut self, offset: u32, length: u32, count: u32, state: String) -> wasmtime::Result<()> {
        let Some(prefix) = &self.caller.prefix else { wasmtime::bail!("it spliced a body, which only a provider can") };
        prefix.lock().unwrap().announce(offset as usize, length as usize, count as usize, state)
    }
}

impl http::HostEndpoint for Instance {
    destructor!(http::Endpoint);
}

impl<T> http::HostEndpointWithStore<T> for Host {
    async fn send(
        store: &Accessor<T, Self>,
        handle: Resource<http::Endpoint>,
        mut request: Request,
    ) -> Answer<Response> {
        let given = std::mem::take(&mut request.body);
        let body = match caller(store).prefix {
            Some(prefix) => prefix.lock().unwrap().complete(given)?,
            None => given.into(),
        };
        exchange(store, request, body, Route::To(&*shared(store, &handle)?)).await
    }
}

impl http::HostBody for Instance {
    destructor!(http::Body);
}

impl<T> http::HostBodyWithStore<T> for Host {
    async fn read(store: &Accessor<T, Self>, handle: Resource<http::Body>) -> Answer<Vec<u8>> {
        check_stall(store)?;
        Ok(wait(store, shared(store, &handle)?.read()).await?)
    }
}

fn check_stall<T>(store: &Accessor<T, Host>) -> Result<(), Error> {
    store.with(|mut access| access.get().caller.stall.map_or(Ok(()), |stall| stall.check(Instant::now())))
}

pub(super) fn restart_stall<T>(store: &Accessor<T, Host>) {
    store.with(|mut access| access.get().caller.stall.iter_mut().for_each(|stall| stall.restart(Instant::now())));
}

pub(super) async fn respond<T>(store: &Accessor<T, Host>, mut request: Request, route: Route<'_>) -> Answer<Response> {
    let body = std::mem::take(&mut request.body).into();
    exchange(store, request, body, route).await
}

/// Sends `request` with `sent` as its body.
async fn exchange<T>(
    store: &Accessor<T, Host>,
    mut request: Request,
    mut sent: Bytes,
    route: Route<'_>,
) -> Answer<Response> {
    let endpoint = if let Route::To(endpoint) = route { Some(endpoint) } else { None };
    let (nesting, tap) = (nesting(store), endpoint.and_then(|endpoint| endpoint.tap.clone()));
    if let Some(tap) = tap.clone() {
        (request, sent) = in_own_task(nesting.carry(async move {
            let mut body = sent.into();
            tap.request(&request.url, &mut request.headers, &mut body).await;
            (request, body.into())
        }))
        .await?;
    }
    let scrubber = endpoint.map(|endpoint| endpoint.scrubber(sent.clone())).unwrap_or_default();
    let response = send(store, parse(request, sent)?, route).await?;
    let redact = |bytes: &[u8]| {
        let text = String::from_utf8_lossy(bytes).into_owned();
        endpoint.map_or(text.clone(), |endpoint| endpoint.redact(text))
    };
    let status = response.status;
    let headers: Vec<_> =
        response.headers.iter().map(|(name, value)| (name.to_string(), redact(value.as_bytes()))).collect();
    if let Some((tap, headers)) = tap.clone().map(|tap| (tap, headers.clone())) {
        in_own_task(nesting.carry(async move { tap.response(status.as_u16(), &headers).await })).await?;
    }
    restart_stall(store);
    let mut body = Body::streaming(response, scrubber, tap.filter(|_| status.is_success()));
    // A server that refuses a key may quote it, and the plugin is not to learn it that way.
    if endpoint.is_some() && !status.is_success() {
        let mut data = Vec::new();
        while data.len() < MAX_ERROR_BODY_BYTES
            && check_stall(store).is_ok()
            && let Ok(more) = body.read().await
            && !more.is_empty()
        {
            data.extend(more);
        }
        restart_stall(store);
        body = Body::whole(redact(&data).into_bytes());
    }
    Ok(Response { status: status.as_u16(), headers, body: hold(store, body)? })
}

async fn send<T>(
    store: &Accessor<T, Host>,
    mut request: reqwest::Request,
    route: Route<'_>,
) -> Result<Incoming, Error> {
    let caller = caller(store);
    for _ in 0..=MAX_REDIRECTS {
        let mut outgoing = request.try_clone().expect("the body is bytes, not a stream");
        let mut may_be_local = true;
        match route {
            Route::ForAgent => may_be_local = super::escalation::open_url(store, outgoing.url()).await?,
            Route::To(endpoint) => {
                endpoint.authorize(&mut outgoing).await.map_err(|reason| caller.refuse(reason))?;
            }
            _ => caller.require_origin(outgoing.url())?,
        }
        let response = caller.environment.http.send(outgoing, may_be_local).await?;
        let location = response.headers.get(header::LOCATION).and_then(|value| value.to_str().ok());
        let target = location.filter(|_| response.status.is_redirection() && !matches!(route, Route::GrantedOnce));
        let Some(target) = target.and_then(|target| request.url().join(target).ok()) else { return Ok(response) };
        if !matches!(response.status, StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT) {
            (*request.method_mut(), *request.body_mut()) = (Method::GET, None);
        }
        if target.origin() != request.url().origin() {
            request.headers_mut().remove(header::AUTHORIZATION);
            request.headers_mut().remove(header::COOKIE);
            // No grant vouches for the next host, and a key can be in a header of any name.
            if matches!(route, Route::ForAgent) {
                let kept =
                    request.headers().iter().filter(|(name, _)| [header::ACCEPT, header::USER_AGENT].contains(name));
                let kept = kept.map(|(name, value)| (name.clone(), value.clone())).collect();
                *request.headers_mut() = kept;
            }
        }
        *request.url_mut() = target;
    }
    let origin = request.url().origin().ascii_serialization();
    Err(invalid(format!("{origin} redirected the request more than {MAX_REDIRECTS} times.")))
}

fn parse(Request { method, url, headers, .. }: Request, body: Bytes) -> Result<reqwest::Request, Error> {
    let parsed = Url::parse(&url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = parsed.ok_or_else(|| invalid(format!("{url:?} is not an http:// or https:// URL.")))?;
    // A TRACE is answered with the request itself, credential included.
    let parsed = method.parse().ok().filter(|method| ![Method::TRACE, Method::CONNECT].contains(method));
    let method = parsed.ok_or_else(|| invalid(format!("A plugin cannot send the method {method:?}.")))?;
    let mut map = HeaderMap::new();
    for (name, value) in headers {
        let parsed = HeaderName::try_from(&name).ok().filter(|name| !HOST_ONLY_HEADERS.contains(name));
        let added =
            parsed.zip(HeaderValue::try_from(value).ok()).and_then(|(name, value)| map.try_append(name, value).ok());
        added.ok_or_else(|| invalid(format!("A plugin cannot send the header {name:?} with that value.")))?;
    }
    let mut request = reqwest::Request::new(method, url);
    (*request.headers_mut(), *request.body_mut()) = (map, (!body.is_empty()).then(|| body.into()));
    Ok(request)
}
