//! Finds out whether a request missed the cache, and why.

use pinion_agent::Request;
use pinion_types::{Model, Usage};
use serde::Serialize;

/// Providers cache in blocks, and not below a minimum, so a smaller loss is no miss.
const MIN_TOKENS: u64 = 4096;

/// Why a prompt was not in the cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(into = "String")]
#[strum(serialize_all = "lowercase")]
pub enum Cause {
    /// Another model was asked.
    #[strum(to_string = "model change")]
    Model,
    /// The conversation was compacted.
    Compaction,
    /// The entry had expired.
    Pause,
    /// The list of tools has changed.
    #[strum(to_string = "tool change")]
    Tools,
    /// The system prompt has changed.
    #[strum(to_string = "system prompt change")]
    SystemPrompt,
    /// The thinking level has changed.
    #[strum(to_string = "thinking level change")]
    Thinking,
    /// A plugin has changed earlier messages, or the request.
    #[strum(to_string = "plugin rewrite")]
    Plugin,
    /// The conversation went on from an earlier point.
    #[strum(to_string = "branch change")]
    Branch,
    /// Nothing changed on this side.
    #[strum(to_string = "provider eviction")]
    Provider,
}

impl From<Cause> for String {
    fn from(cause: Cause) -> Self {
        cause.to_string()
    }
}

impl Cause {
    /// The first thing that keeps `next` from extending `last`, in the order of a prompt's parts.
    pub fn between(last: &Request, next: &Request) -> Option<Self> {
        let (old, new) = (&last.context, &next.context);
        let changes = [
            (old.tools != new.tools, Self::Tools),
            (old.system_prompt != new.system_prompt, Self::SystemPrompt),
            (last.thinking != next.thinking, Self::Thinking),
            (!new.messages.starts_with(&old.messages), Self::Plugin),
        ];
        changes.into_iter().find_map(|(has_changed, cause)| has_changed.then_some(cause))
    }
}

/// Tokens that were paid for again.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Miss {
    /// Why they were not in the cache.
    pub cause: Cause,
    /// How many they were.
    pub tokens: u64,
    /// The dollars that they cost above the price of a hit.
    pub cost: f64,
}

impl Miss {
    /// Compares a reply's `usage` with the size of the prompt before it.
    pub fn find(last_prompt: u64, usage: &Usage, model: &Model, cause: impl FnOnce() -> Cause) -> Option<Self> {
        let reusable = last_prompt.min(usage.prompt_tokens());
        let tokens = reusable.saturating_sub(usage.cache_read);
        (tokens >= MIN_TOKENS.max(reusable / 10)).then(|| {
            let paid = (usage.cost.input + usage.cost.cache_write) / (usage.prompt_tokens() - usage.cache_read) as f64;
            Self { cause: cause(), tokens, cost: tokens as f64 * (paid - model.cost.base.cache_read / 1e6).max(0.0) }
        })
    }
}
