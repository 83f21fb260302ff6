//! Predicts a session's next pauses from its earlier ones, and finds the cheapest way through them.

use std::collections::VecDeque;
use std::time::Duration;

use crate::Terms;

/// Habits change, so older pauses are forgotten.
const REMEMBERED: usize = 64;

/// What is assumed before any pause is seen, as minutes and weight. It is too little to spend money on.
const ASSUMED: [(f64, f64); 5] = [(1.0, 2.0), (7.0, 0.03), (15.0, 0.03), (45.0, 0.04), (f64::INFINITY, 1.0)];

/// A pause that was seen stands for pauses of these multiples of its length.
const SPREAD: [f64; 4] = [0.5, 1.0, 1.5, 3.0];

/// A session is expected to go on for as many prompts as it has had, and for at least this many.
const MIN_PROMPTS_LEFT: usize = 6;

/// A context is expected to double, and to grow by at least this much.
const MIN_GROWTH_TOKENS: f64 = 40_000.0;

/// The times from a reply that ended a run to the request that began the next.
#[derive(Clone, Debug, Default)]
pub struct Pauses(VecDeque<Duration>);

impl Pauses {
    /// Notes a pause that has ended.
    pub fn add(&mut self, pause: Duration) {
        self.0.truncate(REMEMBERED - 1);
        self.0.push_front(pause);
    }

    /// How often to refresh the cache in the next pause.
    pub fn refreshes(&self, terms: &Terms) -> u32 {
        self.cheapest(terms, true).0
    }

    /// Whether to write the whole context as a long entry. Long entries cost more to write, and less in each pause.
    pub fn favor_long(&self, context_tokens: f64, short: &Terms, long: &Terms, can_refresh: bool) -> bool {
        let (pauses_left, growth) = (self.0.len().max(MIN_PROMPTS_LEFT) as f64, context_tokens.max(MIN_GROWTH_TOKENS));
        // Each token is written once, and the average pause finds the context half grown.
        let (written, kept) = (context_tokens + growth, context_tokens + growth / 2.0);
        let cost = |terms: &Terms| written * terms.write + kept * pauses_left * self.cheapest(terms, can_refresh).1;
        !self.0.is_empty() && cost(long) < cost(short)
    }

    /// The best number of refreshes, and what a pause is then expected to cost for a million tokens of context.
    fn cheapest(&self, terms: &Terms, can_refresh: bool) -> (u32, f64) {
        let plans = (0..=if can_refresh { terms.max_refreshes() } else { 0 }).map(|it| (it, self.cost(terms, it)));
        plans.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default()
    }

    fn cost(&self, terms: &Terms, refreshes: u32) -> f64 {
        let (interval, refreshes) = (terms.interval().as_secs_f64(), f64::from(refreshes));
        let expiry = refreshes * interval + terms.lifetime.as_secs_f64();
        let seen =
            self.0.iter().flat_map(|pause| SPREAD.map(|it| (pause.as_secs_f64() * it, 1.0 / SPREAD.len() as f64)));
        let (mut cost, mut weights) = (0.0, 0.0);
        for (seconds, weight) in ASSUMED.map(|(minutes, weight)| (minutes * 60.0, weight)).into_iter().chain(seen) {
            let miss = if seconds > expiry && seconds.is_finite() { terms.write - terms.read } else { 0.0 };
            cost += weight * ((seconds / interval).floor().min(refreshes) * terms.read + miss);
            weights += weight;
        }
        cost / weights
    }
}
