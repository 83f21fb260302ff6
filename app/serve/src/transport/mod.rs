//! The byte streams that carry frames.

mod address;
mod listener;
mod relay;

use std::sync::Arc;
use std::time::Duration;

use rustix::net::sockopt;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;

pub use address::Address;
pub(crate) use address::{Connected, handshake};
pub use listener::{Certificate, Listener};
pub use relay::relay;

/// The time limit for each step of setting a connection up.
pub(crate) const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// What can be read and written.
pub trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

/// A connection of any kind.
pub type Stream = Box<dyn Duplex>;

/// Sets a stream up so that a peer that has vanished is noticed within a minute.
fn enable_keepalive(stream: &TcpStream) -> std::io::Result<()> {
    stream.set_nodelay(true)?;
    sockopt::set_socket_keepalive(stream, true)?;
    sockopt::set_tcp_keepidle(stream, Duration::from_secs(20))?;
    sockopt::set_tcp_keepintvl(stream, Duration::from_secs(10))?;
    Ok(sockopt::set_tcp_keepcnt(stream, 3)?)
}

fn crypto_provider() -> Arc<rustls::crypto::CryptoProvider> {
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but is far smaller to build than aws-lc")]
    rustls::crypto::ring::default_provider().into()
}
