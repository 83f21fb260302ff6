//! When the next frame is due. An idle screen has none.

use std::time::Duration;

use tokio::time::Instant;

const AFTER_KEY: Duration = Duration::from_millis(8);
const AFTER_CHANGE: Duration = Duration::from_millis(33);
/// The terminal's answers choose the colours, so the first frame waits this long for them.
const ANSWER_WAIT: Duration = Duration::from_millis(40);
/// A slow frame is followed by a pause this many times as long, so that drawing cannot starve the agent.
const REST_FACTOR: u32 = 4;

pub struct Pace {
    /// When the last frame ended, and how long it took.
    last: Option<(Instant, Duration)>,
    owed: Option<Instant>,
    /// When the screen changes by itself.
    animation: Option<Instant>,
}

impl Pace {
    pub fn new() -> Self {
        Self { last: None, owed: Some(Instant::now() + ANSWER_WAIT), animation: None }
    }

    pub fn due(&self) -> Option<Instant> {
        self.owed.into_iter().chain(self.animation).min()
    }

    pub fn is_owed(&self) -> bool {
        self.owed.is_some()
    }

    /// Something has changed.
    pub fn owe(&mut self) {
        self.owed = self.owed.or(self.last.map(|(end, cost)| end + AFTER_CHANGE.max(cost * REST_FACTOR)));
    }

    /// There was input.
    pub fn hurry(&mut self, is_last_answer: bool) {
        let soon = self.last.map(|(end, _)| end + AFTER_KEY).or(is_last_answer.then(Instant::now));
        self.owed = self.owed.into_iter().chain(soon).min();
    }

    pub fn drew(&mut self, began: Instant, next_change: Option<Instant>) {
        *self = Self { last: Some((Instant::now(), began.elapsed())), owed: None, animation: next_change };
    }
}
