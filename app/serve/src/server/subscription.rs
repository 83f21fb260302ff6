//! One client's hold on a loaded session.

use std::sync::Arc;
use std::time::{Duration, Instant};

use pinion::types::Message;
use pinion_rpc::{Command, DialogAnswer, Input, Offers, Refusal, Response, Status, UiRequest};
use tokio::sync::{oneshot, watch};

use super::hosted::{HostedSession, NOT_LOADED};
use super::journal::Unread;
use crate::protocol::{Position, Summary};

/// Each write to a client costs a system call, so the more clients a session has, the more changes go into one write.
const PAUSE_PER_CLIENT: Duration = Duration::from_micros(150);
const MAX_PAUSE: Duration = Duration::from_millis(30);
/// The timer cannot wait for less.
const MIN_PAUSE: Duration = Duration::from_millis(1);

/// A client's subscription to a session's changes. The session stays loaded until this is dropped.
pub struct Subscription {
    /// How many of the last messages a snapshot has. By default it has all.
    pub tail: Option<usize>,
    pub(super) hosted: Arc<HostedSession>,
    changed: watch::Receiver<()>,
    number: u64,
    paused_until: Option<Instant>,
}

impl Subscription {
    pub(super) fn new(hosted: Arc<HostedSession>, changed: watch::Receiver<()>, number: u64) -> Self {
        Self { tail: None, hosted, changed, number, paused_until: None }
    }

    /// Waits for a change, or for the session's end. Dropping the future loses nothing.
    pub async fn changed(&mut self) {
        if let Some(end) = self.paused_until {
            tokio::time::sleep_until(end.into()).await;
        }
        // The sender is the session's, which this holds.
        _ = self.changed.changed().await;
        let pause = (PAUSE_PER_CLIENT * self.hosted.journal().readers() as u32).min(MAX_PAUSE);
        self.paused_until = (pause >= MIN_PAUSE).then(|| Instant::now() + pause);
    }

    /// Returns the position of the session's last change.
    pub fn position(&self) -> Position {
        self.hosted.journal().position.clone()
    }

    /// Takes some of what the client has not had, up to the change `end`. Returns `None` if it has all that.
    pub fn take(&self, end: u64) -> Option<Unread> {
        let mut unread = self.hosted.journal().take(self.number, end)?;
        if let (Unread::Snapshot(snapshot), Some(tail)) = (&mut unread, self.tail) {
            snapshot.skipped = snapshot.messages.len().saturating_sub(tail);
            snapshot.messages.drain(..snapshot.skipped);
        }
        Some(unread)
    }

    /// Returns why the session is no longer loaded, if that is so.
    pub fn end(&self) -> Option<String> {
        self.hosted.end.borrow().clone()
    }

    /// Has the session carry out a command that stays in this session and has a response.
    pub async fn send(&self, Input { id, command }: Input) -> Response {
        let (name, (respond, response)) = (command.name(), oneshot::channel());
        if command.next_session().is_some() || matches!(command, Command::ExtensionUiResponse(_)) {
            return Refusal::new(name, "That command needs a connection of its own, such as the WebSocket.")
                .answering(id);
        }
        self.hosted.submit(Input { id, command }, Box::new(|response| _ = respond.send(response))).await;
        response.await.unwrap_or_else(|_| Refusal::new(name, NOT_LOADED).answering(None))
    }

    /// Answers a dialog. The first client to do so wins.
    pub async fn answer(&self, dialog: &str, answer: DialogAnswer) {
        let input = Input { id: Some(dialog.into()), command: Command::ExtensionUiResponse(answer) };
        self.hosted.submit(input, Box::new(drop)).await;
    }

    /// Describes the session as a list does.
    pub fn summary(&self) -> Summary {
        self.hosted.summary()
    }

    /// Returns the session's status.
    pub fn status(&self) -> Arc<Status> {
        self.hosted.journal().replica.status.clone()
    }

    /// Returns what the session has loaded.
    pub fn offers(&self) -> Arc<Offers> {
        self.hosted.journal().replica.offers.clone()
    }

    /// Returns the conversation since its last compaction.
    pub fn messages(&self) -> Vec<Arc<Message>> {
        self.hosted.journal().replica.messages.clone()
    }

    /// Lists the dialogs that wait for an answer.
    pub fn dialogs(&self) -> Vec<UiRequest> {
        self.hosted.journal().replica.dialogs().cloned().collect()
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        *self.hosted.last_used.lock().unwrap() = Instant::now();
        self.hosted.journal().remove_reader(self.number);
    }
}
