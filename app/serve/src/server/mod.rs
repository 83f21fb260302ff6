//! Hosts many sessions, for clients that come and go.

mod connection;
mod hosted;
mod journal;
mod outbox;
mod registry;
mod replica;
mod run_file;

use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use pinion::{Budget, Notice, Options};
use pinion_rpc::{Command, Input};
use registry::Registry;
use run_file::RunFile;
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout};

use crate::directory::ServerDir;
use crate::transport::CONNECT_TIMEOUT;
use crate::{Listener, Result};

const MAX_CONNECTIONS: usize = 4096;
const SWEEP_INTERVALS: (Duration, Duration) = (Duration::from_millis(50), Duration::from_secs(30));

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
                    if self.registry.sweep(self.idle_timeout).await || !connections.is_empty() {
                        last_used = Instant::now();
                    } else if self.exits_when_idle && last_used.elapsed() > self.idle_timeout {
                        return;
                    }
                }
                Some(next) = accepted.next() => match next {
                    Ok(_) if connections.len() >= MAX_CONNECTIONS => {}
                    Ok(handshake) => {
                        let (registry, token) = (self.registry.clone(), self.token);
                        connections.spawn(async move {
                            if let Ok(Ok(stream)) = timeout(CONNECT_TIMEOUT, handshake).await {
                                connection::serve(&registry, token, stream).await;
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
        let attached = self.registry.attach(target.clone(), None, budget).await.and_then(|subscription| {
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
