//! Tells when JavaScript has computed for too long at a stretch.

use std::cell::Cell;

use pinion_sdk::clock::monotonic_ms;

/// Hooks, timers and loading hold up the agent, and nobody sees why.
const BACKGROUND_LIMIT_MS: u64 = 5000;
/// Below what the host allows by default, since that would end the extension.
const FOREGROUND_LIMIT_MS: u64 = 25_000;

#[derive(Default)]
pub struct Watchdog {
    since: Cell<u64>,
    limit_ms: Cell<u64>,
    has_expired: Cell<bool>,
}

impl Watchdog {
    /// `is_foreground` says that only tools and commands are running.
    pub fn begin(&self, is_foreground: bool) {
        self.since.set(monotonic_ms());
        self.limit_ms.set(if is_foreground { FOREGROUND_LIMIT_MS } else { BACKGROUND_LIMIT_MS });
        self.has_expired.set(false);
    }

    pub fn must_stop(&self) -> bool {
        self.has_expired.set(self.has_expired.get() || monotonic_ms() - self.since.get() > self.limit_ms.get());
        self.has_expired.get()
    }

    /// The limit in seconds, if something was stopped at it.
    pub fn overrun(&self) -> Option<u64> {
        self.has_expired.get().then(|| self.limit_ms.get() / 1000)
    }

    /// Runs `work` off the clock, because it waits for the user or a command, or happens only once.
    pub fn paused<T>(&self, work: impl FnOnce() -> T) -> T {
        let start = monotonic_ms();
        let outcome = work();
        self.since.set(self.since.get() + (monotonic_ms() - start));
        outcome
    }
}
