//! A model, and what it can do.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Object, Prices, ThinkingLevel};

/// A kind of input that a model accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum InputKind {
    /// Text.
    Text,
    /// Pictures.
    Image,
}

/// A model at one provider. It holds no credential, so it can be shown and passed to plugins.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Model {
    /// The provider's name for it.
    pub id: String,
    /// A name for people.
    pub name: String,
    /// Which adapter speaks to it.
    pub api: String,
    /// The provider that serves the model.
    pub provider: String,
    /// The address of the provider's API.
    pub base_url: String,
    /// Whether the model can think.
    pub reasoning: bool,
    /// The model's own names for thinking levels. `None` marks a level that it lacks.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub thinking_level_map: BTreeMap<ThinkingLevel, Option<String>>,
    /// The kinds of input that the model accepts.
    pub input: Vec<InputKind>,
    /// The model's prices.
    pub cost: Prices,
    /// How many seconds the provider's prompt cache lasts, under `short` and `long`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub prompt_cache: BTreeMap<String, u64>,
    /// The most tokens of input and output together.
    pub context_window: u64,
    /// The most tokens of one reply.
    pub max_tokens: u64,
    /// More fields for the request body.
    #[serde(skip_serializing_if = "Object::is_empty")]
    pub sampling_params: Object,
    /// More fields for the request body, by thinking level.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub sampling_params_by_thinking_level: BTreeMap<ThinkingLevel, Object>,
    /// How this service differs from its look-alikes. Its adapter reads this.
    #[serde(skip_serializing_if = "Object::is_empty")]
    pub compat: Object,
}

impl Default for Model {
    fn default() -> Self {
        Self {
            id: String::new(),
            name: String::new(),
            api: String::new(),
            provider: String::new(),
            base_url: String::new(),
            reasoning: false,
            thinking_level_map: BTreeMap::new(),
            input: vec![InputKind::Text],
            cost: Prices::default(),
            prompt_cache: BTreeMap::new(),
            context_window: 128_000,
            max_tokens: 16_384,
            sampling_params: Object::new(),
            sampling_params_by_thinking_level: BTreeMap::new(),
            compat: Object::new(),
        }
    }
}

impl Model {
    /// Returns `provider/id`, as `--model` takes it.
    pub fn reference(&self) -> String {
        format!("{}/{}", self.provider, self.id)
    }

    /// Whether the model can be asked for `level`. The two highest levels count only where the map names them.
    pub fn supports(&self, level: ThinkingLevel) -> bool {
        match self.thinking_level_map.get(&level) {
            _ if !self.reasoning => level == ThinkingLevel::Off,
            Some(name) => name.is_some(),
            None => level < ThinkingLevel::Xhigh,
        }
    }

    /// Lists the thinking levels that the model supports, from least to most.
    pub fn thinking_levels(&self) -> Vec<ThinkingLevel> {
        ThinkingLevel::ALL.into_iter().filter(|level| self.supports(*level)).collect()
    }

    /// Returns `level` if it is supported, else the next one above that is, else the next below.
    pub fn nearest_level(&self, level: ThinkingLevel) -> ThinkingLevel {
        let (below, from) = ThinkingLevel::ALL.split_at(level as usize);
        from.iter().chain(below.iter().rev()).copied().find(|level| self.supports(*level)).unwrap_or(ThinkingLevel::Off)
    }

    /// Whether the model's API takes a system message after the first.
    pub fn takes_later_system_messages(&self) -> bool {
        self.compat.get("supportsMidConvoSystemMessages").is_some_and(|value| value == true)
    }

    /// Whether such a message can define more tools.
    pub fn takes_later_tools(&self) -> bool {
        let key =
            if self.api.ends_with("responses") { "supportsAdditionalTools" } else { "supportsMidConvoToolChanges" };
        self.takes_later_system_messages() && self.compat.get(key).is_some_and(|value| value == true)
    }
}
