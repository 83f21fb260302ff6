//! Takes what the other side says unasked. That is not trusted, so each kind has a limit.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use pinion_sandbox::SandboxRequest;
use tokio::sync::Notify;
use tokio_util::task::AbortOnDropHandle;

use super::Home;
use super::cache::Cache;
use crate::client::connection::{Connection, Listener, State};
use crate::protocol::{News, Order};

const MAX_TEXT_BYTES: usize = 5000;
const MAX_BRANCH_BYTES: usize = 200;
const MAX_WARNINGS: usize = 1000;
const MAX_QUESTIONS: usize = 16;

pub(super) struct Inbox {
    pub home: Home,
    pub cache: Cache,
    pub branch: Mutex<Option<String>>,
    /// Is notified when the branch or the connection's state has changed.
    pub changed: Notify,
    /// Whether the agent has written or run anything there.
    pub has_acted: AtomicBool,
    /// The copy of each of the user's skills there.
    pub skill_copies: Mutex<HashMap<PathBuf, PathBuf>>,
    /// The words of the user's prompts that could name a path, which a new helper has to be told of too.
    pub mentioned: Mutex<Vec<String>>,
    questions: Mutex<HashMap<u64, AbortOnDropHandle<()>>>,
    warnings: AtomicUsize,
}

impl Inbox {
    pub fn new(home: Home) -> Self {
        let (cache, branch, changed, has_acted, skill_copies, mentioned, questions, warnings) = Default::default();
        Self { home, cache, branch, changed, has_acted, skill_copies, mentioned, questions, warnings }
    }

    pub fn is_attended(&self) -> bool {
        self.home.ui.as_ref().is_some_and(|ui| ui.is_attended())
    }

    /// Any file may have changed.
    pub fn note_change(&self) {
        self.has_acted.store(true, Ordering::Relaxed);
        self.cache.clear();
    }

    /// The name says whose words these are.
    pub fn warn(&self, connection: &Connection, text: &str) {
        if self.warnings.fetch_add(1, Ordering::Relaxed) < MAX_WARNINGS {
            self.home.context.warn(format!("{}: {}", connection.name, cut(text, MAX_TEXT_BYTES)));
        }
    }

    /// The answer goes only to the other side, so it opens nothing on this machine.
    fn ask(&self, id: u64, request: SandboxRequest, connection: Arc<Connection>) {
        let mut questions = self.questions.lock().unwrap();
        let is_fit = questions.len() < MAX_QUESTIONS && request.explanation().len() <= MAX_TEXT_BYTES;
        let Some(ui) = self.home.ui.clone().filter(|_| is_fit) else {
            return connection.send(&Order::Answer(id, None));
        };
        let asking = async move { connection.send(&Order::Answer(id, ui.consent(&request).await)) };
        questions.insert(id, AbortOnDropHandle::new(tokio::spawn(asking)));
    }
}

impl Listener for Inbox {
    fn on_news(self: Arc<Self>, news: News, connection: &Arc<Connection>) {
        match news {
            News::Question(id, request) => self.ask(id, request, connection.clone()),
            News::Withdrawn(id) => _ = self.questions.lock().unwrap().remove(&id),
            News::Note(text) => _ = self.home.policy.note(cut(&text, MAX_TEXT_BYTES)),
            News::Warning(text) => self.warn(connection, &text),
            News::Secrets(known) => self.home.secrets.adopt(known),
            News::Branch(branch) => {
                *self.branch.lock().unwrap() = branch.map(|name| cut(&name, MAX_BRANCH_BYTES).into());
                self.changed.notify_one();
            }
        }
    }

    fn inform(&self, text: &str) {
        if self.warnings.fetch_add(1, Ordering::Relaxed) < MAX_WARNINGS {
            self.home.context.inform(text.into());
        }
    }

    fn on_state(&self, state: &State) {
        let context = &self.home.context;
        match state {
            State::Up => context.inform("Reconnected to the remote.".into()),
            State::Down => context
                .warn("The connection to the remote has dropped. Reconnecting; its commands keep running.".into()),
            State::Gone(cause) => {
                self.questions.lock().unwrap().clear();
                context
                    .warn(format!("The remote is out of reach: {cause}. The next tool call tries to connect again."));
            }
        }
        self.cache.clear();
        self.changed.notify_one();
    }
}

fn cut(text: &str, most: usize) -> &str {
    &text[..text.floor_char_boundary(most)]
}
