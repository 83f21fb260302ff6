//! Decides on one request that the proxy can read, and passes it on.

use http::Request;
use http::header::AUTHORIZATION;
use hyper::body::Incoming;
use pinion_sandbox::Permission;
use url::Url;

use crate::downloads::{self, Kind};
use crate::git_http::{self, GitRequest};
use crate::messages::{Outgoing, Refusal, Response};
use crate::upstream::Upstream;

pub(crate) async fn forward(upstream: &Upstream, url: Url, request: Request<Incoming>) -> Result<Response, Refusal> {
    let (access, policy) = (&upstream.access, &upstream.access.policy);
    let mut outgoing = Outgoing::new(url, request).ok_or_else(Refusal::bad_request)?;
    let (endpoint, method, url) = (&outgoing.endpoint, outgoing.request.method(), outgoing.request.url());
    let at_remote =
        |git: GitRequest| Some(GitRequest { address: access.repositories.find_remote(policy, &git.address)?, ..git });
    if let Some(git) = GitRequest::of(method, url).and_then(at_remote) {
        return git_http::forward(upstream, git, outgoing).await;
    }
    let registries = access.registries();
    let kind = match access.downloads_from(endpoint) {
        true => downloads::classify(&registries.indexes, endpoint, method, url),
        false => Kind::Reaches(endpoint.clone()),
    };
    let (is_allowed, credential) = (policy.reaches(endpoint), registries.credential_for(url));
    match kind {
        Kind::Upload if is_allowed => return upstream.send(outgoing, false).await,
        Kind::Upload => {
            let remedy = Permission::Host { host: endpoint.to_string() }.remedy();
            let text = format!(
                "The sandbox allows only downloads from {endpoint}, and refused a {method} request. To allow it, {remedy}."
            );
            policy.report(text.clone());
            return Err(text.into());
        }
        Kind::Reaches(other) if other == *endpoint => {
            access.require_host(endpoint).await?;
            return upstream.send(outgoing, false).await;
        }
        Kind::Reaches(other) if !is_allowed => access.require_host(&other).await?,
        Kind::Reaches(_) | Kind::Download => {}
    }
    if !is_allowed || credential.is_some() {
        outgoing.strip(&[]);
    }
    outgoing.request.headers_mut().extend(credential.clone().map(|value| (AUTHORIZATION, value)));
    upstream.send(outgoing, credential.is_some()).await
}
