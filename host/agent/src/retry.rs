//! When a failed request is sent again.

use std::time::Duration;

use serde::Deserialize;

use crate::Failure;

/// The `retry` settings.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RetryPolicy {
    /// Whether passing faults are retried at all.
    pub enabled: bool,
    /// How often in a row.
    pub max_retries: u32,
    /// The first wait. Each later one is twice as long.
    pub base_delay_ms: u64,
    /// The longest wait, whatever the provider asks for.
    pub max_agent_delay_ms: u64,
}

impl Default for RetryPolicy {
    fn default() -> Self {
        Self { enabled: true, max_retries: 3, base_delay_ms: 2000, max_agent_delay_ms: 60_000 }
    }
}

impl RetryPolicy {
    /// The wait before the next try, after `retries` tries that failed too. `None` means give up.
    pub(crate) fn delay(&self, failure: &Failure, retries: u32) -> Option<Duration> {
        (self.enabled && failure.is_transient() && retries < self.max_retries).then(|| {
            let backoff = Duration::from_millis(self.base_delay_ms.saturating_mul(2u64.saturating_pow(retries)));
            backoff.max(failure.retry_after.unwrap_or_default()).min(Duration::from_millis(self.max_agent_delay_ms))
        })
    }
}
