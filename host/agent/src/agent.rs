//! The handle through which a program starts, steers and stops the loop.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use pinion_trace::SpanKind;
use pinion_types::{AssistantMessage, Compacted, CompactionReason, Event, Limit, Message, UserMessage};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::arguments::Validators;
use crate::calls::NestedQueues;
use crate::listeners::Listeners;
use crate::run::Run;
use crate::run_state::RunState;
use crate::{Failure, Listener, Note, Setup, Transcript, compaction, context, spans};

/// How a run ended.
#[derive(Clone, Debug)]
pub struct Outcome {
    last: Arc<Message>,
    /// The run was aborted.
    pub aborted: bool,
    /// What it had used up, if it stopped for that with more to do.
    pub limit: Option<Limit>,
    /// Why its last request failed, after all retries.
    pub failure: Option<Failure>,
}

impl Outcome {
    /// Whether it was aborted, failed or reached a limit. Then nothing should follow unasked.
    pub fn is_cut_short(&self) -> bool {
        self.aborted || self.limit.is_some() || self.reply().stop_reason == pinion_types::StopReason::Error
    }

    /// The last reply, which says whether the request failed.
    pub fn reply(&self) -> &AssistantMessage {
        let Message::Assistant(reply) = &*self.last else { unreachable!("a run returns its last reply") };
        reply
    }
}

/// Why the agent could not do what was asked. A failed request is no error here: it is a reply.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A run is going on.
    #[error("The agent is already running. Steer it, queue a follow-up, or wait until it settles.")]
    Busy,
    /// The transcript could not be read or added to.
    #[error(transparent)]
    Transcript(#[from] io::Error),
    /// A compaction or a summary failed. The history is as it was.
    #[error("{0}")]
    Compaction(String),
    /// A compaction or a summary was aborted. The history is as it was.
    #[error("It was aborted, and the history is as it was.")]
    Aborted,
}

/// One conversation's loop.
pub struct Agent {
    pub(crate) transcript: Arc<dyn Transcript>,
    pub(crate) listeners: Listeners,
    pub(crate) summary_bytes: Arc<AtomicUsize>,
    pub(crate) retry_aborted: Notify,
    pub(crate) nested_queues: NestedQueues,
    pub(crate) validators: Validators,
    idle: Notify,
    setup: Mutex<Arc<Setup>>,
    state: Mutex<RunState>,
    running: Mutex<Option<CancellationToken>>,
}

impl Agent {
    /// An idle agent that goes on from what `transcript` holds, with the state of any run that was cut short.
    pub fn new(setup: Setup, transcript: Arc<dyn Transcript>) -> io::Result<Self> {
        Ok(Self {
            state: Mutex::new(RunState::replay(transcript.unsettled()?)),
            transcript,
            listeners: Listeners::default(),
            summary_bytes: Arc::default(),
            nested_queues: NestedQueues::default(),
            retry_aborted: Notify::new(),
            validators: Validators::default(),
            idle: Notify::new(),
            setup: Mutex::new(Arc::new(setup)),
            running: Mutex::default(),
        })
    }

    /// Adds a listener.
    pub fn subscribe(&self, listener: Listener) {
        self.listeners.add(listener);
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

    /// Sends `message`, and runs until the model is done and the queues are empty.
    pub async fn prompt(&self, message: UserMessage) -> Result<Outcome, Error> {
        self.hold()?.prompt(message).await
    }

    /// Whether the model still owes a reply, or a queued message waits.
    pub fn can_resume(&self) -> bool {
        context::awaits_reply(&self.transcript.messages()) || self.has_queued()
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

    /// Goes on with a run that was cut short, with no new prompt. `None` if there is nothing left to do.
    ///
    /// No call is run again. The model is told which of them were interrupted.
    pub async fn resume(&self) -> Result<Option<Outcome>, Error> {
        let hold = self.hold()?;
        if !self.can_resume() {
            return Ok(None);
        }
        self.run(hold, None).await.map(Some)
    }

    async fn run(&self, hold: Hold<'_>, prompt: Option<UserMessage>) -> Result<Outcome, Error> {
        let mut run = Run::new(self, hold.cancel.clone());
        let mut span = spans::of_session(SpanKind::Run, "pinion", &self.setup());
        let (reply, limit, failure) = (span.around(run.until_settled(prompt)).await, run.limit, run.failure.take());
        failure.iter().for_each(|failure| spans::note_failure(&mut span, failure));
        span.set(|| {
            [("pinion.aborted", hold.cancel.is_cancelled().into()), ("pinion.limit", serde_json::json!(limit))]
        });
        drop((run, span));
        let reply =
            reply.and_then(|reply| self.settle(!context::awaits_reply(&self.transcript.messages())).map(|()| reply));
        let aborted = hold.cancel.is_cancelled();
        // A listener may prompt again as soon as it hears that the agent has settled.
        drop(hold);
        self.emit(Event::AgentSettled { aborted, limit });
        Ok(Outcome { last: reply?, aborted, limit, failure })
    }

    /// A run that left no note and ended with its answer is plainly over, and needs no record of that.
    fn settle(&self, is_answered: bool) -> io::Result<()> {
        self.change_state(|state| match state.has_notes || state.has_queued() || !is_answered {
            true => self.save(state, state.settled()),
            false => Ok(()),
        })?;
        self.transcript.sync()
    }

    /// Makes the context smaller now. `instructions` say what matters most.
    pub async fn compact(&self, instructions: Option<String>) -> Result<Compacted, Error> {
        let hold = self.hold()?;
        let setup = hold.unless_aborted(self.setup().routed(true)).await.ok_or(Error::Aborted)?;
        let compacted = compaction::perform(self, &setup, &hold.cancel, CompactionReason::Manual, instructions).await?;
        self.transcript.sync()?;
        Ok(compacted)
    }

    /// About how many tokens the next request holds.
    pub fn context_tokens(&self) -> u64 {
        compaction::context_tokens(&*self.transcript, &self.setup())
    }

    /// What the next request holds, each part with an estimate of its tokens.
    pub fn context_parts(&self) -> Vec<(compaction::ContextPart, u64)> {
        compaction::context_parts(&*self.transcript, &self.setup())
    }

    /// About how many tokens the model has written of the summary that is being made.
    pub fn summary_tokens(&self) -> u64 {
        compaction::tokens(self.summary_bytes.load(Ordering::Relaxed))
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
    /// As [`Agent::prompt`], with no gap in which another could start.
    pub async fn prompt(self, message: UserMessage) -> Result<Outcome, Error> {
        self.agent.change_state(RunState::begin_afresh);
        let message = self.agent.setup().masked(message);
        self.agent.run(self, Some(message)).await
    }

    /// `None` if the agent is aborted first.
    pub async fn unless_aborted<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        self.cancel.run_until_cancelled(work).await
    }

    /// Call this once the transcript goes on from another place. Queued messages come along.
    pub fn moved(self) -> io::Result<()> {
        self.agent.change_state(RunState::forget_turn);
        self.agent.settle(true)
    }
}

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        *self.agent.running.lock().unwrap() = None;
        self.agent.idle.notify_waiters();
    }
}
