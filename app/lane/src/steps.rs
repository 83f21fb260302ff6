//! The steps that plugins take in the user's place, for a front end that has no terminal to take them.

use pinion_runtime::access::{Move, Outcome, Step};
use tokio::sync::{mpsc, oneshot};

/// What a plugin wants done.
pub enum Action {
    /// Leaving the session, quitting, or entering text.
    Take(Step),
    /// Moving in the session's tree.
    Navigate(Move),
}

/// An action, and the plugin that waits for it.
pub struct StepRequest {
    /// What to do.
    pub action: Action,
    /// Takes the outcome back to the plugin.
    pub done: oneshot::Sender<Outcome<()>>,
}

/// Where a session sends them.
pub type StepSender = mpsc::UnboundedSender<StepRequest>;

pub(crate) async fn take(steps: &StepSender, action: Action) -> Outcome<()> {
    let (done, outcome) = oneshot::channel();
    _ = steps.send(StepRequest { action, done });
    outcome.await.map_err(|_| "The run has ended.")?
}
