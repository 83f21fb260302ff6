//! The daemon's way to its client: reports, replies and questions for the user.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use pinion_sandbox::{Lifetime, SandboxRequest};
use serde::Serialize;
use tokio::sync::oneshot;

use crate::link::{self, Link};
use crate::protocol::{Fault, News, Report};

/// A call's encoded reply.
pub(super) type Outcome = Result<Vec<u8>, Fault>;

pub(super) fn reply(value: &impl Serialize) -> Outcome {
    Ok(link::encode(value)?)
}

/// Runs `work` on a thread that may block.
pub(super) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|failure| std::panic::resume_unwind(failure.into_panic()))
}

#[derive(Default)]
pub(super) struct Uplink {
    pub link: Link,
    questions: Mutex<HashMap<u64, oneshot::Sender<Option<Lifetime>>>>,
    questions_asked: AtomicU64,
}

/// Takes a question off the user's screen when nothing waits for the answer any more.
struct OpenQuestion<'a> {
    uplink: &'a Uplink,
    session: u64,
    id: u64,
}

impl Drop for OpenQuestion<'_> {
    fn drop(&mut self) {
        self.uplink.questions.lock().unwrap().remove(&self.id);
        self.uplink.send(&Report::Session(self.session, News::Withdrawn(self.id)));
    }
}

impl Uplink {
    /// Sends a report that is small and holds no path, and so can always be encoded.
    pub fn send(&self, report: &Report) {
        _ = self.link.send(report);
    }

    pub async fn ask(&self, session: u64, request: SandboxRequest) -> Option<Lifetime> {
        let (id, (answered, answer)) = (self.questions_asked.fetch_add(1, Ordering::Relaxed), oneshot::channel());
        self.questions.lock().unwrap().insert(id, answered);
        let _open = OpenQuestion { uplink: self, session, id };
        self.send(&Report::Session(session, News::Question(id, request)));
        answer.await.ok()?
    }

    pub fn answer(&self, id: u64, answer: Option<Lifetime>) {
        _ = self.questions.lock().unwrap().remove(&id).map(|waiting| waiting.send(answer));
    }
}
