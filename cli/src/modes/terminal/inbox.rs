//! How the session and plugins reach the loop, from any thread.

use std::rc::Rc;
use std::sync::{Arc, Mutex};

use pinion::types::Event;
use pinion::{Notice, NoticeSink};
use pinion_rpc::{Record, Tone};
use pinion_serve::Update;
use tokio::sync::Notify;

use super::app::App;
use super::records;
use super::transcript::Item;
use crate::output;

pub enum Mail {
    Events(Vec<Event>),
    Record(Box<Record>),
    Update(Update),
    Item(Item),
}

#[derive(Default)]
pub struct Inbox {
    waiting: Mutex<Waiting>,
    /// There is mail, or something else has changed that needs a frame.
    pub wake: Notify,
}

#[derive(Default)]
struct Waiting {
    mail: Vec<Mail>,
    has_ended: bool,
}

impl Inbox {
    pub fn post(&self, mail: Mail) {
        match (&mut *self.waiting.lock().unwrap(), mail) {
            (Waiting { has_ended: false, mail: waiting }, mail) => waiting.push(mail),
            (_, Mail::Item(Item::Note { text, .. })) => output::report(&text),
            _ => {}
        }
        self.wake.notify_one();
    }

    pub fn note(&self, tone: Tone, text: &str) {
        self.post(Mail::Item(Item::note(tone, text)));
    }

    /// For what the interface itself reads of the user's files.
    pub fn notices(self: &Arc<Self>) -> NoticeSink {
        let inbox = self.clone();
        Arc::new(move |notice| match notice {
            Notice::Debug(_) => {}
            Notice::Info(text) => inbox.note(Tone::Info, &text),
            Notice::Warning(text) => inbox.note(Tone::Warning, &text),
        })
    }

    /// From now on, notes go to stderr.
    pub fn close(&self) {
        self.waiting.lock().unwrap().has_ended = true;
    }
}

/// Takes in all that waits.
pub fn deliver(app: &Rc<App>) {
    let Some(chat) = app.chat() else { return deliver_notes(app) };
    let waiting = std::mem::take(&mut app.inbox.waiting.lock().unwrap().mail);
    for mail in waiting {
        match mail {
            Mail::Events(events) => events.into_iter().for_each(|event| records::hear(app, event)),
            Mail::Record(record) => records::take_in(&chat, *record),
            Mail::Update(update) => records::follow(&chat, update),
            Mail::Item(item) => app.shown.borrow_mut().transcript.push(item),
        }
    }
}

/// The rest waits until a session is open.
fn deliver_notes(app: &App) {
    let mail = &mut app.inbox.waiting.lock().unwrap().mail;
    for note in mail.extract_if(.., |mail| matches!(mail, Mail::Item(_))) {
        if let Mail::Item(item) = note {
            app.shown.borrow_mut().transcript.push(item);
        }
    }
}
