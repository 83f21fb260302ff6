//! The handle through which a program starts, steers and stops the loop.

use std::io;
use std::sync::{Arc, Mutex};

use pinion_types::{AssistantMessage, Event, Instructions, Message, Model, UserMessage};
use tokio_util::sync::CancellationToken;

use crate::queue::Queues;
use crate::run::Run;
use crate::{Hook, Provider, QueueMode, RetryPolicy, Thinking, Tool, Transcript};

/// What the agent works with. It is read anew for each turn, so a change takes effect at the next request.
#[derive(Clone)]
pub struct Setup {
    /// Which model answers.
    pub model: Arc<Model>,
    /// What speaks to it.
    pub provider: Arc<dyn Provider>,
    /// How hard it thinks.
    pub thinking: Thinking,
    /// The parts of the system prompt, each with a name.
    pub sections: Vec<(String, String)>,
    /// What it may call.
    pub tools: Vec<Arc<dyn Tool>>,
    /// Who has a say in calls.
    pub hooks: Vec<Arc<dyn Hook>>,
    /// When to try a request again.
    pub retry: RetryPolicy,
    /// How many steering messages a turn takes.
    pub steering_mode: QueueMode,
    /// How many follow-up messages a turn takes.
    pub follow_up_mode: QueueMode,
    /// Passed to the provider as a cache key.
    pub session_id: String,
}

impl Setup {
    /// A model with no prompt and no tools.
    pub fn new(model: Arc<Model>, provider: Arc<dyn Provider>) -> Self {
        Self {
            thinking: Thinking { level: pinion_types::ThinkingLevel::Off, budget_tokens: 0 },
            model,
            provider,
            sections: Vec::new(),
            tools: Vec::new(),
            hooks: Vec::new(),
            retry: RetryPolicy::default(),
            steering_mode: QueueMode::default(),
            follow_up_mode: QueueMode::default(),
            session_id: String::new(),
        }
    }

    pub(crate) fn instructions(&self) -> Instructions {
        let tools = self.tools.iter().map(|tool| tool.definition().clone());
        Instructions { sections: self.sections.iter().cloned().collect(), tools: tools.collect() }
    }
}

/// Hears events, in batches and in order. The run waits for it, so no event is lost or piles up.
pub type Listener = Arc<dyn Fn(&[Event]) + Send + Sync>;

/// How a run ended.
#[derive(Clone, Debug)]
pub struct Outcome {
    last: Arc<Message>,
    /// The run was aborted.
    pub aborted: bool,
}

impl Outcome {
    /// The last reply, which says whether the request failed.
    pub fn reply(&self) -> &AssistantMessage {
        let Message::Assistant(reply) = &*self.last else { unreachable!("a run returns its last reply") };
        reply
    }
}

/// Why a prompt could not be run. A failed request is no error here: it is a reply.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A run is going on.
    #[error("The agent is already running. Steer it, queue a follow-up, or wait until it settles.")]
    Busy,
    /// The transcript did not take a message.
    #[error(transparent)]
    Transcript(#[from] io::Error),
}

/// One conversation's loop.
pub struct Agent {
    pub(crate) transcript: Arc<dyn Transcript>,
    setup: Mutex<Arc<Setup>>,
    listeners: Mutex<Vec<Listener>>,
    queues: Mutex<Queues>,
    running: Mutex<Option<CancellationToken>>,
}

impl Agent {
    /// An idle agent that goes on from what `transcript` holds.
    pub fn new(setup: Setup, transcript: Arc<dyn Transcript>) -> Self {
        Self {
            transcript,
            setup: Mutex::new(Arc::new(setup)),
            listeners: Mutex::default(),
            queues: Mutex::default(),
            running: Mutex::default(),
        }
    }

    /// Adds a listener.
    pub fn subscribe(&self, listener: Listener) {
        self.listeners.lock().unwrap().push(listener);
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
        let cancel = CancellationToken::new();
        let running = Running::claim(&self.running, &cancel)?;
        let reply = Run::new(self, cancel.clone()).until_settled(message).await;
        // A listener may prompt again as soon as it hears that the agent has settled.
        drop(running);
        let aborted = cancel.is_cancelled();
        self.emit(Event::AgentSettled { aborted });
        Ok(Outcome { last: reply?, aborted })
    }

    /// Stops the request, the tools and any wait for a retry. Queued messages stay queued.
    pub fn abort(&self) {
        if let Some(cancel) = &*self.running.lock().unwrap() {
            cancel.cancel();
        }
    }

    /// Queues a message for the next request, once the calls of this turn have ended.
    pub fn steer(&self, message: UserMessage) {
        self.change_queues(|queues| queues.steering.push_back(message));
    }

    /// Queues a message for when the model has nothing more to do.
    pub fn follow_up(&self, message: UserMessage) {
        self.change_queues(|queues| queues.follow_up.push_back(message));
    }

    /// Takes back the steering and the follow-up messages that still wait.
    pub fn clear_queues(&self) -> (Vec<UserMessage>, Vec<UserMessage>) {
        let Queues { steering, follow_up } = self.change_queues(std::mem::take);
        (steering.into(), follow_up.into())
    }

    pub(crate) fn change_queues<T>(&self, change: impl FnOnce(&mut Queues) -> T) -> T {
        let mut queues = self.queues.lock().unwrap();
        let lengths = |queues: &Queues| (queues.steering.len(), queues.follow_up.len());
        let before = lengths(&queues);
        let result = change(&mut queues);
        let event = (lengths(&queues) != before).then(|| queues.update_event());
        drop(queues);
        self.emit_all(event.as_slice());
        result
    }

    pub(crate) fn emit(&self, event: Event) {
        self.emit_all(&[event]);
    }

    pub(crate) fn emit_all(&self, events: &[Event]) {
        if events.is_empty() {
            return;
        }
        // A copy, so that a listener may call back into the agent.
        let listeners = self.listeners.lock().unwrap().clone();
        listeners.iter().for_each(|listener| listener(events));
    }
}

/// Marks the agent as running until it is dropped, which covers a caller that drops the run's future.
struct Running<'a>(&'a Mutex<Option<CancellationToken>>);

impl<'a> Running<'a> {
    fn claim(slot: &'a Mutex<Option<CancellationToken>>, cancel: &CancellationToken) -> Result<Self, Error> {
        match &mut *slot.lock().unwrap() {
            Some(_) => return Err(Error::Busy),
            free => *free = Some(cancel.clone()),
        }
        Ok(Self(slot))
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        *self.0.lock().unwrap() = None;
    }
}
