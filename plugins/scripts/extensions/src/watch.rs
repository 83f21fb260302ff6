//! Tells when JavaScript has computed for too long at a stretch.

use std::cell::Cell;

use pinion_sdk::clock::monotonic_ms;

/// Hooks, timers and loading hold up the agent, and nobody sees why.
const UNSEEN_MS: u64 = 5000;
/// Below what the host allows by default, since that would end the extension.
const SEEN_MS: u64 = 25_000;

#[derive(Default)]
pub struct Watch {
    since: Cell<u64>,
    limit_ms: Cell<u64>,
    has_rung: Cell<bool>,
}

impl Watch {
    /// `is_seen` says that only tools and commands are running.
    pub fn begin(&self, is_seen: bool) {
        self.since.set(monotonic_ms());
        self.limit_ms.set(if is_seen { SEEN_MS } else { UNSEEN_MS });
        self.has_rung.set(false);
    }

    pub fn must_stop(&self) -> bool {
        self.has_rung.set(self.has_rung.get() || monotonic_ms() - self.since.get() > self.limit_ms.get());
        self.has_rung.get()
    }

    /// The limit in seconds, if something was stopped at it.
    pub fn overrun(&self) -> Option<u64> {
        self.has_rung.get().then(|| self.limit_ms.get() / 1000)
    }

    /// For what waits for the user or a command, or happens only once.
    pub fn apart<T>(&self, work: impl FnOnce() -> T) -> T {
        let start = monotonic_ms();
        let outcome = work();
        self.since.set(self.since.get() + (monotonic_ms() - start));
        outcome
    }
}
