//! Fetches and pushes over HTTP. The proxy signs in with the user's credential helper, which runs outside the sandbox.

use std::process::Stdio;
use std::time::Duration;

use http::header::AUTHORIZATION;
use http::{HeaderValue, Method, StatusCode};
use pinion_git_guard::users_program;
use pinion_sandbox::Permission;
use pinion_toolchains::basic_auth;
use tokio::io::AsyncWriteExt;
use url::Url;

use crate::access::Access;
use crate::messages::{Outgoing, Refusal, Response};
use crate::upstream::Upstream;

/// A helper may open a window, or wait for a keyring to be unlocked.
const HELPER_TIMEOUT: Duration = Duration::from_secs(120);

/// A request of git's smart protocol.
pub(crate) struct GitRequest {
    /// The repository's URL.
    pub address: String,
    pub is_push: bool,
}

impl GitRequest {
    pub fn of(method: &Method, url: &Url) -> Option<Self> {
        [("git-upload-pack", false), ("git-receive-pack", true)].into_iter().find_map(|(service, is_push)| {
            let ending = match *method {
                Method::GET => format!("/info/refs?service={service}"),
                Method::POST => format!("/{service}"),
                _ => return None,
            };
            Some(Self { address: url.as_str().strip_suffix(&ending)?.into(), is_push })
        })
    }
}

pub(crate) async fn forward(upstream: &Upstream, git: GitRequest, mut outgoing: Outgoing) -> Result<Response, Refusal> {
    let access = &upstream.access;
    let (url, endpoint) = (git.address.clone(), outgoing.endpoint.clone());
    let permission = if git.is_push { Permission::Push { url } } else { Permission::Fetch { url } };
    let require = async || match access.allows_git(&permission, Some(&endpoint)) {
        true => Ok(()),
        false => access.policy.request_for_command(permission.clone()).await,
    };
    // On a host that is allowed anyway, only the user's credential needs a question.
    if !access.policy.reaches(&endpoint) {
        require().await?;
        outgoing.strip(&["authorization"]);
    }
    let known = access.git_credentials.lock().unwrap().get(&git.address).cloned();
    let known = known.filter(|_| access.allows_git(&permission, Some(&endpoint)));
    outgoing.request.headers_mut().extend(known.clone().map(|value| (AUTHORIZATION, value)));
    // Git's first request has no body, and can be sent again.
    let again = outgoing.request.try_clone().map(|request| Outgoing { endpoint: endpoint.clone(), request });
    let response = upstream.send(outgoing, known.is_some()).await?;
    let Some(mut again) = again.filter(|_| response.status() == StatusCode::UNAUTHORIZED) else {
        return Ok(response);
    };
    // A command may have a credential of its own, which it sends once it has seen this answer.
    let credential = if require().await.is_ok() { git_credential(access, &git.address).await } else { None };
    let Some(credential) = credential else { return Ok(response) };
    again.request.headers_mut().insert(AUTHORIZATION, credential.clone());
    let response = upstream.send(again, true).await?;
    if response.status() != StatusCode::UNAUTHORIZED {
        access.git_credentials.lock().unwrap().insert(git.address, credential);
    }
    Ok(response)
}

async fn git_credential(access: &Access, address: &str) -> Option<HeaderValue> {
    if let Some(stored) = access.registries().git_credential_for(&address.parse().ok()?) {
        return Some(stored);
    }
    let mut git = users_program(&access.policy, "git");
    let settings = access.repositories.settings().filter(|(key, _)| key.starts_with("credential."));
    git.args(settings.flat_map(|(key, value)| ["-c".into(), format!("{key}={value}")]));
    let mut helper = git.args(["credential", "fill"]).stdin(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
    helper.stdin.take()?.write_all(format!("url={address}\n\n").as_bytes()).await.ok()?;
    let output = tokio::time::timeout(HELPER_TIMEOUT, helper.wait_with_output()).await.ok()?.ok()?;
    let answer = String::from_utf8_lossy(&output.stdout);
    let field = |key: &str| answer.lines().find_map(|line| line.strip_prefix(key));
    basic_auth(field("username=")?, field("password=")?)
}
