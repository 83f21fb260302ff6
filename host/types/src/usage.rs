//! Token counts, and what they cost.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The tokens of one reply. The four kinds do not overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Usage {
    /// Input that no cache was involved in.
    pub input: u64,
    /// Output, thinking included.
    pub output: u64,
    /// Input read from the provider's cache.
    pub cache_read: u64,
    /// Input written to that cache.
    pub cache_write: u64,
    /// The part of `output` that was thinking, where the API says.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning: Option<u64>,
    /// The sum of the four kinds.
    pub total_tokens: u64,
    /// What they cost.
    pub cost: Cost,
}

impl Usage {
    /// All of the input, cached or not.
    pub fn prompt_tokens(&self) -> u64 {
        self.input.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }

    /// Returns the same counts, with their total and their cost at `prices`.
    pub fn priced(self, prices: &Prices) -> Self {
        let reached = prices.tiers.iter().filter(|tier| self.prompt_tokens() > tier.input_tokens_above);
        let rates = reached.max_by_key(|tier| tier.input_tokens_above).map_or(&prices.base, |tier| &tier.rates);
        let dollars = |tokens: u64, rate: f64| tokens as f64 * rate / 1e6;
        let (input, output) = (dollars(self.input, rates.input), dollars(self.output, rates.output));
        let cache_read = dollars(self.cache_read, rates.cache_read);
        let cache_write = dollars(self.cache_write, rates.cache_write);
        Self {
            total_tokens: self.prompt_tokens().saturating_add(self.output),
            cost: Cost { input, output, cache_read, cache_write, total: input + output + cache_read + cache_write },
            ..self
        }
    }
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.input = self.input.saturating_add(more.input);
        self.output = self.output.saturating_add(more.output);
        self.cache_read = self.cache_read.saturating_add(more.cache_read);
        self.cache_write = self.cache_write.saturating_add(more.cache_write);
        self.reasoning = self.reasoning.into_iter().chain(more.reasoning).reduce(u64::saturating_add);
        self.total_tokens = self.total_tokens.saturating_add(more.total_tokens);
        self.cost.input += more.cost.input;
        self.cost.output += more.cost.output;
        self.cost.cache_read += more.cost.cache_read;
        self.cost.cache_write += more.cost.cache_write;
        self.cost.total += more.cost.total;
    }
}

impl std::iter::Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut total = Self::default();
        parts.for_each(|part| total += part);
        total
    }
}

/// US dollars, for each kind of token.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[expect(missing_docs, reason = "the fields are those of Usage")]
pub struct Cost {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
    pub total: f64,
}

impl Cost {
    /// Takes the total that the provider charged. The parts keep their shares, and a negative total is ignored.
    pub fn billed(self, total: f64) -> Self {
        if total < 0.0 {
            return self;
        }
        let [input, output, cache_read, cache_write] = [self.input, self.output, self.cache_read, self.cache_write]
            .map(|part| if self.total > 0.0 { part / self.total * total } else { 0.0 });
        Self { input, output, cache_read, cache_write, total }
    }
}

/// US dollars for a million tokens of each kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[expect(missing_docs, reason = "the fields are those of Usage")]
pub struct Rates {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
}

/// What a model charges.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Prices {
    /// The rates below the first tier.
    #[serde(flatten)]
    pub base: Rates,
    /// Rates for long prompts. The highest tier reached prices the whole request.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tiers: Vec<PriceTier>,
}

/// Rates for prompts above a size.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PriceTier {
    /// The size, with cached tokens counted.
    pub input_tokens_above: u64,
    /// The rates.
    #[serde(flatten)]
    pub rates: Rates,
}
