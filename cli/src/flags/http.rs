//! The flags that let other machines reach a server.

use std::net::SocketAddr;
use std::path::PathBuf;

use pinion::Options;
use pinion_serve::WebOptions;

#[derive(Debug, clap::Args)]
pub struct HttpFlags {
    /// Serve the page and the HTTP API at this address, such as 127.0.0.1:7780. Non-loopback addresses require TLS
    #[arg(long, value_name = "ADDRESS", group = "sockets")]
    pub http: Option<SocketAddr>,

    /// The https address of a tunnel or a proxy that leads to the page
    #[arg(long, value_name = "URL")]
    pub public_url: Option<String>,

    /// TLS certificate chain (PEM)
    #[arg(long, value_name = "FILE", requires_all = ["sockets", "tls_key"])]
    tls_cert: Option<PathBuf>,

    /// TLS private key (PEM)
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
}

impl HttpFlags {
    /// The paths are absolute, since a server that is running has another folder.
    pub fn web_options(&self, options: &Options) -> WebOptions {
        let tls = self.tls_cert.as_ref().zip(self.tls_key.as_ref());
        let tls = tls.map(|(chain, key)| (options.resolve(chain), options.resolve(key)));
        WebOptions { address: self.http, tls, public_url: self.public_url.clone(), keeps_server: false }
    }
}
