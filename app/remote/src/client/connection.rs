//! The link to one helper, which lasts through any number of streams.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::RecvTimeoutError;
use std::sync::{Arc, LazyLock, Mutex, Weak};
use std::time::{Duration, Instant};

use pinion_config::Context;
use pinion_sandbox::Policy;
use serde::de::DeserializeOwned;
use serde_bytes::ByteBuf;
use tokio::io::AsyncWriteExt;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::{Notify, oneshot, watch};

use super::bootstrap::{Goal, Helper};
use super::container;
use super::ports::Ports;
use super::transport::{Dialer, Stream};
use crate::channel::{Channel, Channels};
use crate::link::{self, Ending, Link};
use crate::protocol::{Fault, News, Order, Report, Request, TOKEN_BYTES};

/// A stream that is silent for this long counts as broken. The helper sends a heartbeat every five seconds.
const MAX_SILENCE: Duration = Duration::from_secs(20);
const FIRST_PAUSE: Duration = Duration::from_millis(200);
const MAX_PAUSE: Duration = Duration::from_secs(10);
/// A call that the user cannot abort waits this long at most.
const MAX_WAIT: Duration = Duration::from_secs(300);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Links have a thread of their own, so that any other can block on a reply.
pub(super) static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let runtime = Builder::new_multi_thread().worker_threads(1).thread_name("remote").enable_all().build();
    runtime.expect("a thread can be started")
});

/// Runs `work` on the links' thread, and blocks until it is done.
pub(super) fn block_on<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> T {
    let (done, outcome) = std::sync::mpsc::channel();
    RUNTIME.spawn(async move { done.send(work.await).map_err(drop) });
    outcome.recv().expect("the work does not panic")
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum State {
    Up,
    Down,
    /// The helper is out of reach for good. The text is the end of a sentence.
    Gone(String),
}

/// How long a blocking call waits.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Patience {
    /// A tool waits for the connection to come back, on a thread of its own.
    ThroughDrops,
    /// The session's own thread must stay free to take an abort. What fails for a drop is not done later.
    WhileConnected,
    /// The same, but for a restriction, which is still made once the connection is back.
    Queued,
}

/// Hears of what happens to one session. It must not block.
pub(super) trait Listener: Send + Sync {
    fn on_news(self: Arc<Self>, news: News, connection: &Arc<Connection>);
    fn on_state(&self, state: &State);
    fn inform(&self, text: &str);
}

type ReplyHandler = Box<dyn FnOnce(Result<ByteBuf, Fault>) + Send>;

pub(super) struct Connection {
    pub name: String,
    pub helper: Helper,
    pub state: watch::Sender<State>,
    pub project_changed: Arc<Notify>,
    pub listeners: Mutex<HashMap<u64, Weak<dyn Listener>>>,
    link: Arc<Link>,
    channels: Arc<Channels>,
    /// This is `None` once the helper is gone.
    calls: Mutex<Option<HashMap<u64, ReplyHandler>>>,
    last_id: AtomicU64,
}

/// Cancels a call that nobody waits for any more.
struct PendingCall(Arc<Connection>, u64);

impl Drop for PendingCall {
    fn drop(&mut self) {
        if self.0.calls.lock().unwrap().as_ref().is_some_and(|calls| calls.contains_key(&self.1)) {
            self.0.send(&Order::Cancel(self.1));
        }
    }
}

impl Connection {
    /// Starts a helper. After a drop it tries for `timeout` to get back to that. An error is the end of a sentence.
    pub async fn open(
        mut dialer: Dialer,
        earlier: Option<Arc<Self>>,
        timeout: Duration,
        project_changed: Arc<Notify>,
    ) -> Result<Arc<Self>, String> {
        let guard = container::guard(&mut dialer).await.map_err(|cause| cause.to_string())?;
        let goal = earlier.as_ref().map_or(Goal::Start, |it| Goal::Replace(&it.helper));
        let ((stream, socket), link) = (dialer.dial(goal).await.map_err(|it| it.cause)?, Arc::<Link>::default());
        let (sending, mut token) = (link.clone(), [0; TOKEN_BYTES]);
        getrandom::fill(&mut token).expect("the system has random numbers");
        let connection = Arc::new(Self {
            name: dialer.address.name.clone(),
            helper: Helper { socket, token },
            state: watch::Sender::new(State::Up),
            project_changed,
            listeners: Mutex::default(),
            channels: Channels::new(move |id, event| _ = sending.send(&Order::Channel(id, event))),
            link,
            calls: Mutex::new(Some(HashMap::new())),
            last_id: 0.into(),
        });
        tokio::spawn(connection.clone().keep(dialer, stream, guard, timeout));
        Ok(connection)
    }

