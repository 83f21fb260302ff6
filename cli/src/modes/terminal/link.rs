//! The way to the session, which is on a thread of this process or in a server. The commands are the same for both.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use futures::future::{FutureExt, LocalBoxFuture};
use pinion::AgentSession;
use pinion::types::Event;
use pinion_rpc::answer::Answer;
use pinion_rpc::{Command, DialogAnswer, Ending, Front, Input, Record, Refusal, Response, Sink, UiMethod, UiRequest};
use pinion_serve::Client;
use tokio::sync::{Notify, mpsc, oneshot};

use super::inbox::{Inbox, Mail};

/// As much as the main thread has.
const STACK_BYTES: usize = 8 << 20;

pub enum Link {
    Own(Own),
    /// `is_near` if the server has the same files as this process.
    Served {
        client: Client,
        is_near: bool,
    },
}

pub struct Own {
    inputs: mpsc::UnboundedSender<Input>,
    post: Arc<Post>,
    stop: Arc<Notify>,
    closed: tokio::sync::Mutex<oneshot::Receiver<pinion::Result<()>>>,
}

/// Takes what the session's thread sends.
pub struct Post {
    inbox: Arc<Inbox>,
    count: AtomicU64,
    waiting: Mutex<HashMap<u64, oneshot::Sender<Response>>>,
}

impl Post {
    pub fn new(inbox: Arc<Inbox>) -> Arc<Self> {
        Arc::new(Self { inbox, count: 0.into(), waiting: Mutex::default() })
    }
}

impl Sink for Post {
    fn events(&self, events: &[Event]) {
        self.inbox.post(Mail::Events(events.into()));
    }

    fn record(&self, record: Record) {
        match record {
            Record::Response(response) => {
                let waiting = response.id.as_ref().and_then(|id| self.waiting.lock().unwrap().remove(&id.as_u64()?));
                _ = waiting.map(|waiting| waiting.send(response));
            }
            // These also come before the session is open, and after the screen has gone.
            Record::ExtensionUiRequest(UiRequest {
                plugin: None,
                method: UiMethod::Notify { message, notify_type },
                ..
            }) => {
                self.inbox.note(notify_type, &message);
            }
            record => self.inbox.post(Mail::Record(record.into())),
        }
    }
}

impl Link {
    /// Returns once the session's first records are posted.
    pub fn own(front: Front, post: Arc<Post>, session: Arc<AgentSession>) -> Result<Self> {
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
            _ = close.send(runtime.block_on(front.drive(session, input, stop)));
        };
        std::thread::Builder::new().name("session".into()).stack_size(STACK_BYTES).spawn(drive)?;
        begun.recv().context("The session failed as it began")?;
        Ok(Self::Own(Own { inputs, post, stop, closed: closed.into() }))
    }

    /// It is on its way at once, whether or not the answer is awaited.
    pub fn send(&self, command: Command) -> LocalBoxFuture<'static, Result<Answer, Refusal>> {
        let Own { inputs, post, .. } = match self {
            Self::Own(own) => own,
            Self::Served { client, .. } => return client.send(command).boxed_local(),
        };
        let (id, name, (waiting, response)) =
            (post.count.fetch_add(1, Ordering::Relaxed), command.name(), oneshot::channel());
        post.waiting.lock().unwrap().insert(id, waiting);
        _ = inputs.send(Input { id: Some(id.into()), command });
        async move { response.await.map_err(|_| Refusal::new(name, "The session has ended."))?.into_result() }
            .boxed_local()
    }

    pub fn answer(&self, dialog: &str, answer: DialogAnswer) {
        match self {
            Self::Own(own) => {
                _ = own.inputs.send(Input { id: Some(dialog.into()), command: Command::ExtensionUiResponse(answer) })
            }
            Self::Served { client, .. } => client.answer(dialog, answer),
        }
    }

    pub fn is_served(&self) -> bool {
        matches!(self, Self::Served { .. })
    }

    pub fn is_near(&self) -> bool {
        !matches!(self, Self::Served { is_near: false, .. })
    }

    /// A served session goes on.
    pub async fn close(&self) -> Result<()> {
        let Self::Own(Own { stop, closed, .. }) = self else { return Ok(()) };
        stop.notify_one();
        Ok((&mut *closed.lock().await).await.context("The session has failed")??)
    }
}
