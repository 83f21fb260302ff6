//! Changing the model, and how hard it thinks.

use std::sync::Arc;

use pinion_types::{Model, ThinkingLevel};

use super::{AgentSession, model_choice};
use crate::Result;

impl AgentSession {
    /// Goes on with another model, named as `--model` takes it, from the next request on.
    pub fn set_model(&self, pattern: &str) -> Result<Arc<Model>> {
        let (model, thinking) = self.lane.find_model(pattern)?;
        self.lane.select(model.clone(), thinking).map(|()| model)
    }

    /// The models of `--models` or `enabledModels`, with their levels. Empty if there is no such list.
    pub fn scoped_models(&self) -> Vec<(Model, Option<ThinkingLevel>)> {
        let loadout = &self.lane.gear().loadout;
        let scope = model_choice::scope(&self.lane.shared.options.quiet(), &loadout.config.settings, &loadout.registry);
        scope.into_iter().map(|choice| (choice.model, choice.thinking)).collect()
    }

    /// The models to offer the user: the scoped ones, or else all that can be asked.
    pub fn offered_models(&self) -> Vec<(Model, Option<ThinkingLevel>)> {
        match self.scoped_models() {
            scope if scope.is_empty() => self.available_models().into_iter().map(|model| (model, None)).collect(),
            scope => scope,
        }
    }

    /// Every model that can be asked.
    pub fn available_models(&self) -> Vec<Model> {
        self.lane.gear().loadout.registry.usable()
    }

    /// Goes on at the level nearest to this that the model has.
    pub fn set_thinking_level(&self, level: ThinkingLevel) -> Result<()> {
        let model = self.agent().setup().model.clone();
        self.lane.select(model.clone(), self.lane.thinking(&model, level))
    }
}
