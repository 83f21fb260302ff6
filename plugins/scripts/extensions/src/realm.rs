//! The engine, and what is in flight between it and the host.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::mem::ManuallyDrop;
use std::rc::{Rc, Weak};

use pinion_quickjs::Engine;
use pinion_sdk::concurrent::{Task, spawn};
use pinion_sdk::service::{self, Request};
use pinion_sdk::tool::Output;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use crate::calls::{self, Fault};
use crate::modules::Modules;
use crate::waits::{self, Handles, Wait};
use crate::watch::Watch;

/// The host's limit ends the instance. At one of its own, the engine would have no room left to report it.
const MAX_MEMORY_BYTES: usize = usize::MAX;

type Open = (Rc<Request>, oneshot::Sender<Output>);

pub struct Realm {
    /// The instance's end frees all at once.
    engine: ManuallyDrop<Engine>,
    pub watch: Rc<Watch>,
    pub modules: Modules,
    pub handles: Handles,
    next_id: Cell<u64>,
    requests: RefCell<HashMap<u64, Open>>,
    /// Each with the handle that it holds open, if any.
    waits: RefCell<HashMap<u64, (Task, Option<u64>)>>,
    failures: mpsc::UnboundedSender<String>,
}

impl Realm {
    /// With where it says why it cannot go on.
    pub fn start() -> Result<(Rc<Self>, mpsc::UnboundedReceiver<String>), String> {
        let (watch, (failures, failed)) = (Rc::new(Watch::default()), mpsc::unbounded_channel());
        let watched = watch.clone();
        watch.begin(false);
        let realm = Rc::new(Self {
            engine: ManuallyDrop::new(Engine::new(MAX_MEMORY_BYTES, move || watched.must_stop())?),
            watch,
            modules: Modules::default(),
            handles: Handles::default(),
            next_id: Cell::default(),
            requests: RefCell::default(),
            waits: RefCell::default(),
            failures,
        });
        let (asked, loading) = (Rc::downgrade(&realm), Rc::downgrade(&realm));
        let alive = |realm: &Weak<Self>| realm.upgrade().expect("JavaScript runs only in a realm");
        realm.engine.define_binary("__host", move |json, bytes| {
            calls::answer(&alive(&asked), &json, bytes).map_err(|Fault(kind, message)| format!("{kind} {message}"))
        })?;
        realm.engine.define_evaluator("__evaluate", move |name, compile| {
            let realm = alive(&loading);
            realm.watch.apart(|| realm.modules.bytecode(&name, compile))
        })?;
        realm.engine.run("pinion:start", r#"__evaluate("start")()"#)?;
        realm.engine.track_rejections("__rejected");
        realm.deliver(&json!({"kind": "load"}), None);
        Ok((realm, failed))
    }

    /// Runs JavaScript until it waits again.
    fn deliver(&self, message: &Value, bytes: Option<Vec<u8>>) {
        let is_event = |(request, _): &Open| matches!(request.task, service::Task::Event(_));
        let is_seen = !self.requests.borrow().is_empty() && !self.requests.borrow().values().any(is_event);
        let run = |message: &Value, bytes| {
            let thrown = self.engine.call_binary("__receive", &message.to_string(), bytes).err();
            self.engine.run_jobs(|| self.watch.overrun().is_none());
            thrown
        };
        self.watch.begin(is_seen);
        let thrown = run(message, bytes).or_else(|| run(&json!({"kind": "idle"}), None));
        match (self.watch.overrun(), thrown) {
            (Some(seconds), stack) => {
                self.watch.begin(false);
                run(&json!({"kind": "overrun", "seconds": seconds, "stack": stack}), None);
                if self.watch.overrun().is_some() {
                    self.fail(format!("it computed for more than {seconds} s again, and is stopped."));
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
