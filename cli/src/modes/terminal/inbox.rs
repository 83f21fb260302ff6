//! How the session and plugins reach the loop, from any thread.

use std::rc::Rc;
use std::sync::{Arc, Mutex};

use pinion::runtime::access::Tone;
use pinion::types::Event;
use pinion::{Notice, NoticeSink};
use tokio::sync::{Notify, watch};

use super::app::App;
use super::plugin_ui::{self, Request};
use super::transcript::Item;
use crate::output;

pub enum Mail {
    Events(Vec<Event>),
    Item(Item),
    /// From the plugin with this name.
    Plugin(String, Request),
}

pub struct Inbox {
    /// `None` once the interface has ended.
    waiting: Mutex<Option<Vec<Mail>>>,
    /// There is mail, or something else has changed that needs a frame.
    pub wake: Notify,
    /// The terminal's columns and rows.
    pub size: watch::Sender<(u16, u16)>,
    is_verbose: bool,
}

impl Inbox {
    pub fn new(is_verbose: bool) -> Self {
        Self { waiting: Some(Vec::new()).into(), wake: Notify::new(), size: watch::Sender::default(), is_verbose }
    }

    pub fn post(&self, mail: Mail) {
        match (&mut *self.waiting.lock().unwrap(), mail) {
            (Some(waiting), mail) => waiting.push(mail),
            (None, Mail::Item(Item::Note { text, .. })) => output::report(&text),
            (None, _) => {}
        }
        self.wake.notify_one();
    }

    pub fn note(&self, tone: Tone, text: &str) {
        self.post(Mail::Item(Item::note(tone, text)));
    }

    pub fn notices(self: &Arc<Self>) -> NoticeSink {
        let inbox = self.clone();
        Arc::new(move |notice| match notice {
            Notice::Debug(_) if !inbox.is_verbose => {}
            Notice::Info(text) | Notice::Debug(text) => inbox.note(Tone::Info, &text),
            Notice::Warning(text) => inbox.note(Tone::Warning, &text),
        })
    }

    /// From now on, notes go to stderr and nobody answers a plugin.
    pub fn close(&self) {
        self.waiting.lock().unwrap().take();
    }
}

/// Takes in all that waits.
pub fn deliver(app: &Rc<App>) {
    let waiting = app.inbox.waiting.lock().unwrap().as_mut().map(std::mem::take);
    for mail in waiting.into_iter().flatten() {
        match mail {
            Mail::Events(events) => events.into_iter().for_each(|event| hear(app, event)),
            Mail::Item(item) => app.shown.borrow_mut().transcript.push(item),
            Mail::Plugin(plugin, request) => plugin_ui::serve(app, plugin, request),
        }
    }
}

fn hear(app: &App, event: Event) {
    let mut state = app.shown.borrow_mut();
    if !matches!(event, Event::MessageUpdate { .. } | Event::ToolExecutionUpdate { .. }) {
        state.facts = None;
    }
    state.activity.hear(&event);
    state.transcript.hear(event);
}
