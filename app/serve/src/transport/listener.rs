//! Where a server takes connections.

use std::io;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;

use futures::future::{BoxFuture, FutureExt};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use tokio::net::{TcpListener, UnixListener};
use tokio_rustls::TlsAcceptor;
use webpki::EndEntityCert;

use super::{CONNECT_TIMEOUT, Stream, crypto_provider, enable_keepalive};
use crate::error::IoContext;
use crate::{Error, Result};
use tokio::time::timeout;

/// A socket that is listened on.
pub struct Listener(Socket);

enum Socket {
    Unix(UnixListener),
    Tcp(TcpListener, Option<(TlsAcceptor, Certificate)>),
}

/// The certificate that a listener shows.
#[derive(Clone)]
pub struct Certificate(CertificateDer<'static>);

impl Certificate {
    /// Returns whether the certificate is for this name or IP address.
    pub fn is_for(&self, host: &str) -> bool {
        let (parsed, name) = (EndEntityCert::try_from(&self.0), ServerName::try_from(host.trim_matches(['[', ']'])));
        parsed.ok().zip(name.ok()).is_some_and(|(parsed, name)| parsed.verify_is_valid_for_subject_name(&name).is_ok())
    }

    /// Returns the first name that the certificate is for, wildcards aside.
    pub fn first_name(&self) -> Option<String> {
        Some(EndEntityCert::try_from(&self.0).ok()?.valid_dns_names().find(|name| !name.contains('*'))?.into())
    }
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

    /// Returns the certificate, if the socket is for TLS.
    pub fn certificate(&self) -> Option<&Certificate> {
        let Socket::Tcp(_, Some((_, certificate))) = &self.0 else { return None };
        Some(certificate)
    }

    /// Waits for a connection, and returns its handshake and, for TCP, its peer.
    ///
    /// The handshake is left for the connection's own task, so that a silent peer holds up no other.
    pub async fn accept(&self) -> io::Result<(BoxFuture<'static, io::Result<Stream>>, Option<SocketAddr>)> {
        let ((stream, peer), acceptor) = match &self.0 {
            Socket::Unix(listener) => {
                let stream: Stream = Box::new(listener.accept().await?.0);
                return Ok((async { Ok(stream) }.boxed(), None));
            }
            Socket::Tcp(listener, acceptor) => (listener.accept().await?, acceptor.clone()),
        };
        let handshake = async move {
            enable_keepalive(&stream)?;
            Ok(match acceptor {
                Some((acceptor, _)) => Box::new(timeout(CONNECT_TIMEOUT, acceptor.accept(stream)).await??) as Stream,
                None => Box::new(stream),
            })
        };
        Ok((handshake.boxed(), Some(peer)))
    }
}

fn acceptor(chain_file: &Path, key_file: &Path) -> Result<(TlsAcceptor, Certificate)> {
    let pem = |path: &Path| pinion::read_text(path)?.ok_or(Error::Io(format!("{} does not exist.", path.display())));
    let chain = CertificateDer::pem_slice_iter(pem(chain_file)?.as_bytes()).collect::<std::result::Result<Vec<_>, _>>();
    let no_certificate = || format!("{} contains no PEM certificate", chain_file.display());
    let chain = chain.context(no_certificate())?;
    let own = Certificate(chain.first().ok_or_else(|| Error::Io(no_certificate() + "."))?.clone());
    let key = PrivateKeyDer::from_pem_slice(pem(key_file)?.as_bytes());
    let key = key.context(format_args!("{} contains no PEM key", key_file.display()))?;
    let config = ServerConfig::builder_with_provider(crypto_provider()).with_safe_default_protocol_versions();
    let config = config.and_then(|config| config.with_no_client_auth().with_single_cert(chain, key));
    Ok((Arc::new(config.context("Invalid certificate or key")?).into(), own))
}
