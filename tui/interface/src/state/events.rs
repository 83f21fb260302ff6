//! The queue through which the session, plugins and tasks reach the loop, from any thread.

use std::cell::{Ref, RefCell, RefMut};
use std::process::ExitCode;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use pinion::runtime::access::EditorLink;
use pinion::types::Event;
use pinion::{Notice, NoticeSink};
use pinion_console::report;
use pinion_rpc::{Record, Tone};
use pinion_serve::Update;
use tokio::sync::Notify;

use crate::transcript::Item;

pub enum UiEvent {
    Events(Vec<Event>),
    Record(Box<Record>),
    Update(Update),
    Item(Item),
    Editor(EditorLink),
}

#[derive(Default)]
pub struct EventQueue {
    state: Mutex<QueueState>,
    /// Tells the loop that an event waits, or that something else needs a frame.
    pub wake: Notify,
}

#[derive(Default)]
struct QueueState {
    events: Vec<UiEvent>,
    exit: Option<Result<ExitCode>>,
    is_closed: bool,
}

impl EventQueue {
    pub fn request_frame(&self) {
        self.wake.notify_one();
    }

    pub fn post(&self, event: UiEvent) {
        match (&mut *self.state.lock().unwrap(), event) {
            (QueueState { is_closed: false, events, .. }, event) => events.push(event),
            (_, UiEvent::Item(Item::Note { text, .. })) => report(&text),
            _ => {}
        }
        self.request_frame();
    }

    /// Takes out the waiting events that are wanted, in order.
    pub fn take(&self, is_wanted: fn(&mut UiEvent) -> bool) -> Vec<UiEvent> {
        self.state.lock().unwrap().events.extract_if(.., is_wanted).collect()
    }

    /// Adds a note to the transcript, after all that the session has sent so far.
    pub fn note(&self, tone: Tone, text: impl Into<String>) {
        self.post(UiEvent::Item(Item::Note { tone, plugin: None, text: text.into() }));
    }

    pub fn info(&self, text: impl Into<String>) {
        self.note(Tone::Info, text);
    }

    pub fn error(&self, error: impl Into<anyhow::Error>) {
        self.note(Tone::Error, format!("{:#}", error.into()));
    }

    /// Asks the loop to end with this result.
    pub fn exit(&self, result: Result<ExitCode>) {
        self.state.lock().unwrap().exit = Some(result);
        self.request_frame();
    }

    pub fn take_exit(&self) -> Option<Result<ExitCode>> {
        self.state.lock().unwrap().exit.take()
    }

    /// Returns a sink for the notices that come when the interface itself reads the user's files.
    pub fn notices(self: &Arc<Self>) -> NoticeSink {
        let queue = self.clone();
        Arc::new(move |notice| match notice {
            Notice::Debug(_) => {}
            Notice::Info(text) => queue.note(Tone::Info, text),
            Notice::Warning(text) => queue.note(Tone::Warning, text),
        })
    }

    pub fn is_closed(&self) -> bool {
        self.state.lock().unwrap().is_closed
    }

    /// Sends notes to stderr from now on.
    pub fn close(&self) {
        self.state.lock().unwrap().is_closed = true;
    }
}

/// A part of the state that asks for a frame whenever it is edited.
pub struct Observed<T> {
    value: RefCell<T>,
    events: Arc<EventQueue>,
}

impl<T: Default> Observed<T> {
    pub fn new(events: &Arc<EventQueue>) -> Self {
        Self { value: RefCell::default(), events: events.clone() }
    }

    pub fn get(&self) -> Ref<'_, T> {
        self.value.borrow()
    }

    pub fn edit(&self) -> RefMut<'_, T> {
        self.events.request_frame();
        self.value.borrow_mut()
    }

    /// Asks for no frame. Drawing uses this, or each frame would ask for the next.
    pub fn edit_quietly(&self) -> RefMut<'_, T> {
        self.value.borrow_mut()
    }
}
