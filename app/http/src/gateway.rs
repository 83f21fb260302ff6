//! Opens and closes the listener, and takes its connections.

use std::fs::{self, File};
use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use axum::Router;
use futures::future::{BoxFuture, FutureExt};
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use pinion_config::{PORT_IN_USE_FILE, USUAL_PORT_FILE};
use pinion_serve::{Error, Link, Listener, Registry, Result, ServerDir, Web, WebOptions};
use tokio::sync::Mutex;
use tokio::task::JoinHandle;

use crate::api;
use crate::devices::Devices;
use crate::origins::{Origins, public_url};
use crate::site::Site;

const MAX_CONNECTIONS: usize = 4096;
const HEADER_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_HEADER_BYTES: usize = 64 << 10;

/// Serves a server's sessions over HTTP, once it is asked to.
pub struct Gateway {
    /// The registry holds the gateway.
    registry: Weak<Registry>,
    open: Mutex<Option<Open>>,
    keeps_server: AtomicBool,
}

struct Open {
    site: Arc<Site>,
    tls: Option<(PathBuf, PathBuf)>,
    accepting: JoinHandle<()>,
    /// The sandbox of any session refuses the port in this file while it is locked.
    _port_in_use: File,
}

impl Gateway {
    /// Makes a gateway that does not listen yet.
    pub fn new(registry: &Arc<Registry>) -> Self {
        Self { registry: Arc::downgrade(registry), open: Mutex::default(), keeps_server: false.into() }
    }

    /// Starts to serve if it does not yet. Returns its address as a URL.
    pub async fn listen(&self, options: WebOptions) -> Result<String> {
        let origins = self.site(options).await?.origins.read().unwrap().clone();
        Ok(origins.own().unwrap_or_else(|| format!("https://{}", origins.address)))
    }

    async fn site(&self, options: WebOptions) -> Result<Arc<Site>> {
        let (public, mut open) = (options.public_url.as_deref().map(public_url).transpose()?, self.open.lock().await);
        let Open { site, tls, .. } = match &mut *open {
            Some(open) => open,
            None => open.insert(self.start(&options).await?),
        };
        let mut origins = site.origins.write().unwrap();
        let is_there = |wanted: SocketAddr| {
            wanted.ip() == origins.address.ip() && [0, origins.address.port()].contains(&wanted.port())
        };
        if !options.address.is_none_or(is_there) || options.tls.is_some() && options.tls != *tls {
            return Err(Error::Refused(format!(
                "The server already serves HTTP at {}. To change that, run `pinion web --close` first.",
                origins.address
            )));
        }
        origins.public = public.or(origins.public.take());
        self.keeps_server.fetch_or(options.keeps_server, Ordering::Relaxed);
        Ok(site.clone())
    }

    async fn start(&self, options: &WebOptions) -> Result<Open> {
        let registry = self.registry.upgrade().ok_or(Error::Io("The server is shutting down.".into()))?;
        let folder = registry.options.server_dir()?;
        let unwritable = |cause| Error::Io(format!("Cannot write in {}: {cause}.", folder.display()));
        let tls = options.tls.as_ref().map(|(chain, key)| (&**chain, &**key));
        // A browser stays signed in only while the port stays the same.
        let usual = fs::read_to_string(folder.join(USUAL_PORT_FILE)).ok().and_then(|text| text.trim().parse().ok());
        let on_loopback = |port| SocketAddr::from((Ipv4Addr::LOCALHOST, port));
        let listener = match Listener::tcp(options.address.unwrap_or(on_loopback(usual.unwrap_or(0))), tls).await {
            Err(_) if options.address.is_none() => Listener::tcp(on_loopback(0), tls).await?,
            bound => bound?,
        };
        let address = listener.address().expect("the listener is for TCP");
        let port = format!("{}\n", address.port());
        if options.address.is_none() {
            pinion_files::replace_private(&folder.join(USUAL_PORT_FILE), port.as_bytes()).map_err(unwritable)?;
        }
        let mut port_in_use = File::create(folder.join(PORT_IN_USE_FILE)).map_err(unwritable)?;
        port_in_use.write_all(port.as_bytes()).and_then(|()| port_in_use.lock()).map_err(unwritable)?;
        let site = Arc::new(Site {
            registry,
            origins: Origins { address, certificate: listener.certificate().cloned(), public: None }.into(),
            token: blake3::hash(ServerDir(folder.clone()).token()?.as_bytes()),
            cookie_name: format!("pinion-{:.8}", blake3::hash(folder.as_os_str().as_encoded_bytes()).to_hex().as_str()),
            devices: Devices::of(&folder),
            codes: Default::default(),
            throttle: Default::default(),
            connections: Default::default(),
            closed: Default::default(),
        });
        let accepting = tokio::spawn(accept(listener, site.clone(), api::router(site.clone())));
        Ok(Open { site, tls: options.tls.clone(), accepting, _port_in_use: port_in_use })
    }
}

impl Web for Gateway {
    fn open(&self, options: WebOptions) -> BoxFuture<'_, Result<Link>> {
        Box::pin(async {
            let site = self.site(options).await?;
            let origins = site.origins.read().unwrap();
            // A fragment is sent to no server, so no log has the code and no preview uses it up.
            let url = format!("{}/#code={}", origins.for_links()?, site.codes.make(Instant::now()));
            Ok(Link { url, is_public: origins.is_public() })
        })
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            let Some(Open { site, accepting, .. }) = self.open.lock().await.take() else { return };
            self.keeps_server.store(false, Ordering::Relaxed);
            site.closed.cancel();
            _ = accepting.await;
        })
    }

    fn is_in_use(&self) -> bool {
        let has_clients = |open: &Open| !open.site.connections.is_empty();
        self.keeps_server.load(Ordering::Relaxed)
            || self.open.try_lock().is_ok_and(|open| open.as_ref().is_some_and(has_clients))
    }
}

async fn accept(listener: Listener, site: Arc<Site>, router: Router) {
    while let Some(accepted) = site.closed.run_until_cancelled(listener.accept()).await {
        let Ok((handshake, Some(peer))) = accepted else {
            // The process is out of descriptors, which takes time to mend.
            tokio::time::sleep(Duration::from_secs(1)).await;
            continue;
        };
        if site.connections.len() >= MAX_CONNECTIONS {
            continue;
        }
        let router = TowerToHyperService::new(router.clone());
        let service = service_fn(move |mut request: hyper::Request<hyper::body::Incoming>| {
            request.extensions_mut().insert(peer);
            router.call(request)
        });
        let serving = async move {
            let mut http = hyper::server::conn::http1::Builder::new();
            http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT).max_buf_size(MAX_HEADER_BYTES);
            http.serve_connection(TokioIo::new(handshake.await.ok()?), service).with_upgrades().await.ok()
        };
        site.connections.spawn(site.closed.clone().run_until_cancelled_owned(serving.boxed()));
    }
}
