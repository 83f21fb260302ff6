//! How long to keep a prompt in a provider's cache, and why it was missed. `docs/cache.md` explains the policy.

mod miss;
mod pauses;
mod terms;

pub use miss::{Cause, Miss};
pub use pauses::Pauses;
pub use terms::{Terms, with_long_retention};

/// The values of `cacheRetention`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(ascii_case_insensitive)]
pub enum Retention {
    /// Whichever is likely to cost less.
    #[default]
    Auto,
    /// The provider's usual lifetime.
    Short,
    /// The longest lifetime that the provider sells.
    Long,
}

/// The values of `cacheWarming`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Warming {
    /// The cache is left to expire.
    Off,
    /// The cache is kept warm during a run.
    Streaming,
    /// The cache is also kept warm between prompts.
    #[default]
    Idle,
}
