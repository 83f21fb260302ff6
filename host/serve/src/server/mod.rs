//! Hosts many sessions, for clients that come and go.

mod connection;
mod journal;
mod marks;
mod outbox;
mod picture;
mod room;
mod rooms;

use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use marks::{Mark, Run};
use pinion::{Budget, Notice, Options};
use pinion_rpc::{Command, Input};
use rooms::Rooms;
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout};

use crate::home::Home;
use crate::transport::PATIENCE;
use crate::{Listener, Result};

const MAX_CONNECTIONS: usize = 4096;
const SWEEPS: (Duration, Duration) = (Duration::from_millis(50), Duration::from_secs(30));

/// The one server of an agent directory.
pub struct Server {
    /// Its Unix socket. Add more before it [`run`](Self::run)s.
    pub listeners: Vec<Listener>,
    /// How long a session stays loaded with no client, no run and no job.
    pub idle_timeout: Duration,
    /// Whether it ends once it has had no session and no client for that long.
    pub exits_when_idle: bool,
    rooms: Arc<Rooms>,
    home: Home,
    token: blake3::Hash,
    _lock: File,
}

impl Server {
    /// Takes the agent directory's socket. Each session begins from `options`, and all share one engine.
    pub fn bind(options: Options) -> Result<Self> {
        let home = Home(options.server_dir()?);
        let (lock, token) = (home.claim()?, home.make_token()?);
        Ok(Self {
            listeners: vec![Listener::unix(home.bind()?)],
            idle_timeout: Duration::from_secs(600),
            exits_when_idle: false,
            rooms: Arc::new(Rooms::new(options, home.0.clone())),
            token: blake3::hash(token.as_bytes()),
            home,
            _lock: lock,
        })
    }

    /// Picks up the runs that the last server left, and serves until `stop` returns. Then it leaves its own to the next.
    pub async fn run(self, stop: impl Future) {
        let mut connections = JoinSet::new();
        tokio::select! {
            _ = stop => {}
            () = self.serve(&mut connections) => {}
        }
        self.home.remove_socket();
        // They go first, so that clients take this for a lost connection and wait for the next server.
        connections.shutdown().await;
        self.rooms.suspend().await;
    }

    async fn serve(&self, connections: &mut JoinSet<()>) {
        for mark in Mark::all_in(&self.home.0) {
            self.pick_up(mark).await;
        }
        let accepted = self.listeners.iter().map(|listener| {
            Box::pin(futures::stream::unfold(listener, async |listener| Some((listener.accept().await, listener))))
        });
        let (mut accepted, mut last_used) = (futures::stream::select_all(accepted), Instant::now());
        let mut sweeps = tokio::time::interval((self.idle_timeout / 4).clamp(SWEEPS.0, SWEEPS.1));
        loop {
            tokio::select! {
                Some(_) = connections.join_next() => last_used = Instant::now(),
                _ = sweeps.tick() => {
                    if self.rooms.sweep(self.idle_timeout).await || !connections.is_empty() {
                        last_used = Instant::now();
                    } else if self.exits_when_idle && last_used.elapsed() > self.idle_timeout {
                        return;
                    }
                }
                Some(next) = accepted.next() => match next {
                    Ok(_) if connections.len() >= MAX_CONNECTIONS => {}
                    Ok(handshake) => {
                        let (rooms, token) = (self.rooms.clone(), self.token);
                        connections.spawn(async move {
                            if let Ok(Ok(stream)) = timeout(PATIENCE, handshake).await {
                                connection::serve(&rooms, token, stream).await;
                            }
                        });
                    }
                    Err(cause) => {
                        self.tell(Notice::Warning(format!("A connection cannot be taken: {cause}.")));
                        tokio::time::sleep(Duration::from_secs(1)).await;
                    }
                },
            }
        }
    }

    async fn pick_up(&self, mark: Mark) {
        let (Run { target, max_turns, max_cost }, own) = (&mark.run, self.rooms.options.budget);
        let budget = Budget { turns: own.turns.or(*max_turns), cost: own.cost.or(*max_cost), ..own };
        let location = target.session.clone().unwrap_or_default();
        let entered = self.rooms.enter_with(target.clone(), None, budget).await.and_then(|seat| {
            let session = seat.room.session().filter(|session| session.agent().can_resume());
            Ok(session.map(|session| session.keep_allowance()).transpose()?.map(|()| seat))
        });
        match entered {
            Ok(Some(seat)) => {
                self.tell(Notice::Info(format!("Going on with the interrupted run of {location}")));
                return seat.room.submit(Input { id: None, command: Command::Continue }, Box::new(drop)).await;
            }
            Ok(None) => {}
            Err(error) => {
                self.tell(Notice::Warning(format!("The interrupted run of {location} cannot go on. {error}")))
            }
        }
        mark.clear();
    }

    fn tell(&self, notice: Notice) {
        (self.rooms.options.notices)(notice);
    }
}
