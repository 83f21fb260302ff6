//! A cache's lifetime and prices.

use std::time::Duration;

use pinion_types::{Model, Rates};

/// No refresh is sent later than this after the last request of the conversation.
const WARMING_LIMIT: Duration = Duration::from_hours(1);

/// Claude's hour-long entries cost this many times the price of input.
const LONG_WRITE_FACTOR: f64 = 2.0;

/// What one kind of cache entry lasts and costs. Prices are for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Terms {
    /// How long an entry lasts after the request that last used it.
    pub lifetime: Duration,
    /// The price of tokens that are in the cache.
    pub read: f64,
    /// The price of tokens that are not.
    pub write: f64,
}

impl Terms {
    /// The terms of `model`'s long or short entries, if both the lifetime and the prices are known.
    pub fn of(model: &Model, is_long: bool) -> Option<Self> {
        let (name, at_anthropic) = if is_long { ("long", 3600) } else { ("short", 300) };
        let seconds = model.prompt_cache.get(name).copied().or((model.provider == "anthropic").then_some(at_anthropic));
        let rates = if is_long { long_rates(model, model.cost.base) } else { model.cost.base };
        let (read, write) = (rates.cache_read, rates.cache_write.max(rates.input));
        let lifetime = Duration::from_secs(seconds.filter(|seconds| *seconds > 0)?);
        (0.0 < read && read < write).then_some(Self { lifetime, read, write })
    }

    /// The time between refreshes, which leaves the request a while to arrive.
    pub fn interval(&self) -> Duration {
        self.lifetime / 10 * 9
    }

    /// The most refreshes in one pause. Together they never cost more than the miss that they prevent.
    pub fn max_refreshes(&self) -> u32 {
        WARMING_LIMIT.div_duration_f64(self.interval()).min((self.write - self.read) / self.read) as u32
    }
}

fn long_rates(model: &Model, rates: Rates) -> Rates {
    let is_billed = rates.cache_write > 0.0 && (model.api == "anthropic-messages" || model.id.contains("claude"));
    if is_billed { Rates { cache_write: rates.input * LONG_WRITE_FACTOR, ..rates } } else { rates }
}

/// Returns a `model` whose adapter asks for long entries, and whose replies are booked at their price.
pub fn with_long_retention(model: &Model) -> Option<Model> {
    if model.compat.get("supportsLongCacheRetention").is_some_and(|value| value == false) {
        return None;
    }
    let mut long = model.clone();
    long.compat.insert("cacheRetention".into(), "long".into());
    long.cost.base = long_rates(model, long.cost.base);
    long.cost.tiers.iter_mut().for_each(|tier| tier.rates = long_rates(model, tier.rates));
    Some(long)
}
