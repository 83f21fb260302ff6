//! JSON-RPC with one server, over either transport.

pub mod headers;
mod http;
mod inbound;
mod stdio;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::future::pending;
use std::rc::Rc;

use inbound::Inbound;
use pinion_sdk::clock::monotonic_ms;
use pinion_sdk::concurrent::{spawn, timeout};
use serde_json::{Value, json};
use tokio::sync::{Notify, oneshot, watch};

use crate::fault::Fault;

pub const STATELESS: &str = "2026-07-28";
/// However much progress it reports.
const MAX_REQUEST_MS: u64 = 3_600_000;
/// Some servers hold back the head of a stream until its first event.
const STREAM_OPENING_MS: u64 = 1000;

pub type Answer = Result<Value, Fault>;

enum Transport {
    Stdio(stdio::Pipes),
    Http(http::Session),
}

pub struct Link {
    pub server: String,
    transport: Transport,
    pub timeout_ms: u64,
    /// The protocol's version, once the handshake has settled it.
    pub version: RefCell<Option<String>>,
    next_id: Cell<u64>,
    waiting: RefCell<HashMap<u64, Waiting>>,
    inbound: Inbound,
    pub lists_changed: Notify,
    end: watch::Sender<Option<Fault>>,
}

struct Waiting {
    answer: oneshot::Sender<Answer>,
    progress: watch::Sender<String>,
}

/// What a request has besides its method and its parameters.
#[derive(Default, Clone, Copy)]
pub struct Extras<'a> {
    pub progress: Option<&'a dyn Fn(&str)>,
    pub headers: &'a [(String, String)],
    /// The request is a stream, which has no deadline.
    pub is_endless: bool,
}

/// Tells the server when a request is given up.
struct Open<'a> {
    link: &'a Rc<Link>,
    id: u64,
    can_be_cancelled: bool,
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        let was_waiting = self.link.waiting.borrow_mut().remove(&self.id).is_some();
        if was_waiting && self.can_be_cancelled {
            let params = json!({"requestId": self.id, "reason": "Cancelled by the client."});
            self.link.send_later(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}));
        }
        if was_waiting && self.link.waiting.borrow().is_empty() {
            self.link.inbound.drop_questions();
        }
    }
}

impl Link {
    pub async fn open(server: &str, is_program: bool, timeout_ms: u64) -> Result<Rc<Self>, Fault> {
        let link = Rc::new(Self {
            server: server.into(),
            transport: match is_program {
                true => Transport::Stdio(stdio::Pipes::start(server).await?),
                false => Transport::Http(http::Session::default()),
            },
            timeout_ms,
            version: RefCell::default(),
            next_id: Cell::default(),
            waiting: RefCell::default(),
            inbound: Inbound::default(),
            lists_changed: Notify::new(),
            end: watch::Sender::default(),
        });
        link.spawn(async |link| {
            if let Transport::Stdio(pipes) = &link.transport {
                link.end(pipes.pump(&link).await);
            }
        });
        Ok(link)
    }

    pub fn is_stateless(&self) -> bool {
        self.version.borrow().as_deref() == Some(STATELESS)
    }

    pub fn is_http(&self) -> bool {
        matches!(self.transport, Transport::Http(_))
    }

    /// The last of what the server has logged.
    pub fn log(&self) -> String {
        self.inbound.log()
    }

    /// Runs `work` for as long as the link lasts.
    pub fn spawn(self: &Rc<Self>, work: impl AsyncFnOnce(Rc<Self>) + 'static) {
        let link = self.clone();
        let working = async move {
            tokio::select! {
                biased;
                _ = link.ended() => {}
                () = work(link.clone()) => {}
            }
        };
        spawn(working).detach();
    }

    /// Fails all that waits. The first reason stands.
    pub fn end(&self, reason: Fault) {
        self.end.send_modify(|end| _ = end.get_or_insert(reason));
        self.inbound.drop_questions();
    }

    pub fn has_ended(&self) -> bool {
        self.end.borrow().is_some()
    }

    pub async fn ended(&self) -> Fault {
        let end = self.end.subscribe().wait_for(Option::is_some).await.ok().and_then(|end| end.clone());
        end.expect("the link holds the sender")
    }

    pub fn abandon(&self) {
        self.end(Fault::Broken("was disconnected.".into()));
    }

    pub async fn close(&self) {
        self.abandon();
        match &self.transport {
            Transport::Stdio(pipes) => pipes.stop().await,
            Transport::Http(session) => session.delete(self).await,
        }
    }

    /// Takes what the server sends of its own accord, where that needs a stream.
    /// It waits for that to open, since a server drops what it has to say before then.
    pub async fn follow_pushes(self: &Rc<Self>) {
        let (first_try, tried) = oneshot::channel();
        self.spawn(async |link| {
            if let Transport::Http(session) = &link.transport {
                session.follow_pushes(&link, Some(first_try)).await;
            }
        });
        timeout(STREAM_OPENING_MS, tried).await;
    }

    pub async fn send(self: &Rc<Self>, message: &Value, headers: &[(String, String)]) -> Result<(), Fault> {
        match &self.transport {
            Transport::Stdio(pipes) => pipes.send(message).await,
            Transport::Http(session) => session.post(self, message, headers).await,
        }
    }

    fn send_later(self: &Rc<Self>, message: Value) {
        self.spawn(async move |link| _ = timeout(link.timeout_ms, link.send(&message, &[])).await);
    }

    pub async fn request(self: &Rc<Self>, method: &str, mut params: Value, extras: Extras<'_>) -> Answer {
        let id = self.next_id.replace(self.next_id.get() + 1) + 1;
        let ((answer, answered), (progress, progressed)) = (oneshot::channel(), watch::channel(String::new()));
        self.waiting.borrow_mut().insert(id, Waiting { answer, progress });
        // With no session, to close the stream says it.
        let can_be_cancelled = method != "initialize" && !(self.is_stateless() && self.is_http());
        let _open = Open { link: self, id, can_be_cancelled };
        if extras.progress.is_some() {
            params["_meta"]["progressToken"] = id.into();
        }
        let message = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        let sending = async {
            if let Err(fault) = self.send(&message, extras.headers).await {
                self.settle(id, Err(fault));
            }
            pending().await
        };
        tokio::select! {
            biased;
            Ok(answer) = answered => answer,
            fault = self.ended() => Err(fault),
            fault = self.overdue(progressed, extras), if !extras.is_endless => Err(fault),
            never = sending => never,
        }
    }

    /// Returns whether anybody waited for it.
    fn settle(&self, id: u64, answer: Answer) -> bool {
        let waiting = self.waiting.borrow_mut().remove(&id);
        waiting.is_some_and(|waiting| waiting.answer.send(answer).is_ok())
    }

    async fn overdue(&self, mut progress: watch::Receiver<String>, extras: Extras<'_>) -> Fault {
        let (start, longest) = (monotonic_ms(), MAX_REQUEST_MS.max(self.timeout_ms));
        while monotonic_ms() - start < longest {
            match timeout(self.timeout_ms, progress.changed()).await {
                Some(Ok(())) => {
                    let text = progress.borrow_and_update().clone();
                    extras.progress.filter(|_| !text.is_empty()).inspect(|report| report(&text));
                }
                Some(Err(_)) => pending().await,
                None if self.inbound.is_asking() => {}
                None => return Fault::Silent { ms: self.timeout_ms },
            }
        }
        Fault::Silent { ms: longest }
    }
}
