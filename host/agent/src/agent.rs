//! An agent's state, and the handle through which a program watches, steers and stops the loop.

use std::collections::HashMap;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Weak};

use pinion_types::{Event, Message, UserMessage};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::arguments::Validators;
use crate::compaction::{ContextPart, estimate};
use crate::run_state::RunState;
use crate::{Note, Setup, Transcript, context};

pub(crate) type Queue = tokio::sync::Mutex<()>;

/// One conversation's loop.
pub struct Agent {
    pub(crate) transcript: Arc<dyn Transcript>,
    pub(crate) listeners: Listeners,
    pub(crate) validators: Validators,
    /// These keep one parent's calls on one file from overlapping. Across parents, a call could wait for its own.
    pub(crate) nested_queues: Mutex<HashMap<(String, String), Weak<Queue>>>,
    /// How much the model has written of the summary that is being made.
    pub(crate) summary_bytes: Arc<AtomicUsize>,
    pub(crate) retry_aborted: Notify,
    setup: Mutex<Arc<Setup>>,
    state: Mutex<RunState>,
    idle: Notify,
    running: Mutex<Option<CancellationToken>>,
}

impl Agent {
    /// An idle agent that goes on from what `transcript` holds, with the state of any run that was cut short.
    pub fn new(setup: Setup, transcript: Arc<dyn Transcript>) -> io::Result<Self> {
        Ok(Self {
            state: RunState::replay(transcript.unsettled()?).into(),
            setup: Arc::new(setup).into(),
            transcript,
            listeners: Listeners::default(),
            validators: Validators::default(),
            nested_queues: Mutex::default(),
            summary_bytes: Arc::default(),
            retry_aborted: Notify::new(),
            idle: Notify::new(),
            running: Mutex::default(),
        })
    }

    /// Adds a listener.
    pub fn subscribe(&self, listener: Listener) {
        self.listeners.0.lock().unwrap().push(listener);
    }

    /// Tells the listeners.
    pub fn emit(&self, event: Event) {
        self.listeners.emit(&[event]);
    }

    /// What the next turn will work with.
    pub fn setup(&self) -> Arc<Setup> {
        self.setup.lock().unwrap().clone()
    }

    /// Changes what the next turn works with. A new prompt or tool set is recorded as a system message.
    pub fn configure(&self, change: impl FnOnce(&mut Setup)) {
        change(Arc::make_mut(&mut self.setup.lock().unwrap()));
    }

    /// Whether the model still owes a reply, or a queued message waits.
    pub fn can_resume(&self) -> bool {
        self.awaits_reply() || self.has_queued()
    }

    pub(crate) fn awaits_reply(&self) -> bool {
        context::awaits_reply(&self.transcript.messages())
    }

    /// Whether a queued message waits.
    pub fn has_queued(&self) -> bool {
        self.change_state(|state| state.has_queued())
    }

    /// The steering and the follow-up messages that wait.
    pub fn queued(&self) -> (Vec<UserMessage>, Vec<UserMessage>) {
        self.change_state(|state| (state.steering.clone().into(), state.follow_up.clone().into()))
    }

    /// Whether a run, a compaction or other work holds the agent.
    pub fn is_busy(&self) -> bool {
        self.running.lock().unwrap().is_some()
    }

    /// Returns once nothing holds the agent.
    pub async fn idle(&self) {
        loop {
            let released = self.idle.notified();
            if !self.is_busy() {
                return;
            }
            released.await;
        }
    }

    /// A run that left no note and ended with its answer is plainly over, and needs no record of that.
    pub(crate) fn settle(&self, is_answered: bool) -> io::Result<()> {
        self.change_state(|state| match state.has_notes || state.has_queued() || !is_answered {
            true => self.save(state, state.settled()),
            false => Ok(()),
        })?;
        self.transcript.sync()
    }

    /// Estimates how many tokens the next request holds.
    pub fn context_tokens(&self) -> u64 {
        self.tokens_of(&self.transcript.messages(), &self.setup())
    }

    /// Estimates the tokens of a request with the transcript's `messages`, which the caller has at hand.
    pub(crate) fn tokens_of(&self, messages: &[Arc<Message>], setup: &Setup) -> u64 {
        estimate::context_tokens(messages, self.transcript.rewritten(), || setup.instruction_tokens())
    }

    /// What the next request holds, each part with an estimate of its tokens.
    pub fn context_parts(&self) -> Vec<(ContextPart, u64)> {
        estimate::context_parts(self.setup().instructions(), self.transcript.messages())
    }

