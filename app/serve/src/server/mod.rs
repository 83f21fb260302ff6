//! Hosts many sessions, for clients that come and go.

mod connection;
mod hosted;
mod journal;
mod outbox;
mod registry;
pub(crate) mod replica;
mod run_file;
mod saved;
pub(crate) mod shared;
mod subscription;

use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::future::BoxFuture;
use pinion::{Budget, Notice, Options};
use pinion_rpc::{Command, Input};
use run_file::RunFile;
use tokio::task::JoinSet;
use tokio::time::Instant;

use crate::directory::ServerDir;
use crate::{Link, Listener, Result, WebOptions};

pub use journal::{Change, Unread};
pub use registry::Registry;
pub use saved::unix_ms;
pub use subscription::Subscription;

const MAX_CONNECTIONS: usize = 4096;
const SWEEP_INTERVALS: (Duration, Duration) = (Duration::from_millis(50), Duration::from_secs(30));

/// What serves a server's sessions over HTTP. It lies above this crate.
pub trait Web: Send + Sync {
    /// Starts to serve if it does not yet, and makes a link that signs a browser in.
    fn open(&self, options: WebOptions) -> BoxFuture<'_, Result<Link>>;
    /// Stops serving, and closes its connections.
    fn close(&self) -> BoxFuture<'_, ()>;
    /// Returns whether the server has to stay for it.
    fn is_in_use(&self) -> bool;
}

/// The one server of an agent directory.
pub struct Server {
    /// The sockets to serve, beginning with the Unix socket. Add more before [`run`](Self::run).
    pub listeners: Vec<Listener>,
    /// How long a session stays loaded with no client, no run and no job.
    pub idle_timeout: Duration,
    /// Whether the server ends once it has had no session and no client for that long.
    pub exits_when_idle: bool,
    registry: Arc<Registry>,
    directory: ServerDir,
    token: blake3::Hash,
    _lock: File,
}

impl Server {
    /// Takes the agent directory's socket. Each session begins from `options`, and all share one engine.
    pub fn bind(options: Options) -> Result<Self> {
        let directory = ServerDir(options.server_dir()?);
        let (lock, token) = (directory.claim()?, directory.make_token()?);
        Ok(Self {
            listeners: vec![Listener::unix(directory.bind()?)],
            idle_timeout: Duration::from_secs(600),
            exits_when_idle: false,
            registry: Arc::new(Registry::new(options, directory.0.clone())),
            token: blake3::hash(token.as_bytes()),
            directory,
            _lock: lock,
        })
    }

    /// Returns the server's sessions.
    pub fn registry(&self) -> &Arc<Registry> {
        &self.registry
    }

    /// Lets clients ask for the page. Only the first call counts.
    pub fn offer_web(&self, web: impl Web + 'static) {
        _ = self.registry.web.set(Box::new(web));
    }

    /// Picks up the runs that the last server left, and serves until `stop` returns. Then it leaves its own to the
    /// next.
    pub async fn run(self, stop: impl Future) {
        let mut connections = JoinSet::new();
        tokio::select! {
            _ = stop => {}
            () = self.serve(&mut connections) => {}
        }
        self.directory.remove_socket();
        // The connections end first, so that clients take this for a lost connection and wait for the next server.
        connections.shutdown().await;
        if let Some(web) = self.registry.web.get() {
            web.close().await;
        }
        self.registry.suspend().await;
    }

    async fn serve(&self, connections: &mut JoinSet<()>) {
        for run_file in RunFile::all_in(&self.directory.0) {
            self.resume_run(run_file).await;
        }
        let accepted = self.listeners.iter().map(|listener| {
            Box::pin(futures::stream::unfold(listener, async |listener| Some((listener.accept().await, listener))))
        });
        let (mut accepted, mut last_used) = (futures::stream::select_all(accepted), Instant::now());
        let mut sweeps = tokio::time::interval((self.idle_timeout / 4).clamp(SWEEP_INTERVALS.0, SWEEP_INTERVALS.1));
        loop {
            tokio::select! {
                Some(_) = connections.join_next() => last_used = Instant::now(),
                _ = sweeps.tick() => {
                    let has_clients = !connections.is_empty() || self.registry.web.get().is_some_and(|web| web.is_in_use());
                    if self.registry.sweep(self.idle_timeout).await || has_clients {
                        last_used = Instant::now();
                    } else if self.exits_when_idle && last_used.elapsed() > self.idle_timeout {
                        return;
                    }
                }
                Some(next) = accepted.next() => match next {
                    Ok(_) if connections.len() >= MAX_CONNECTIONS => {}
                    Ok((handshake, _)) => {
                        let (registry, token) = (self.registry.clone(), self.token);
                        connections.spawn(async move {
                            if let Ok(stream) = handshake.await {
                                connection::serve_stream(&registry, token, stream).await;
                            }
                        });
                    }
                    Err(cause) => {
                        self.log(Notice::Warning(format!("Cannot accept a connection: {cause}.")));
                        tokio::time::sleep(Duration::from_secs(1)).await;
                    }
                },
            }
        }
    }

    async fn resume_run(&self, run_file: RunFile) {
        let (RunFile { target, max_turns, max_cost, .. }, own) = (&run_file, self.registry.options.budget);
        let budget = Budget { turns: own.turns.or(*max_turns), cost: own.cost.or(*max_cost), ..own };
        let location = target.session.clone().unwrap_or_default();
        let attached = self.registry.attach_within(target.clone(), None, budget).await.and_then(|subscription| {
            let session = subscription.hosted.session().filter(|session| session.can_resume());
            Ok(session.map(|session| session.keep_allowance()).transpose()?.map(|()| subscription))
        });
        match attached {
            Ok(Some(subscription)) => {
                self.log(Notice::Info(format!("Resuming the interrupted run of {location}")));
                let input = Input { id: None, command: Command::Continue };
                return subscription.hosted.submit(input, Box::new(drop)).await;
            }
            Ok(None) => {}
            Err(error) => {
                self.log(Notice::Warning(format!("Cannot resume the interrupted run of {location}. {error}")))
            }
        }
        run_file.clear();
    }

    fn log(&self, notice: Notice) {
        (self.registry.options.notices)(notice);
    }
}
