//! Offers a terminal's own session to the local server's clients. The session stays where it is, with its flags and
//! its running commands.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use pinion::types::Event;
use pinion_rpc::{Command, HistoryChange, Input, Record, UiMethod, UiRequest};
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::task::RETRY_DELAYS;
use crate::directory::ServerDir;
use crate::protocol::{Position, Request, VERSION};
use crate::server::replica::Replica;
use crate::server::shared::Order;
use crate::transport::{Connected, handshake};
use crate::wire::{self, MAX_REPLY_BYTES};
use crate::{Error, Result};

/// A server that falls this far behind is sent a new snapshot, so the session never waits for it.
const MAX_UNSENT: usize = 4096;
/// The id of a command from the server is wrapped in an object with this field, which tells it from the terminal's.
const SHARED_ID: &str = "shared";

/// Follows a session from its start, so that it can be shared at any moment of a run.
#[derive(Default)]
pub struct Sharing {
    state: Mutex<State>,
    task: Mutex<Option<AbortOnDropHandle<()>>>,
}

#[derive(Default)]
struct State {
    replica: Replica,
    /// Takes the records for the server. Dropping it ends the connection, and another one begins.
    unsent: Option<mpsc::Sender<Vec<Record>>>,
}

/// A connection on which the server has listed the session.
struct Joined {
    connected: Connected,
    unsent: mpsc::Receiver<Vec<Record>>,
}

impl Sharing {
    /// Takes the session's events.
    pub fn events(&self, events: &[Event]) {
        let mut state = self.state.lock().unwrap();
        state.send(|| events.iter().cloned().map(Record::Event).collect());
        events.iter().for_each(|event| state.replica.handle(event));
    }

    /// Takes any other record. Returns it, unless it is meant only for the server's clients.
    pub fn record(&self, mut record: Record) -> Option<Record> {
        let mut state = self.state.lock().unwrap();
        match &mut record {
            Record::Response(pinion_rpc::Response { id, .. }) | Record::BashExecutionUpdate { id, .. } => {
                let Some(own) = id.as_mut().and_then(|id| id.get_mut(SHARED_ID)).map(Value::take) else {
                    return Some(record);
                };
                *id = Some(own);
                state.send(|| vec![record]);
                return None;
            }
            Record::ExtensionUiRequest(UiRequest { method: UiMethod::Take { .. }, .. }) => return Some(record),
            // The server knows a session by its location, so the next one gets a connection of its own.
            Record::Status(status) if status.location != state.replica.status.location => state.unsent = None,
            _ => {}
        }
        state.send(|| vec![record.clone()]);
        state.replica.apply(record.clone(), true);
        Some(record)
    }

    /// Shares the session with the server in `folder`, and with any that follows it, until a client stops the session.
    ///
    /// `run` gets the clients' commands.
    pub async fn start(self: &Arc<Self>, folder: PathBuf, run: impl Fn(Input) + Send + Sync + 'static) -> Result<()> {
        if self.state.lock().unwrap().unsent.as_ref().is_some_and(|unsent| !unsent.is_closed()) {
            return Ok(());
        }
        self.stop();
        let (directory, sharing) = (ServerDir(folder), self.clone());
        let mut joined = self.join(&directory).await?;
        let task = tokio::spawn(async move {
            while joined.relay(&run).await.is_none() {
                let mut pause = RETRY_DELAYS.0;
                joined = loop {
                    tokio::time::sleep(pause).await;
                    match sharing.join(&directory).await {
                        Ok(joined) => break joined,
                        Err(_) => pause = (pause * 2).min(RETRY_DELAYS.1),
                    }
                };
            }
            run(Input { id: None, command: Command::Interrupt });
        });
        *self.task.lock().unwrap() = Some(AbortOnDropHandle::new(task));
        Ok(())
    }

    /// Ends the sharing.
    pub fn stop(&self) {
        self.task.lock().unwrap().take();
        self.state.lock().unwrap().unsent = None;
    }

    async fn join(&self, directory: &ServerDir) -> Result<Joined> {
        let stream = Box::new(directory.connect().await?);
        let mut connected =
            handshake(stream, Request::Share { version: VERSION, token: Some(directory.token()?) }).await?;
        let (sender, unsent) = mpsc::channel(MAX_UNSENT);
        let snapshot = {
            let mut state = self.state.lock().unwrap();
            state.unsent = Some(sender);
            state.replica.snapshot(Position::default())
        };
        let history = Record::History { change: HistoryChange::Opened, messages: snapshot.messages };
        let records = [Record::Status(snapshot.status), Record::Offers(snapshot.offers), history];
        let records: Vec<_> = records.into_iter().chain(snapshot.ongoing).collect();
        _ = connected.writer.write_all(&wire::encode(&records, MAX_REPLY_BYTES).map_err(Error::Refused)?).await;
        match connected.frames.next().await.map_err(Error::Io)? {
            Some(Order::Listed) => Ok(Joined { connected, unsent }),
            _ => Err(Error::Refused("The server did not take this session. Restart the server.".into())),
        }
    }
}

impl State {
    fn send(&mut self, records: impl FnOnce() -> Vec<Record>) {
        self.unsent.take_if(|unsent| unsent.try_send(records()).is_err());
    }
}

impl Joined {
    /// Returns `None` once the connection has ended, and `Some` if a client has stopped the session.
    async fn relay(self, run: impl Fn(Input)) -> Option<()> {
        let Self { connected: Connected { mut frames, mut writer }, mut unsent } = self;
        let writing = async {
            loop {
                writer.write_all(&wire::encode(&unsent.recv().await?, MAX_REPLY_BYTES).ok()?).await.ok()?;
            }
        };
        let reading = async {
            while let Order::Run(mut input) = frames.next().await.ok()?? {
                if !matches!(input.command, Command::ExtensionUiResponse(_)) {
                    input.id = Some(serde_json::json!({SHARED_ID: input.id}));
                }
                run(*input);
            }
            Some(())
        };
        tokio::select! {
            ended = writing => ended,
            ended = reading => ended,
        }
    }
}