    async fn keep(self: Arc<Self>, dialer: Dialer, mut stream: Stream, guard: Option<Arc<Policy>>, timeout: Duration) {
        let (mut ports, mut drops) = (Ports::default(), Vec::new());
        let cause = loop {
            _ = stream.writer.write_all(&self.helper.token).await;
            let deliver = |report| self.deliver(report, &mut ports, &dialer.context);
            let ending = tokio::select! {
                ending = self.link.run(&mut stream.reader, &mut stream.writer, deliver) => ending,
                () = self.link.silence(MAX_SILENCE), if dialer.can_resume() => Ending::Lost,
            };
            match ending {
                Ending::Invalid(problem) => break problem,
                Ending::Goodbye => {
                    stream.finish().await;
                    break if self.link.is_closing() { "the session has ended" } else { "its helper was stopped" }
                        .into();
                }
                _ if !dialer.can_resume() => break stream.last_words().await,
                _ => stream.abandon(),
            }
            self.set_state(State::Down);
            // A helper that hangs up at once must not have this machine log in without a pause.
            drops.retain(|time: &Instant| time.elapsed() < MAX_PAUSE * 6);
            tokio::time::sleep(FIRST_PAUSE * drops.len().pow(2).min(50) as u32).await;
            drops.push(Instant::now());
            stream = match redial(&dialer, &self.helper, timeout).await {
                Ok(next) => next,
                Err(cause) => break cause,
            };
            self.set_state(State::Up);
        };
        guard.and_then(|policy| policy.set_aside_planted()).into_iter().for_each(|text| dialer.context.warn(text));
        self.set_state(State::Gone(cause));
        let unanswered = self.calls.lock().unwrap().take().unwrap_or_default();
        unanswered.into_values().for_each(|handler| handler(Err(self.unreachable())));
        self.channels.close_all();
    }

    fn set_state(&self, state: State) {
        self.state.send_replace(state.clone());
        let listeners: Vec<_> = self.listeners.lock().unwrap().values().filter_map(Weak::upgrade).collect();
        listeners.iter().filter(|_| !self.link.is_closing()).for_each(|listener| listener.on_state(&state));
    }

    fn deliver(self: &Arc<Self>, report: Report, ports: &mut Ports, context: &Context) -> Result<(), String> {
        match report {
            Report::Reply(id, outcome) => {
                let handler = self.calls.lock().unwrap().as_mut().and_then(|calls| calls.remove(&id));
                handler.into_iter().zip([outcome]).for_each(|(handler, outcome)| handler(outcome));
            }
            Report::Channel(id, event) => self.channels.deliver(id, event)?,
            Report::Session(id, news) => {
                let listener = self.listeners.lock().unwrap().get(&id).and_then(Weak::upgrade);
                listener.into_iter().zip([news]).for_each(|(listener, news)| listener.on_news(news, self));
            }
            Report::Ports(listed) => ports.set(listed, context, self),
            Report::ProjectChanged => self.project_changed.notify_one(),
        }
        Ok(())
    }

    /// Tells the user through one of the sessions.
    pub fn inform(&self, text: &str) {
        let listener = self.listeners.lock().unwrap().values().find_map(Weak::upgrade);
        listener.inspect(|listener| listener.inform(text));
    }

    pub fn is_gone(&self) -> bool {
        matches!(*self.state.borrow(), State::Gone(_))
    }

    /// Says why no reply comes.
    pub fn unreachable(&self) -> Fault {
        Fault::Unreachable(match &*self.state.borrow() {
            State::Gone(cause) => format!("the connection to {} was lost: {cause}", self.name),
            State::Up => format!("{} does not answer", self.name),
            State::Down => format!("the connection to {} is down. Try again once it is back", self.name),
        })
    }