    /// Estimates how many tokens the model has written of the summary that is being made.
    pub fn summary_tokens(&self) -> u64 {
        estimate::tokens(self.summary_bytes.load(Ordering::Relaxed))
    }

    /// Keeps any run from starting, for work on the transcript.
    pub fn hold(&self) -> Result<Hold<'_>, Error> {
        match &mut *self.running.lock().unwrap() {
            Some(_) => Err(Error::Busy),
            free => Ok(Hold { agent: self, cancel: free.insert(CancellationToken::new()).clone() }),
        }
    }

    /// Stops the request, the tools, a compaction and any wait for a retry. Queued messages stay queued.
    pub fn abort(&self) {
        if let Some(cancel) = &*self.running.lock().unwrap() {
            cancel.cancel();
        }
    }

    /// Ends a wait for a retry, and the run with it. At any other time it does nothing.
    pub fn abort_retry(&self) {
        self.retry_aborted.notify_waiters();
    }

    /// Queues a message for the next request, once the calls of this turn have ended.
    pub fn steer(&self, message: UserMessage) -> io::Result<()> {
        self.note(Note::Steer { message: self.setup().masked(message) })
    }

    /// Queues a message for when the model has nothing more to do.
    pub fn follow_up(&self, message: UserMessage) -> io::Result<()> {
        self.note(Note::FollowUp { message: self.setup().masked(message) })
    }

    /// Takes back the steering and the follow-up messages that still wait.
    pub fn clear_queues(&self) -> io::Result<(Vec<UserMessage>, Vec<UserMessage>)> {
        self.change_state(|state| {
            let taken = (state.steering.clone().into(), state.follow_up.clone().into());
            if state.has_queued() {
                self.save(state, Note::Cleared)?;
            }
            Ok(taken)
        })
    }

    pub(crate) fn note(&self, note: Note) -> io::Result<()> {
        self.change_state(|state| self.save(state, note))
    }

    /// It takes the locked state, so that notes are saved in the order they take effect.
    fn save(&self, state: &mut RunState, note: Note) -> io::Result<()> {
        self.transcript.note(&note)?;
        state.apply(note);
        Ok(())
    }

    pub(crate) fn change_state<T>(&self, change: impl FnOnce(&mut RunState) -> T) -> T {
        let mut state = self.state.lock().unwrap();
        let lengths = |state: &RunState| (state.steering.len(), state.follow_up.len());
        let before = lengths(&state);
        let result = change(&mut state);
        let event = (lengths(&state) != before).then(|| state.queue_event());
        drop(state);
        self.listeners.emit(event.as_slice());
        result
    }
}

/// Marks the agent as busy until it is dropped, which covers a caller that drops a run's future.
pub struct Hold<'a> {
    pub(crate) agent: &'a Agent,
    pub(crate) cancel: CancellationToken,
}

impl Hold<'_> {
    /// Runs `work`, and returns `None` if the agent is aborted first.
    pub async fn unless_aborted<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        self.cancel.run_until_cancelled(work).await
    }

    /// Call this once the transcript goes on from another place. Queued messages come along.
    pub fn moved(self) -> io::Result<()> {
        self.agent.change_state(RunState::reset_turn);
        self.agent.settle(true)
    }
}

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        *self.agent.running.lock().unwrap() = None;
        self.agent.idle.notify_waiters();
    }
}

/// Hears events, in batches and in order. The run waits for it, so no event is lost or piles up.
pub type Listener = Arc<dyn Fn(&[Event]) + Send + Sync>;

#[derive(Clone, Default)]
pub(crate) struct Listeners(Arc<Mutex<Vec<Listener>>>);

impl Listeners {
    pub fn emit(&self, events: &[Event]) {
        if events.is_empty() {
            return;
        }
        // The list is copied, so that a listener may call back into the agent.
        let listeners = self.0.lock().unwrap().clone();
        listeners.iter().for_each(|listener| listener(events));
    }
}

/// Why the agent could not do what was asked. A failed request is no error here: it is a reply.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A run is going on.
    #[error("The agent is already running. Steer it, queue a follow-up, or wait until it finishes.")]
    Busy,
    /// The transcript could not be read or added to.
    #[error(transparent)]
    Transcript(#[from] io::Error),
    /// A compaction or a summary failed. The history is as it was.
    #[error("{0}")]
    Compaction(String),
    /// A compaction or a summary was aborted. The history is as it was.
    #[error("Aborted. The history is unchanged.")]
    Aborted,
}
