//! Which model a session starts with: the options' choice, else the session's, else the settings'.

use pinion_config::Settings;
use pinion_error::Result;
use pinion_types::{Model, ThinkingLevel};

use crate::registry::{Choice, Registry};

/// The preferences that decide a session's first model, the strongest first.
#[derive(Clone, Copy)]
pub struct ModelPreferences<'a> {
    /// The value of `--provider`.
    pub provider: Option<&'a str>,
    /// The value of `--model`.
    pub model: Option<&'a str>,
    /// The value of `--thinking`.
    pub thinking: Option<ThinkingLevel>,
    /// The patterns of `--models`, or else of `enabledModels`.
    pub scope: &'a [String],
    /// Whether `--api-key` is given.
    pub has_api_key: bool,
    /// The provider and id of the model that the session used last.
    pub last_model: Option<&'a (String, String)>,
    /// The level that the session used last.
    pub last_thinking: Option<ThinkingLevel>,
    /// The settings, for their defaults.
    pub settings: &'a Settings,
}

impl ModelPreferences<'_> {
    /// Chooses the model and its thinking level, and warns of each preference that cannot be met.
    pub fn choose(&self, registry: &Registry, warn: &dyn Fn(String)) -> Result<(Model, ThinkingLevel)> {
        let Choice { model, thinking, is_unlisted, .. } = match (self.model, self.provider) {
            (Some(pattern), provider) => {
                let choice = registry.choose(provider, pattern)?;
                if self.has_api_key && provider.is_none() {
                    registry.check_unambiguous(pattern, &choice.model)?;
                }
                choice
            }
            (None, Some(provider)) => Choice::of(registry.first_usable(Some(provider))?, None),
            (None, None) => self.by_session(registry, warn)?,
        };
        if is_unlisted {
            warn(format!(
                "{} is not a listed model, so its limits and prices are guesses. Add it to models.json.",
                model.reference()
            ));
        }
        let wanted = self.thinking.or(thinking).or(self.last_thinking).or(self.settings.default_thinking_level);
        let level = model.nearest_level(wanted.unwrap_or_default());
        Ok((model, level))
    }

    /// Whether the registry cannot meet them all. The wanted model may then be one that a script has yet to offer.
    pub fn are_unmet(&self, registry: &Registry) -> bool {
        let has_warned = std::cell::Cell::new(false);
        self.choose(registry, &|_| has_warned.set(true)).is_err() || has_warned.get()
    }

    fn by_session(&self, registry: &Registry, warn: &dyn Fn(String)) -> Result<Choice> {
        let Some((provider, id)) = self.last_model else { return self.by_settings(registry, warn) };
        let usable = |model: &Model| self.has_api_key || registry.check_key(model).is_ok();
        if let Some(model) = registry.remembered(provider, id).filter(usable) {
            return Ok(Choice::of(model, None));
        }
        let choice = self.by_settings(registry, warn)?;
        warn(format!("The session's model {provider}/{id} is not available. Using {}.", choice.model.reference()));
        Ok(choice)
    }

    /// Chooses by the settings. Within a scope, that is the default model if it is there, and else the first.
    fn by_settings(&self, registry: &Registry, warn: &dyn Fn(String)) -> Result<Choice> {
        let mut scope = registry.scope(self.scope, |pattern| warn(format!("No available model matches {pattern:?}.")));
        let default = self.by_default(registry, warn);
        let named = default.as_ref().ok().filter(|_| self.settings.default_model.is_some());
        let place = scope.iter().position(|choice| named.is_some_and(|named| named.model == choice.model));
        if scope.is_empty() { default } else { Ok(scope.swap_remove(place.unwrap_or(0))) }
    }

    fn by_default(&self, registry: &Registry, warn: &dyn Fn(String)) -> Result<Choice> {
        let provider = self.settings.default_provider.as_deref();
        match &self.settings.default_model {
            // A saved setting must not keep pinion from starting on the day that a second provider is set up.
            Some(pattern) => registry.best_match(provider, pattern).inspect(|choice| {
                if let Some(matches) = choice.ambiguity(pattern) {
                    warn(format!("In the setting defaultModel, {matches} Using the first match."));
                }
            }),
            None => Ok(Choice::of(registry.first_usable(provider)?, None)),
        }
    }
}
