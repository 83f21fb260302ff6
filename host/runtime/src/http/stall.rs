//! Notices a provider that keeps its connection busy while its reply does not grow.
//!
//! The host cannot tell a keep-alive from content, so it goes by the events that the adapter makes of them.

use std::time::{Duration, Instant};

use crate::bindings::error;
use crate::bindings::wit::reply::{Event, Usage};
use crate::bindings::wit::types::{Error, ErrorKind};

/// The clock of one request to a model.
#[derive(Clone, Copy)]
pub(crate) struct Stall {
    allowed: Duration,
    since: Instant,
    tokens: [u64; 2],
}

impl Stall {
    pub fn new(allowed: Duration) -> Self {
        Self { allowed, since: Instant::now(), tokens: [0; 2] }
    }

    pub fn restart(&mut self, now: Instant) {
        self.since = now;
    }

    /// Whether `events` add to the reply. Some servers repeat the same counts with each empty delta.
    pub fn is_progress(&mut self, events: &[Event]) -> bool {
        let adds = |event: &&Event| match event {
            Event::Delta((_, text)) => !text.is_empty(),
            Event::Usage(Usage { input, output, .. }) => {
                std::mem::replace(&mut self.tokens, [*input, *output]) != [*input, *output]
            }
            _ => true,
        };
        events.iter().filter(adds).count() > 0
    }

    /// Call this before each read, when the adapter has dealt with all that came. Silence has a limit of its own.
    pub fn check(&self, now: Instant) -> Result<(), Error> {
        let allowed = self.allowed;
        if now.duration_since(self.since) <= allowed {
            return Ok(());
        }
        let remedy = "For a model that thinks for longer without output, raise httpIdleTimeoutMs in settings.json.";
        Err(error(ErrorKind::TimedOut, format!("The provider sent nothing but keep-alives for {allowed:?}. {remedy}")))
    }
}

#[test]
fn only_events_that_add_to_the_reply_are_progress() {
    let usage = |output| Event::Usage(Usage { input: 5, output, cache_read: 0, cache_write: 0, reasoning: None });
    let mut stall = Stall::new(Duration::from_secs(10));
    for (events, is_progress) in [
        (vec![], false),
        (vec![Event::Delta((0, String::new()))], false),
        (vec![Event::Delta((0, "a".into())), usage(1)], true),
        (vec![usage(1)], false),
        (vec![usage(2)], true),
    ] {
        assert_eq!(stall.is_progress(&events), is_progress, "{events:?}");
    }
    let (begun, seconds) = (stall.since, Duration::from_secs);
    assert!(stall.check(begun + seconds(11)).is_err());
    stall.restart(begun + seconds(9));
    assert!(stall.check(begun + seconds(11)).is_ok());
}