    /// Returns once the connection is up or gone, so that what is aborted meanwhile is never sent.
    pub async fn settled(&self) {
        _ = self.state.subscribe().wait_for(|state| *state != State::Down).await;
    }

    /// Says goodbye, at which the helper ends all that it runs.
    pub fn close(&self) {
        self.link.close();
    }

    pub fn next_id(&self) -> u64 {
        self.last_id.fetch_add(1, Ordering::Relaxed) + 1
    }

    pub fn open_channel(&self) -> Channel {
        self.channels.open(self.next_id())
    }

    /// Sends an order that is small and holds no path, and so can always be encoded.
    pub fn send(&self, order: &Order) {
        _ = self.link.send(order);
    }

    fn submit(&self, request: Request, handler: ReplyHandler) -> u64 {
        let (id, mut handler) = (self.next_id(), Some(handler));
        if let Some(calls) = &mut *self.calls.lock().unwrap() {
            calls.extend(handler.take().map(|handler| (id, handler)));
        }
        match handler {
            Some(handler) => handler(Err(self.unreachable())),
            None => self.link.send(&Order::Call(id, request.into())).unwrap_or_else(|cause| {
                let handler = self.calls.lock().unwrap().as_mut().and_then(|calls| calls.remove(&id));
                handler.into_iter().zip([cause]).for_each(|(handler, cause)| handler(Err(cause.into())));
            }),
        }
        id
    }

    /// Sends a request whose outcome does not matter.
    pub fn notify(&self, request: Request) {
        self.submit(request, Box::new(drop));
    }

    /// Sends a request at once. Dropping the future cancels it.
    pub fn call<T: DeserializeOwned>(
        self: &Arc<Self>,
        request: Request,
    ) -> impl Future<Output = Result<T, Fault>> + use<T> {
        let (answered, answer) = oneshot::channel();
        let pending = PendingCall(self.clone(), self.submit(request, Box::new(|outcome| _ = answered.send(outcome))));
        async move { pending.0.decoded(answer.await.unwrap_or_else(|_| Err(pending.0.unreachable()))) }
    }

    /// Sends a request, and blocks until its reply. Once `should_stop` says so, it asks the helper to cut the work short.
    pub fn wait<T: DeserializeOwned>(
        &self,
        request: Request,
        patience: Patience,
        should_stop: &dyn Fn() -> bool,
    ) -> Result<T, Fault> {
        let (is_up, start) = (|| *self.state.borrow() == State::Up, Instant::now());
        if patience == Patience::WhileConnected && !is_up() {
            return Err(self.unreachable());
        }
        let (answered, answer) = std::sync::mpsc::channel();
        let mut uncancelled = Some(self.submit(request, Box::new(move |outcome| _ = answered.send(outcome))));
        loop {
            match answer.recv_timeout(POLL_INTERVAL) {
                Ok(outcome) => return self.decoded(outcome),
                Err(RecvTimeoutError::Timeout)
                    if patience == Patience::ThroughDrops || is_up() && start.elapsed() < MAX_WAIT =>
                {
                    uncancelled.take_if(|_| should_stop()).into_iter().for_each(|id| self.send(&Order::Cancel(id)));
                }
                Err(_) => {
                    uncancelled.filter(|_| patience != Patience::Queued).inspect(|id| self.send(&Order::Cancel(*id)));
                    return Err(self.unreachable());
                }
            }
        }
    }

    fn decoded<T: DeserializeOwned>(&self, outcome: Result<ByteBuf, Fault>) -> Result<T, Fault> {
        link::decode(&outcome?).map_err(|problem| Fault::Failed(format!("{} is not usable: {problem}", self.name)))
    }
}

/// Gets back to the helper. An error is the end of a sentence.
async fn redial(dialer: &Dialer, helper: &Helper, timeout: Duration) -> Result<Stream, String> {
    let (deadline, mut pause) = (Instant::now() + timeout, FIRST_PAUSE);
    loop {
        match dialer.dial(Goal::Resume(helper)).await {
            Ok((stream, _)) => return Ok(stream),
            Err(failure) if failure.is_final || Instant::now() >= deadline => return Err(failure.cause),
            Err(_) => tokio::time::sleep(pause).await,
        }
        pause = MAX_PAUSE.min(pause * 2);
    }
}
