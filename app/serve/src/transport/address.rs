//! Connects a client to a server.

use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;

use pinion::Options;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use rustls_platform_verifier::BuilderVerifierExt;
use tokio::io::{AsyncReadExt, AsyncWriteExt, ReadHalf, WriteHalf};
use tokio::net::TcpStream;
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::{CONNECT_TIMEOUT, Stream, crypto_provider, enable_keepalive};
use crate::directory::ServerDir;
use crate::error::IoContext;
use crate::protocol::{Frame, Request, VERSION};
use crate::wire::{self, Frames, MAX_HELLO_BYTES, MAX_REPLY_BYTES};
use crate::{Error, Result};

const MAX_STDERR_BYTES: u64 = 2000;

/// Where a server is.
#[derive(Clone)]
pub enum Address {
    /// A server on this machine, with its socket and its token in this folder.
    Local(PathBuf),
    /// A server on TCP. Without TLS, only loopback is allowed.
    Tcp {
        /// The address, such as `example.com:7700`.
        host_and_port: String,
        /// What the server's `token` file holds.
        token: String,
        /// Whether to use TLS. The system's authorities are trusted, or those in `SSL_CERT_FILE`.
        tls: bool,
    },
    /// A server behind the stdin and stdout of a shell command, such as `ssh host pinion serve --stdio`.
    Command(String),
}

/// A connection that the server has welcomed.
pub(crate) struct Connected {
    pub frames: Frames<ReadHalf<Stream>>,
    pub writer: WriteHalf<Stream>,
}

impl Address {
    /// Returns the address of the server for the options' agent directory.
    pub fn local(options: &Options) -> Result<Self> {
        Ok(Self::Local(options.server_dir()?))
    }

    pub(crate) async fn handshake(&self) -> Result<Connected> {
        match self {
            Self::Local(folder) => {
                let directory = ServerDir(folder.clone());
                handshake(Box::new(directory.connect().await?), hello(Some(directory.token()?))).await
            }
            Self::Tcp { host_and_port, token, tls } => {
                let connecting =
                    async { handshake(dial(host_and_port, *tls).await?, hello(Some(token.clone()))).await };
                timeout(CONNECT_TIMEOUT, connecting).await.context(format_args!("{host_and_port} is not responding"))?
            }
            Self::Command(line) => {
                let (stream, stderr_text) = start(line)?;
                // There is no timeout, since ssh may ask for a password.
                match handshake(stream, hello(None)).await {
                    Err(Error::Io(problem)) => {
                        let said = timeout(CONNECT_TIMEOUT, stderr_text).await;
                        let said = said.ok().and_then(|said| said.ok()).unwrap_or_default();
                        Err(Error::Io(format!("Cannot reach a server through `{line}`. {problem} {}", said.trim())))
                    }
                    connected => connected,
                }
            }
        }
    }
}

fn hello(token: Option<String>) -> Request {
    Request::Hello { version: VERSION, token }
}

pub(crate) async fn handshake(stream: Stream, first: Request) -> Result<Connected> {
    let (reader, mut writer) = tokio::io::split(stream);
    let hello = wire::encode(&first, MAX_HELLO_BYTES).map_err(Error::Refused)?;
    async { writer.write_all(&hello).await.and(writer.flush().await) }.await.context("The connection was lost")?;
    let mut frames = Frames::new(reader, MAX_HELLO_BYTES);
    match frames.next().await.map_err(|problem| Error::Io(format!("Not a pinion server. {problem}")))? {
        Some(Frame::Welcome { .. }) => frames.allow(MAX_REPLY_BYTES),
        Some(Frame::Refused { error, .. }) => return Err(Error::Refused(error)),
        _ => return Err(Error::Io("The connection closed during the handshake.".into())),
    }
    Ok(Connected { frames, writer })
}

async fn dial(host_and_port: &str, tls: bool) -> Result<Stream> {
    let unreached = format!("Cannot connect to {host_and_port}");
    let addresses: Vec<_> = tokio::net::lookup_host(host_and_port).await.context(&unreached)?.collect();
    if !tls && !addresses.iter().all(|address| address.ip().is_loopback()) {
        return Err(Error::Refused(format!(
            "{host_and_port} is not on this machine, so it requires tls:// or ssh (--via)."
        )));
    }
    let stream = TcpStream::connect(&*addresses).await.context(&unreached)?;
    enable_keepalive(&stream).context(&unreached)?;
    if !tls {
        return Ok(Box::new(stream));
    }
    let config = ClientConfig::builder_with_provider(crypto_provider()).with_safe_default_protocol_versions();
    let config = config
        .and_then(BuilderVerifierExt::with_platform_verifier)
        .context("Cannot set up TLS with SSL_CERT_FILE or the system's CA certificates")?;
    let host = host_and_port.rsplit_once(':').map_or(host_and_port, |(host, _)| host).trim_matches(['[', ']']);
    let name = ServerName::try_from(host.to_owned()).context(&unreached)?;
    let secured = tokio_rustls::TlsConnector::from(Arc::new(config.with_no_client_auth())).connect(name, stream).await;
    let remedy = "To trust its certificate, set SSL_CERT_FILE to the certificate file";
    Ok(Box::new(secured.map_err(|cause| format!("{cause}. {remedy}")).context(unreached)?))
}

/// Starts a command, which ends when its input does. The receiver gets the start of its stderr once it has ended.
fn start(line: &str) -> Result<(Stream, oneshot::Receiver<String>)> {
    let mut command = tokio::process::Command::new("sh");
    command.args(["-c", line]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().context("Cannot start the shell")?;
    let (Some(stdin), Some(stdout), Some(mut stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        unreachable!("all three are pipes")
    };
    let (send_stderr, stderr_text) = oneshot::channel();
    tokio::spawn(async move {
        let mut said = Vec::new();
        _ = (&mut stderr).take(MAX_STDERR_BYTES).read_to_end(&mut said).await;
        _ = send_stderr.send(String::from_utf8_lossy(&said).into());
        _ = tokio::io::copy(&mut stderr, &mut tokio::io::sink()).await;
        _ = child.wait().await;
    });
    Ok((Box::new(tokio::io::join(stdout, stdin)), stderr_text))
}
