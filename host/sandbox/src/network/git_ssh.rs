//! Fetches and pushes over ssh, with keys that stay outside the sandbox.
//!
//! Git starts this program in place of `ssh`. It tells the proxy what git asked for, and the host runs the user's own
//! `ssh` for that one repository and that one service.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpStream};
use std::process::Stdio;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::HeaderValue;
use tokio::io::AsyncReadExt;

use super::proxy::Takeover;
use super::requests::Refusal;
use super::{Endpoint, Proxy};
use crate::Permission;
use crate::git::remotes::ssh_address;

/// The variable that makes the executable a stand-in for `ssh`. It holds the proxy's port and git's arguments.
pub(crate) const MARKER: &str = "PINION_SANDBOX_SSH";
/// The header that brings those arguments to the proxy.
pub(super) const HEADER: &str = "pinion-git-ssh";
const MAX_ERROR_BYTES: u64 = 1000;

/// The value of `GIT_SSH_COMMAND`. Git adds its arguments at the end.
pub(super) fn command(port: u16) -> io::Result<String> {
    let program = std::env::current_exe()?;
    let program = shlex::try_quote(&program.to_string_lossy()).map_err(io::Error::other)?.into_owned();
    Ok(format!("relay() {{ {MARKER}=\"{port} $*\" {program}; }}; relay"))
}

/// Runs in the sandbox, with the value of [`MARKER`].
pub(crate) fn relay(value: &str) -> io::Result<()> {
    let (port, arguments) = value.split_once(' ').ok_or(io::ErrorKind::InvalidInput)?;
    let mut proxy = TcpStream::connect((Ipv4Addr::LOCALHOST, port.parse().map_err(io::Error::other)?))?;
    proxy.set_nodelay(true)?;
    let arguments = BASE64_STANDARD.encode(arguments);
    proxy.write_all(format!("CONNECT git:22 HTTP/1.1\r\n{HEADER}: {arguments}\r\n\r\n").as_bytes())?;
    let mut answer = BufReader::new(proxy.try_clone()?);
    let head: Vec<_> = (&mut answer).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    match head.first().map(|status| status.splitn(3, ' ').collect::<Vec<_>>()).as_deref() {
        Some([_, "200", ..]) => {}
        refusal => {
            return Err(io::Error::other(refusal.and_then(<[_]>::last).map_or("no answer", |text| text).to_owned()));
        }
    }
    std::thread::spawn(move || copy(&mut io::stdin(), &mut proxy).and_then(|()| proxy.shutdown(Shutdown::Write)));
    copy(&mut answer, &mut io::stdout())
}

/// `io::copy` would wait in `splice`, which keeps git from reading its own pipe meanwhile.
fn copy(from: &mut dyn Read, to: &mut dyn Write) -> io::Result<()> {
    let mut buffer = vec![0; 64 << 10];
    loop {
        match from.read(&mut buffer)? {
            0 => return Ok(()),
            length => to.write_all(&buffer[..length]).and_then(|()| to.flush())?,
        }
    }
}

/// What git asked of `ssh`. No part of it can be taken for an option, or by a shell for more than a word.
#[derive(Debug, PartialEq)]
struct Call {
    /// With the user's name, if there is one.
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
        (words.next().is_none() && is_plain(&host, "") && is_plain(&path, "/~+ ")).then_some(Self {
            host,
            port,
            service,
            path,
        })
    }
}

impl Proxy {
    pub(super) async fn open_ssh(self: &Arc<Self>, arguments: &HeaderValue) -> Result<Takeover, Refusal> {
        let arguments = BASE64_STANDARD.decode(arguments).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        let Call { host, port, service, path } = arguments
            .as_deref()
            .and_then(Call::parse)
            .ok_or_else(|| Refusal::from("In the sandbox, git can use ssh only to fetch and to push.".to_owned()))?;
        let url = ssh_address(&host, port, &path);
        let permission =
            if service == "git-receive-pack" { Permission::Push { url } } else { Permission::Fetch { url } };
        let endpoint = Endpoint::new(host.rsplit('@').next().unwrap_or_default(), port.unwrap_or(22));
        if !self.allows_git(&permission, endpoint.as_ref()) {
            self.policy.request_for_command(permission).await?;
        }

        let ssh = self
            .policy
            .config
            .variable("GIT_SSH_COMMAND")
            .map(String::from)
            .or_else(|| self.policy.git_setting("core.sshcommand"));
        let mut command = self.policy.users_program("/bin/sh");
        command.args(["-c", &format!("{} \"$@\"", ssh.as_deref().unwrap_or("ssh")), "ssh"]);
        command.args(["-o", "BatchMode=yes", "-o", "SendEnv=GIT_PROTOCOL"]).env("GIT_PROTOCOL", "version=2");
        command.args(port.iter().flat_map(|port| ["-p".into(), port.to_string()]));
        command.args([&host, &format!("{service} '{path}'")]).stdin(Stdio::piped()).stderr(Stdio::piped());
        let mut ssh = command.spawn().map_err(|cause| format!("ssh cannot be started: {cause}."))?;
        let policy = self.policy.clone();
        Ok(Box::new(move |client| {
            Box::pin(async move {
                let (Some(mut input), Some(mut output), Some(mut errors)) =
                    (ssh.stdin.take(), ssh.stdout.take(), ssh.stderr.take())
                else {
                    return;
                };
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
                    policy
                        .activity
                        .note(&format!("ssh failed outside the sandbox: {:?}", String::from_utf8_lossy(&said).trim()));
                }
            })
        }))
    }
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
