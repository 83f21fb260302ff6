//! The engine, and what is in flight between it and the host.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::mem::ManuallyDrop;
use std::rc::{Rc, Weak};

use pinion_quickjs::{Engine, Reply};
use pinion_sdk::concurrent::{Task, spawn};
use pinion_sdk::service::{self, Request};
use pinion_sdk::tool::Output;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot, watch};

use crate::fault::Fault;
use crate::modules::Modules;
use crate::node::Node;
use crate::waits::{self, Handles, Wait};
use crate::watchdog::Watchdog;

/// The host's limit ends the instance. At one of its own, the engine would have no room left to report it.
const MAX_MEMORY_BYTES: usize = usize::MAX;

/// Answers a request that JavaScript makes, with the bytes that came with it.
pub type Answer = fn(&Rc<Realm>, &str, Vec<u8>) -> Result<Reply, Fault>;
type Open = (Rc<Request>, oneshot::Sender<Output>);

pub struct Realm {
    /// The instance's end frees all at once.
    engine: ManuallyDrop<Engine>,
    answer: Answer,
    /// Once this is set, all messages go to it, and no more to the engine.
    node: OnceCell<Node>,
    pub watchdog: Rc<Watchdog>,
    pub modules: Modules,
    pub handles: Handles,
    /// Whether the engine is chosen. Requests wait while Node.js starts.
    is_chosen: watch::Sender<bool>,
    next_id: Cell<u64>,
    requests: RefCell<HashMap<u64, Open>>,
    /// Each wait's task, and the handle that it holds open, if any.
    waits: RefCell<HashMap<u64, (Task, Option<u64>)>>,
    failures: mpsc::UnboundedSender<String>,
}

