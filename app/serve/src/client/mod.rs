//! A program's handle on a server.

mod sharing;
mod start;
mod task;

use std::sync::Arc;

use pinion_rpc::answer::Answer;
use pinion_rpc::{Command, DialogAnswer, Input, Record, Refusal};
use task::{ClientTask, Job, Operation};
use tokio::sync::{mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;

use crate::protocol::Frame;
use crate::{Address, Error, Link, Result, Snapshot, Summary, Target, WebOptions};

pub use sharing::Sharing;
pub use start::start_server;

/// What a client is told of its session, in order.
#[derive(Clone, Debug)]
pub enum Update {
    /// The whole state. It comes first, and again after a change of session, a restart of the server, or falling far
    /// behind.
    Snapshot(Box<Snapshot>),
    /// What happened next.
    Change {
        /// The change's number, which is one more than that of the last change or snapshot.
        seq: u64,
        /// The change's records, most of which are events.
        records: Vec<Record>,
    },
    /// The connection has dropped, for this reason. The client tries again until it is dropped.
    Disconnected(String),
    /// The connection is back, and the client has caught up.
    Reconnected,
    /// The session is no longer followed, for this reason.
    Detached(String),
}

/// A connection that mends itself. Dropping it leaves the session running.
///
/// After a drop it goes on with the next change, and sends again the prompts that had no answer, which then run once.
/// Any other command that had none fails.
pub struct Client {
    jobs: mpsc::UnboundedSender<Job>,
    _task: AbortOnDropHandle<()>,
}

impl Client {
    /// Connects to a server. Fails if there is none now.
    pub async fn connect(address: Address) -> Result<Self> {
        let (connected, (jobs, waiting)) = (address.handshake().await?, mpsc::unbounded_channel());
        Ok(Self { jobs, _task: AbortOnDropHandle::new(tokio::spawn(ClientTask::new(address, waiting).run(connected))) })
    }

    /// Follows a session, in place of any other. `listener` has had the snapshot by the time this returns, and it
    /// hears what a command has changed before the command's answer comes. While it blocks, nothing is read.
    pub async fn attach(&self, target: Target, listener: impl Fn(Update) + Send + Sync + 'static) -> Result<()> {
        self.ask(Operation::Attach(target, Arc::new(listener))).await.map(drop)
    }

    /// Lists the sessions that are loaded, and the last that were.
    pub async fn sessions(&self) -> Result<Vec<Summary>> {
        match self.ask(Operation::List).await? {
            Frame::Sessions { sessions, .. } => Ok(sessions),
            _ => Err(Error::Io("Invalid reply from the server: expected a list.".into())),
        }
    }

    /// Aborts a session's work and unloads it. `session` is a location, or an id or its start or end.
    pub async fn stop(&self, session: &str) -> Result<()> {
        self.ask(Operation::Stop(session.into())).await.map(drop)
    }

    /// Has the server serve its page, and returns a link that signs one browser in.
    pub async fn open_web(&self, options: WebOptions) -> Result<Link> {
        match self.ask(Operation::OpenWeb(options)).await? {
            Frame::Link { link, .. } => Ok(link),
            _ => Err(Error::Refused("The server is of an older pinion, which has no page. Restart it.".into())),
        }
    }

    /// Has the server stop serving HTTP.
    pub async fn close_web(&self) -> Result<()> {
        self.ask(Operation::CloseWeb).await.map(drop)
    }

    /// Sends a command to the session at once, whether or not its answer is awaited. A prompt is answered once it is
    /// saved.
    pub fn send(&self, command: Command) -> impl Future<Output = std::result::Result<Answer, Refusal>> + use<> {
        let (name, answer) = (command.name(), self.ask(Operation::Command(Input { id: None, command }.into())));
        async move {
            match answer.await {
                Ok(Frame::Response(response)) => response.into_result(),
                Ok(_) => Err(Refusal::new(name, "Invalid reply from the server: expected a response.")),
                Err(error) => Err(Refusal::new(name, error.to_string())),
            }
        }
    }

    /// Answers the dialog with this id. The first client to do so wins.
    pub fn answer(&self, dialog: &str, answer: DialogAnswer) {
        let input = Input { id: Some(dialog.into()), command: Command::ExtensionUiResponse(answer) };
        drop(self.ask(Operation::Command(input.into())));
    }

    fn ask(&self, operation: Operation) -> impl Future<Output = Result<Frame>> + use<> {
        let (reply, replied) = oneshot::channel();
        _ = self.jobs.send(Job { operation, reply });
        async move {
            match replied.await.unwrap_or_else(|_| Err(Error::Io("The connection to the server was closed.".into())))? {
                Frame::Refused { error, .. } => Err(Error::Refused(error)),
                frame => Ok(frame),
            }
        }
    }
}
