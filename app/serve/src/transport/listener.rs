//! Where a server takes connections.

use std::io;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use futures::future::{BoxFuture, FutureExt};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::net::{TcpListener, UnixListener};
use tokio_rustls::TlsAcceptor;

use super::{Stream, crypto_provider, enable_keepalive};
use crate::error::IoContext;
use crate::{Error, Result};

/// A socket that is listened on.
pub struct Listener(Socket);

enum Socket {
    Unix(UnixListener),
    Tcp(TcpListener, Option<TlsAcceptor>),
}

impl Listener {
    pub(crate) fn unix(listener: UnixListener) -> Self {
        Self(Socket::Unix(listener))
    }

    /// Listens on TCP. `tls` is a certificate chain and its key, as PEM files. Without it, only loopback is allowed.
    pub async fn tcp(address: SocketAddr, tls: Option<(&Path, &Path)>) -> Result<Self> {
        if tls.is_none() && !address.ip().is_loopback() {
            return Err(Error::Refused(format!(
                "Other machines can reach {address}, so it needs --tls-cert and --tls-key. Or listen on 127.0.0.1."
            )));
        }
        let acceptor = tls.map(|(chain, key)| acceptor(chain, key)).transpose()?;
        let listener = TcpListener::bind(address).await.context(format_args!("Cannot listen on {address}"))?;
        Ok(Self(Socket::Tcp(listener, acceptor)))
    }

    /// Returns the address and port, if the socket is for TCP.
    pub fn address(&self) -> Option<SocketAddr> {
        let Socket::Tcp(listener, _) = &self.0 else { return None };
        listener.local_addr().ok()
    }

    /// The handshake is left for the connection's own task, so that a silent peer holds up no other.
    pub(crate) async fn accept(&self) -> io::Result<BoxFuture<'static, io::Result<Stream>>> {
        let (stream, acceptor) = match &self.0 {
            Socket::Unix(listener) => {
                let stream: Stream = Box::new(listener.accept().await?.0);
                return Ok(async { Ok(stream) }.boxed());
            }
            Socket::Tcp(listener, acceptor) => (listener.accept().await?.0, acceptor.clone()),
        };
        let handshake = async move {
            enable_keepalive(&stream)?;
            Ok(match acceptor {
                Some(acceptor) => Box::new(acceptor.accept(stream).await?) as Stream,
                None => Box::new(stream),
            })
        };
        Ok(handshake.boxed())
    }
}

fn acceptor(chain_file: &Path, key_file: &Path) -> Result<TlsAcceptor> {
    let pem = |path: &Path| pinion::read_text(path)?.ok_or(Error::Io(format!("{} does not exist.", path.display())));
    let chain = CertificateDer::pem_slice_iter(pem(chain_file)?.as_bytes()).collect::<std::result::Result<_, _>>();
    let chain = chain.context(format_args!("{} contains no PEM certificate", chain_file.display()))?;
    let key = PrivateKeyDer::from_pem_slice(pem(key_file)?.as_bytes());
    let key = key.context(format_args!("{} contains no PEM key", key_file.display()))?;
    let config = ServerConfig::builder_with_provider(crypto_provider()).with_safe_default_protocol_versions();
    let config = config.and_then(|config| config.with_no_client_auth().with_single_cert(chain, key));
    Ok(Arc::new(config.context("Invalid certificate or key")?).into())
}
