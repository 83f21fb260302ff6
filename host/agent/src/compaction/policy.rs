//! When to compact, and how much to keep.

use std::collections::BTreeMap;

use pinion_types::Model;
use serde::Deserialize;

use super::Budget;

const RESERVE_TOKENS: u64 = 16_384;
const KEEP_RECENT_TOKENS: u64 = 20_000;
const MIN_ROOM_TOKENS: u64 = 1500;
/// Below this, the usual reserve would be more than a quarter of the window.
const SMALL_WINDOW: u64 = 4 * RESERVE_TOKENS;

/// The `compaction` settings.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CompactionPolicy {
    /// Whether compaction happens unasked.
    pub enabled: bool,
    /// The name of the strategy.
    pub strategy: String,
    /// It happens when less than this is free.
    pub reserve_tokens: u64,
    /// About how much of the end stays as it is.
    pub keep_recent_tokens: u64,
    /// Other sizes for some models, by `provider/id`.
    pub model_overrides: BTreeMap<String, TokenSettings>,
}

/// One model's sizes, in place of those of [`CompactionPolicy`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[expect(missing_docs, reason = "the fields are those of CompactionPolicy")]
pub struct TokenSettings {
    pub reserve_tokens: Option<u64>,
    pub keep_recent_tokens: Option<u64>,
}

impl Default for CompactionPolicy {
    fn default() -> Self {
        Self {
            enabled: true,
            strategy: "summary".into(),
            reserve_tokens: RESERVE_TOKENS,
            keep_recent_tokens: KEEP_RECENT_TOKENS,
            model_overrides: BTreeMap::new(),
        }
    }
}

impl CompactionPolicy {
    fn overrides(&self, model: &Model) -> TokenSettings {
        self.model_overrides.get(&model.reference()).copied().unwrap_or_default()
    }

    fn reserve(&self, model: &Model) -> u64 {
        let (wanted, window) =
            (self.overrides(model).reserve_tokens.unwrap_or(self.reserve_tokens), model.context_window);
        if window < SMALL_WINDOW || wanted >= window { wanted.min(window / 4) } else { wanted }
    }

    /// The size above which the context is compacted.
    pub fn threshold(&self, model: &Model) -> u64 {
        model.context_window - self.reserve(model)
    }

    /// The threshold after an attempt that left `last_try` tokens. An attempt that failed, or freed too little, must
    /// not be repeated every turn.
    pub(crate) fn threshold_after(&self, model: &Model, last_try: Option<u64>) -> u64 {
        let margin = self.reserve(model).min(RESERVE_TOKENS) / 4;
        self.threshold(model).max(last_try.map_or(0, |tokens| tokens.saturating_add(margin)))
    }

    /// `fixed` is the size of the prompt and the tools, and `items` that of the conversation.
    pub(crate) fn budget(&self, model: &Model, fixed: u64, items: u64, was_refused: bool) -> Budget {
        let mut room = self.threshold(model).saturating_sub(fixed).max(model.context_window / 8);
        // A refusal shows that the stated window or the estimate is wrong, and there is only one more try.
        if was_refused {
            room = room.min((items / 2).max(MIN_ROOM_TOKENS));
        }
        let wanted = self.overrides(model).keep_recent_tokens.unwrap_or(self.keep_recent_tokens);
        Budget { context_window: model.context_window, room, keep_recent: wanted.min(room / 3).min(items / 2) }
    }
}
