//! The connection to the session, which is on a thread of this process or in a server. The commands are the same for
//! both.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use futures::future::{FutureExt, LocalBoxFuture};
use pinion::AgentSession;
use pinion::runtime::access::EditorLink;
use pinion::types::Event;
use pinion_rpc::answer::Answer;
use pinion_rpc::{
    Command, DialogAnswer, Dispatcher, Ending, Input, Record, Refusal, Response, Sink, UiMethod, UiRequest,
};
use pinion_serve::{Client, Sharing, Target};
use tokio::sync::{Notify, mpsc, oneshot};

use crate::state::{EventQueue, UiEvent};

/// The session's thread gets as much stack as the main thread has.
const STACK_BYTES: usize = 8 << 20;

pub enum Connection {
    InProcess {
        inputs: mpsc::UnboundedSender<Input>,
        sink: Arc<LocalSink>,
        stop: Arc<Notify>,
        closed: tokio::sync::Mutex<oneshot::Receiver<pinion::Result<()>>>,
    },
    Served(Served),
}

/// A session in a server.
pub struct Served {
    /// The connection to the server.
    pub client: Client,
    /// The session to attach to.
    pub target: Target,
    /// Whether the server has the same files as this process.
    pub is_local: bool,
}

/// Takes what the session's thread sends.
pub struct LocalSink {
    events: Arc<EventQueue>,
    count: AtomicU64,
    waiting: Mutex<HashMap<u64, oneshot::Sender<Response>>>,
    sharing: Arc<Sharing>,
}

impl LocalSink {
    pub fn new(events: Arc<EventQueue>) -> Arc<Self> {
        Arc::new(Self { events, count: 0.into(), waiting: Mutex::default(), sharing: Arc::default() })
    }
}

impl Sink for LocalSink {
    fn events(&self, events: &[Event]) {
        self.sharing.events(events);
        self.events.post(UiEvent::Events(events.into()));
    }

    fn open_editor(&self, link: EditorLink) -> bool {
        self.events.post(UiEvent::Editor(link));
        true
    }

    fn record(&self, record: Record) {
        let Some(record) = self.sharing.record(record) else { return };
        match record {
            Record::Response(response) => {
                let waiting = response.id.as_ref().and_then(|id| self.waiting.lock().unwrap().remove(&id.as_u64()?));
                _ = waiting.map(|waiting| waiting.send(response));
            }
            // pinion's own notices also come before the session is open, and after the screen has gone.
            Record::ExtensionUiRequest(UiRequest {
                plugin: None,
                method: UiMethod::Notify { message, notify_type },
                ..
            }) => self.events.note(notify_type, message),
            record => self.events.post(UiEvent::Record(record.into())),
        }
    }
}

impl Connection {
    /// Returns once the session's first records are posted.
    pub fn in_process(dispatcher: Dispatcher, sink: Arc<LocalSink>, session: Arc<AgentSession>) -> Result<Self> {
        let ((inputs, mut commands), (close, closed)) = (mpsc::unbounded_channel(), oneshot::channel());
        let (runtime, stop, (begin, begun)) =
            (tokio::runtime::Handle::current(), Arc::<Notify>::default(), std::sync::mpsc::channel());
        let stopped = stop.clone();
        let drive = move || {
            let input = futures::stream::poll_fn(|context| commands.poll_recv(context).map(|next| next.map(Ok)));
            let stop = async {
                _ = begin.send(());
                stopped.notified().map(|()| Ending::Abort).await
            };
            _ = close.send(runtime.block_on(dispatcher.drive(session, input, stop)));
        };
        std::thread::Builder::new().name("session".into()).stack_size(STACK_BYTES).spawn(drive)?;
        begun.recv().context("The session failed to start")?;
        Ok(Self::InProcess { inputs, sink, stop, closed: closed.into() })
    }

    /// Sends a command at once, whether or not the answer is awaited.
    pub fn send(&self, command: Command) -> LocalBoxFuture<'static, Result<Answer, Refusal>> {
        let (inputs, sink) = match self {
            Self::InProcess { inputs, sink, .. } => (inputs, sink),
            Self::Served(Served { client, .. }) => return client.send(command).boxed_local(),
        };
        let (id, name, (waiting, response)) =
            (sink.count.fetch_add(1, Ordering::Relaxed), command.name(), oneshot::channel());
        sink.waiting.lock().unwrap().insert(id, waiting);
        _ = inputs.send(Input { id: Some(id.into()), command });
        async move { response.await.map_err(|_| Refusal::new(name, "The session has ended."))?.into_result() }
            .boxed_local()
    }

    pub fn answer(&self, dialog: &str, answer: DialogAnswer) {
        match self {
            Self::InProcess { inputs, .. } => {
                _ = inputs.send(Input { id: Some(dialog.into()), command: Command::ExtensionUiResponse(answer) })
            }
            Self::Served(Served { client, .. }) => client.answer(dialog, answer),
        }
    }

    /// Lets the clients of the server in `folder` join a session of this process.
    pub async fn share(&self, folder: PathBuf) -> Result<()> {
        let Self::InProcess { inputs, sink, .. } = self else { return Ok(()) };
        let inputs = inputs.clone();
        Ok(sink.sharing.start(folder, move |input| _ = inputs.send(input)).await?)
    }

    /// Closes a session of this process. A served session goes on.
    pub async fn close(&self) -> Result<()> {
        let Self::InProcess { stop, closed, sink, .. } = self else { return Ok(()) };
        sink.sharing.stop();
        stop.notify_one();
        Ok((&mut *closed.lock().await).await.context("The session has failed")??)
    }
}
