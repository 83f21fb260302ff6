//! Fetches and pushes over ssh, with keys that stay outside the sandbox.
//!
//! Git starts a stand-in for `ssh`. That tells the proxy what git asked for, and the host runs the user's own
//! `ssh` for that one repository and that one service.

use std::process::Stdio;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::HeaderValue;
use pinion_git_guard::{ssh_address, users_program};
use pinion_sandbox::Permission;
use pinion_sandbox::extension::Endpoint;
use tokio::io::AsyncReadExt;

use crate::access::Access;
use crate::messages::Refusal;
use crate::upstream::TunnelHandler;

const MAX_ERROR_BYTES: u64 = 1000;

/// What git asked of `ssh`. No part of it can be taken for an option, or by a shell for more than a word.
#[derive(Debug, PartialEq)]
struct Call {
    /// The host, with the user's name, if there is one.
    host: String,
    port: Option<u16>,
    service: &'static str,
    path: String,
}

impl Call {
    fn parse(arguments: &str) -> Option<Self> {
        let (mut words, mut port) = (shlex::split(arguments)?.into_iter(), None);
        let host = loop {
            match words.next()?.as_str() {
                "-p" => port = Some(words.next()?.parse().ok()?),
                "-o" => _ = words.next(),
                "-4" | "-6" => {}
                host => break host.to_owned(),
            }
        };
        let (service, path) = (words.next()?, words.next()?);
        let service = ["git-upload-pack", "git-receive-pack"].into_iter().find(|known| *known == service)?;
        let is_plain = |text: &str, more: &str| {
            let is_plain = |c: char| c.is_alphanumeric() || "._-@".contains(c) || more.contains(c);
            !text.is_empty() && !text.starts_with('-') && !text.contains("@-") && text.chars().all(is_plain)
        };
        let is_valid = words.next().is_none() && is_plain(&host, "") && is_plain(&path, "/~+ ");
        is_valid.then_some(Self { host, port, service, path })
    }
}

/// Starts the user's `ssh` for what git asked of the stand-in, if that is allowed.
pub(crate) async fn open(access: &Access, arguments: &HeaderValue) -> Result<TunnelHandler, Refusal> {
    let policy = access.policy.clone();
    let arguments = BASE64_STANDARD.decode(arguments).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    let Some(Call { host, port, service, path }) = arguments.as_deref().and_then(Call::parse) else {
        return Err("In the sandbox, git can use ssh only to fetch and to push.".to_owned().into());
    };
    let url = ssh_address(&host, port, &path);
    let permission = if service == "git-receive-pack" { Permission::Push { url } } else { Permission::Fetch { url } };
    let endpoint = Endpoint::new(host.rsplit('@').next().unwrap_or_default(), port.unwrap_or(22));
    if !access.allows_git(&permission, endpoint.as_ref()) {
        policy.request_for_command(permission).await?;
    }

    let ssh = policy.config.variable("GIT_SSH_COMMAND").map(String::from);
    let ssh = ssh.or_else(|| access.repositories.setting(&policy, "core.sshcommand"));
    let mut command = users_program(&policy, "/bin/sh");
    command.args(["-c", &format!("{} \"$@\"", ssh.as_deref().unwrap_or("ssh")), "ssh"]);
    command.args(["-o", "BatchMode=yes", "-o", "SendEnv=GIT_PROTOCOL"]).env("GIT_PROTOCOL", "version=2");
    command.args(port.iter().flat_map(|port| ["-p".into(), port.to_string()]));
    command.args([&host, &format!("{service} '{path}'")]).stdin(Stdio::piped()).stderr(Stdio::piped());
    let mut ssh = command.spawn().map_err(|cause| format!("Cannot run ssh: {cause}."))?;
    let (mut input, mut output) = (ssh.stdin.take().expect("it is piped"), ssh.stdout.take().expect("it is piped"));
    let mut errors = ssh.stderr.take().expect("it is piped");
    Ok(Box::new(move |client| {
        Box::pin(async move {
            let ((mut from_git, mut to_git), mut said) = (tokio::io::split(client), Vec::new());
            let sending = async {
                let _ = tokio::io::copy(&mut from_git, &mut input).await;
                drop(input);
                let _ = (&mut errors).take(MAX_ERROR_BYTES).read_to_end(&mut said).await;
                std::future::pending::<()>().await;
            };
            tokio::select! {
                _ = tokio::io::copy(&mut output, &mut to_git) => {}
                () = sending => {}
            }
            drop(output);
            if !ssh.wait().await.is_ok_and(|status| status.success()) {
                let _ = errors.take(MAX_ERROR_BYTES).read_to_end(&mut said).await;
                policy.note(&format!("ssh failed outside the sandbox: {:?}", String::from_utf8_lossy(&said).trim()));
            }
        })
    }))
}

#[cfg(test)]
mod tests {
    use super::Call;

    #[test]
    fn only_a_fetch_or_a_push_is_passed_on() {
        let call = Call::parse("-o SendEnv=GIT_PROTOCOL -p 2222 git@example.com git-upload-pack '/a b/c.git'");
        let (host, path) = ("git@example.com".into(), "/a b/c.git".into());
        assert_eq!(call, Some(Call { host, port: Some(2222), service: "git-upload-pack", path }));
        for bad in [
            "example.com cat /etc/passwd",
            "-oProxyCommand=evil git-upload-pack 'a'",
            "example.com git-upload-pack '--help'",
            "example.com git-upload-pack \"a'; evil '\"",
            "example.com git-upload-pack 'a' ; evil",
            "'$(evil)' git-upload-pack 'a'",
        ] {
            assert_eq!(Call::parse(bad), None, "{bad}");
        }
    }
}
