//! What all sessions of a run share: one budget, and one pace when a provider limits the rate.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pinion::agent::{Failure, FailureKind, Hook, async_trait};
use pinion::types::{AssistantMessage, Event, Limit, Message};
use tokio::time::Instant;

/// The time between two requests after the first refusal. It doubles with each pause, and shrinks with each reply.
const FIRST_GAP: Duration = Duration::from_millis(50);
const MAX_GAP: Duration = Duration::from_secs(5);
const USUAL_WAIT: Duration = Duration::from_secs(20);
const MAX_WAIT: Duration = Duration::from_secs(300);
/// A session waits this often for a rate limit once its own retries are used up.
const MAX_WAITS: u32 = 10;

pub struct Throttle {
    budget: Option<f64>,
    spent: Mutex<f64>,
    pace: Mutex<Pace>,
    pub was_limited: AtomicBool,
}

struct Pace {
    paused_until: Instant,
    next_turn: Instant,
    gap: Duration,
}

impl Throttle {
    /// `budget` is what may still be spent, in US dollars.
    pub fn new(budget: Option<f64>) -> Arc<Self> {
        let pace = Pace { paused_until: Instant::now(), next_turn: Instant::now(), gap: Duration::ZERO };
        Arc::new(Self { budget, spent: Mutex::default(), pace: pace.into(), was_limited: false.into() })
    }

    pub fn spent(&self) -> f64 {
        *self.spent.lock().unwrap()
    }

    pub fn count(&self, cost: f64) {
        *self.spent.lock().unwrap() += cost;
    }

    pub fn is_spent(&self) -> bool {
        self.budget.is_some_and(|budget| self.spent() >= budget)
    }

    fn pause(&self, time: Duration) {
        let (pace, now) = (&mut *self.pace.lock().unwrap(), Instant::now());
        // Requests that were on their way together count as one refusal.
        if pace.paused_until <= now {
            pace.gap = (pace.gap * 2).clamp(FIRST_GAP, MAX_GAP);
        }
        pace.paused_until = pace.paused_until.max(now + time.min(MAX_WAIT));
        self.was_limited.store(true, Ordering::Relaxed);
    }

    async fn take_turn(&self) {
        loop {
            let free_at = {
                let (pace, now) = (&mut *self.pace.lock().unwrap(), Instant::now());
                let free_at = pace.paused_until.max(pace.next_turn);
                if free_at <= now {
                    pace.next_turn = now + pace.gap;
                    return;
                }
                free_at
            };
            tokio::time::sleep_until(free_at).await;
        }
    }
}

/// One session's part in a [`Throttle`]. Its subagents have the same hook.
pub struct Share {
    throttle: Arc<Throttle>,
    counted: Mutex<f64>,
    waits: AtomicU32,
}

impl Share {
    pub fn new(throttle: Arc<Throttle>) -> Arc<Self> {
        Arc::new(Self { throttle, counted: Mutex::default(), waits: 0.into() })
    }

    /// Makes the other sessions wait too when this one has to.
    pub fn observe(&self, events: &[Event]) {
        for event in events {
            if let Event::AutoRetryStart { delay_ms, .. } = event {
                self.throttle.pause(Duration::from_millis(*delay_ms));
            }
        }
    }

    /// Counts what no turn has shown, such as compactions.
    pub fn settle(&self, total: f64) {
        let counted = *self.counted.lock().unwrap();
        self.count(total - counted);
    }

    fn count(&self, cost: f64) {
        *self.counted.lock().unwrap() += cost;
        self.throttle.count(cost);
    }
}

#[async_trait]
impl Hook for Share {
    fn limit(&self) -> Option<Limit> {
        self.throttle.is_spent().then_some(Limit::Cost)
    }

    async fn before_request(&self, _: &mut Vec<Arc<Message>>) {
        self.throttle.take_turn().await;
    }

    async fn after_turn(&self, reply: &AssistantMessage, _: &[Arc<Message>], _: bool) -> Option<Limit> {
        self.count(reply.usage.cost.total);
        let gap = &mut self.throttle.pace.lock().unwrap().gap;
        *gap = gap.mul_f64(0.95).saturating_sub(Duration::from_millis(1));
        None
    }

    async fn retry_delay(&self, failure: &Failure) -> Option<Duration> {
        let wait = failure.retry_after.unwrap_or(USUAL_WAIT);
        let is_passing = failure.kind == FailureKind::RateLimit && wait <= MAX_WAIT;
        (is_passing && self.waits.fetch_add(1, Ordering::Relaxed) < MAX_WAITS)
            .then_some(wait)
            .inspect(|it| self.throttle.pause(*it))
    }
}