impl Realm {
    /// The receiver gets the reason if the realm cannot go on.
    pub fn start(answer: Answer) -> Result<(Rc<Self>, mpsc::UnboundedReceiver<String>), String> {
        let (watchdog, (failures, failed)) = (Rc::new(Watchdog::default()), mpsc::unbounded_channel());
        let interrupt = watchdog.clone();
        watchdog.begin(false);
        let realm = Rc::new(Self {
            engine: ManuallyDrop::new(Engine::new(MAX_MEMORY_BYTES, move || interrupt.must_stop())?),
            answer,
            node: OnceCell::new(),
            watchdog,
            modules: Modules::default(),
            handles: Handles::default(),
            is_chosen: watch::Sender::new(true),
            next_id: Cell::default(),
            requests: RefCell::default(),
            waits: RefCell::default(),
            failures,
        });
        let (asked, loading) = (Rc::downgrade(&realm), Rc::downgrade(&realm));
        let alive = |realm: &Weak<Self>| realm.upgrade().expect("JavaScript runs only in a realm");
        realm.engine.define_binary("__host", move |json, bytes| {
            answer(&alive(&asked), &json, bytes).map_err(|Fault(kind, message)| format!("{kind} {message}"))
        })?;
        realm.engine.define_evaluator("__evaluate", move |name, compile| {
            let realm = alive(&loading);
            realm.watchdog.paused(|| realm.modules.bytecode(&name, compile))
        })?;
        realm.engine.expose_internals()?;
        realm.engine.run("pinion:start", r#"__evaluate("start")()"#)?;
        realm.engine.track_rejections("__rejected");
        realm.deliver(&json!({"kind": "load"}), None);
        Ok((realm, failed))
    }

    /// Starts the extension anew in Node.js. Without Node.js it goes on here, as far as it can.
    pub fn use_node(self: &Rc<Self>) {
        let realm = self.clone();
        let starting = async move {
            let (asked, failing) = (realm.clone(), realm.clone());
            let answer = move |request: &str, bytes| (asked.answer)(&asked, request, bytes);
            match Node::start(&realm.modules, answer, move |reason| failing.fail(reason)).await {
                Ok(node) => node.into_iter().for_each(|node| _ = realm.node.set(node)),
                Err(reason) => return realm.fail(reason),
            }
            realm.deliver(&json!({"kind": "load", "isChosen": true}), None);
            realm.is_chosen.send_replace(true);
        };
        self.is_chosen.send_replace(false);
        spawn(starting).detach();
    }

    /// Runs JavaScript until it waits again.
    fn deliver(&self, message: &Value, bytes: Option<Vec<u8>>) {
        if let Some(node) = self.node.get() {
            return node.deliver(message, bytes);
        }
        let is_event = |(request, _): &Open| matches!(request.task, service::Task::Event(_));
        let is_foreground = !self.requests.borrow().is_empty() && !self.requests.borrow().values().any(is_event);
        let run = |message: &Value, bytes| {
            let thrown = self.engine.call_binary("__receive", &message.to_string(), bytes).err();
            self.engine.run_jobs(|| self.watchdog.overrun().is_none());
            thrown
        };
        self.watchdog.begin(is_foreground);
        let thrown = run(message, bytes).or_else(|| run(&json!({"kind": "idle"}), None));
        match (self.watchdog.overrun(), thrown) {
            (Some(seconds), stack) => {
                self.watchdog.begin(false);
                run(&json!({"kind": "overrun", "seconds": seconds, "stack": stack}), None);
                if self.watchdog.overrun().is_some() {
                    self.fail(format!("it ran for more than {seconds} s again and was stopped."));
                }
            }
            (None, Some(thrown)) => self.fail(thrown),
            (None, None) => {}
        }
    }

    pub fn fail(&self, reason: String) {
        _ = self.failures.send(reason);
    }

    pub async fn serve(self: Rc<Self>, request: Request) {
        _ = self.is_chosen.subscribe().wait_for(|is_chosen| *is_chosen).await;
        let (id, request, (answer, answered)) =
            (self.next_id.replace(self.next_id.get() + 1), Rc::new(request), oneshot::channel());
        let (task, text) = match &request.task {
            service::Task::Call(text) => ("call", text),
            service::Task::Command(text) => ("command", text),
            service::Task::Event(text) => ("event", text),
        };
        self.requests.borrow_mut().insert(id, (request.clone(), answer));
        let message = json!({"kind": "request", "id": id, "task": task, "name": request.name, "text": text, "callId": request.id});
        self.deliver(&message, None);
        request.answer(async { Ok(answered.await.expect("the sender is dropped only below")) }).await;
        if self.requests.borrow_mut().remove(&id).is_some() {
            self.deliver(&json!({"kind": "cancel", "id": id}), None);
        }
    }

    pub fn respond(&self, id: u64, output: Output, is_final: bool) {
        let requests = &mut *self.requests.borrow_mut();
        match requests.get(&id) {
            Some((request, _)) if !is_final => request.progress(output),
            _ => _ = requests.remove(&id).map(|(_, answer)| answer.send(output).ok()),
        }
    }

    pub fn begin(self: &Rc<Self>, id: u64, wait: Wait, bytes: Vec<u8>) {
        let (realm, held) = (self.clone(), if let Wait::Next { of } = wait { Some(of) } else { None });
        let waiting = async move {
            let (message, bytes) = match waits::run(&realm.handles, id, wait, bytes).await {
                Ok((value, bytes)) => (json!({"kind": "settle", "id": id, "value": value}), bytes),
                Err(Fault(kind, message)) => {
                    (json!({"kind": "settle", "id": id, "fault": format!("{kind} {message}")}), None)
                }
            };
            realm.waits.borrow_mut().remove(&id).into_iter().for_each(|(task, _)| task.detach());
            realm.deliver(&message, bytes);
        };
        self.waits.borrow_mut().insert(id, (spawn(waiting), held));
    }

    /// Gives up a wait, and closes what it has opened.
    pub fn end(&self, id: u64) {
        self.waits.borrow_mut().remove(&id);
        if self.handles.close(id) {
            self.waits.borrow_mut().retain(|_, (_, held)| *held != Some(id));
        }
    }
}
