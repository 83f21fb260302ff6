//! What a run knows beyond its messages. Each change is saved as a note, so that it outlives a kill.

use std::collections::VecDeque;
use std::sync::Arc;

use pinion_types::{Event, Message, ToolResultMessage, UserMessage, text_of};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A change to a run's state. No model sees one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "note", rename_all = "camelCase", rename_all_fields = "camelCase")]
#[expect(missing_docs, reason = "each variant's doc covers its fields")]
pub enum Note {
    /// A message was queued for the next request. It has been delivered once an equal one is in the transcript.
    Steer { message: UserMessage },
    /// A message was queued for when the model is done.
    FollowUp { message: UserMessage },
    /// The queues were taken back.
    Cleared,
    /// A failed request is being tried again, for this time in a row.
    Retry { attempt: u32 },
    /// The context overflowed and was compacted, so the one retry is used.
    Overflow,
    /// A call has ended, and its result waits for those of earlier calls.
    Finished { result: ToolResultMessage },
    /// The run is over, and left these in the queues. No earlier note counts any more.
    Settled {
        #[serde(default, skip_serializing_if = "VecDeque::is_empty")]
        steering: VecDeque<UserMessage>,
        #[serde(default, skip_serializing_if = "VecDeque::is_empty")]
        follow_up: VecDeque<UserMessage>,
    },
}

/// Something that a run saved.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// A message.
    Message(Arc<Message>),
    /// A note.
    Note(Box<Note>),
}

#[derive(Debug, Default)]
pub(crate) struct RunState {
    pub steering: VecDeque<UserMessage>,
    pub follow_up: VecDeque<UserMessage>,
    /// Failed requests in a row that were followed by another try.
    pub retries: u32,
    pub has_overflowed: bool,
    pub finished: Vec<ToolResultMessage>,
    /// Whether any saved note would still be replayed.
    pub has_notes: bool,
}

impl RunState {
    pub fn replay(steps: Vec<Step>) -> Self {
        let mut state = Self::default();
        for step in steps {
            match step {
                Step::Note(note) => state.apply(*note),
                Step::Message(message) => match &*message {
                    Message::User(user) if !state.take_delivered(user) => state.reset_retries(),
                    Message::Assistant(reply) if reply.is_complete() => state.reset_turn(),
                    _ => {}
                },
            }
        }
        state
    }

    pub fn apply(&mut self, note: Note) {
        self.has_notes = true;
        match note {
            Note::Steer { message } => self.steering.push_back(message),
            Note::FollowUp { message } => self.follow_up.push_back(message),
            Note::Cleared => (self.steering, self.follow_up) = Default::default(),
            Note::Retry { attempt } => self.retries = attempt,
            Note::Overflow => self.has_overflowed = true,
            Note::Finished { result } => self.finished.push(result),
            Note::Settled { steering, follow_up } => {
                *self = Self { steering, follow_up, ..Self::default() };
                self.has_notes = self.has_queued();
            }
        }
    }

    fn take_delivered(&mut self, message: &UserMessage) -> bool {
        [&mut self.steering, &mut self.follow_up]
            .into_iter()
            .any(|queue| queue.pop_front_if(|next| next == message).is_some())
    }

    /// A new prompt gets all of its tries.
    pub fn reset_retries(&mut self) {
        (self.retries, self.has_overflowed) = (0, false);
    }

    /// Forgets all that belongs to the last request and its calls.
    pub fn reset_turn(&mut self) {
        self.reset_retries();
        self.finished.clear();
    }

    pub fn has_queued(&self) -> bool {
        !self.steering.is_empty() || !self.follow_up.is_empty()
    }

    pub fn settled(&self) -> Note {
        Note::Settled { steering: self.steering.clone(), follow_up: self.follow_up.clone() }
    }

    pub fn queue_event(&self) -> Event {
        let texts = |queue: &VecDeque<UserMessage>| queue.iter().map(|message| text_of(&message.content.0)).collect();
        Event::QueueUpdate { steering: texts(&self.steering), follow_up: texts(&self.follow_up) }
    }
}

/// How many waiting messages a turn takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum QueueMode {
    /// A turn takes all of them.
    All,
    /// A turn takes the oldest.
    #[default]
    OneAtATime,
}

impl QueueMode {
    pub(crate) fn take(self, queue: &mut VecDeque<UserMessage>) -> Vec<UserMessage> {
        let most = if self == Self::All { usize::MAX } else { 1 };
        queue.drain(..most.min(queue.len())).collect()
    }
}
