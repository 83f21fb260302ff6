//! A plugin that stays running. Its manifest has `"service": true`.

use std::pin::pin;

use futures_util::future::{Either, select};

pub use crate::bindings::concurrent::pinion::plugin::inbox::Task;
use crate::bindings::concurrent::pinion::plugin::inbox::{self, Responder};
pub use crate::bindings::pinion::plugin::offers::{Group, OfferedCommand, OfferedTool, publish, ready, withdraw};
use crate::bindings::service::exports::pinion::plugin::service as contract;
use crate::export::{Exported, log_panics};
use crate::tool::{Failure, Output, Result};

/// Serves one session.
pub trait Service {
    /// Publishes what it offers, says that it is [`ready`], and works until [`next`] gives `None`.
    fn run() -> impl Future<Output = Result<()>>;
}

/// What comes to a service.
pub enum Mail {
    /// Something to do.
    Request(Request),
    /// The user's files were read again.
    Reloaded,
}

/// A tool's call, a slash command or an event.
pub struct Request {
    /// The tool's, the command's or the event's.
    pub name: String,
    /// The kind of request, with its arguments.
    pub task: Task,
    /// A plugin makes the call, and can use its result as data.
    pub is_nested: bool,
    /// A call's id.
    pub id: Option<String>,
    responder: Responder,
}

impl Request {
    /// Shows a call's output so far, in place of the last update.
    pub fn progress(&self, partial: Output) {
        self.responder.update(&partial.0);
    }

    /// Answers with the outcome of `work`, or drops that once nobody waits for it.
    /// A command's output is the user's prompt, unless it is empty.
    pub async fn answer(&self, work: impl Future<Output = Result<Output>>) {
        if let Either::Left((outcome, _)) = select(pin!(work), pin!(self.responder.cancelled())).await {
            self.responder.finish(&outcome.unwrap_or_else(|Failure(message)| Output::text(message).failed()).0);
        }
    }
}

/// `None` when the service is to end.
pub async fn next() -> Option<Mail> {
    Some(match inbox::next().await? {
        inbox::Mail::Reloaded => Mail::Reloaded,
        inbox::Mail::Request(inbox::TaskRequest { name, task, id, parent, responder, .. }) => {
            Mail::Request(Request { name, task, is_nested: parent.is_some(), id, responder })
        }
    })
}

impl<T: Service> contract::Guest for Exported<T> {
    fn run() -> std::result::Result<(), String> {
        log_panics();
        crate::concurrent::block_on(T::run()).map_err(|failure| failure.0)
    }
}
