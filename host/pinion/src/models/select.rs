//! Finds the model that the user means.

use pinion_types::{Model, ThinkingLevel};

use super::Registry;
use crate::{Error, Result};

const MAX_MODELS_NAMED: usize = 20;

pub(crate) struct Choice {
    pub model: Model,
    /// From a `:level` at the end of the pattern.
    pub thinking: Option<ThinkingLevel>,
    /// The provider lists models, and this is none of them.
    pub is_unlisted: bool,
}

impl Registry {
    /// The model that a session recorded, listed or not.
    pub fn remembered(&self, provider: &str, id: &str) -> Option<Model> {
        let provider = self.providers.get(provider)?;
        Some(provider.models.iter().find(|model| model.id == id).cloned().unwrap_or_else(|| provider.unlisted(id)))
    }

    /// The first model that has its key, of `provider` if one is given.
    pub fn first_usable(&self, provider: Option<&str>) -> Result<Model> {
        if let Some(name) = provider {
            let first = self.providers[self.provider_name(name)?].models.first();
            return first
                .cloned()
                .ok_or_else(|| Error::Invalid(format!("The provider {name} lists no models. Name one with --model.")));
        }
        // Installing a plugin must not change where the conversation goes.
        let by_default = self.providers.values().filter(|provider| !provider.is_plugins_alone);
        let usable = by_default.flat_map(|provider| &provider.models).find(|model| self.check_key(model).is_ok());
        // Someone who has configured a provider needs to hear of its missing key, not how to begin.
        let configured = self
            .providers
            .values()
            .filter(|provider| provider.is_configured)
            .find_map(|provider| provider.models.first());
        usable.or(configured).cloned().ok_or_else(|| Error::NoModel { models_file: self.models_file.clone() })
    }

    /// `pattern` is `provider/id`, an id, or part of an id or name, with `:level` after it if wanted.
    pub fn choose(&self, provider: Option<&str>, pattern: &str) -> Result<Choice> {
        let prefixed = pattern.split_once('/').and_then(|(name, id)| Some((self.provider_name(name).ok()?, id)));
        let (within, wanted) = match (provider.map(|name| self.provider_name(name)).transpose()?, prefixed) {
            (Some(given), Some((name, id))) if given == name && self.best_match(Some(given), pattern).is_none() => {
                (Some(name), id)
            }
            (None, Some((name, id))) => (Some(name), id),
            (given, _) => (given, pattern),
        };
        // An id may hold a colon itself, as Ollama's do, or begin with a provider's name, as a gateway's do.
        let readings = [(within, (wanted, None)), (within, split_level(wanted))];
        let as_whole =
            [(None, (pattern, None)), (None, split_level(pattern))].into_iter().filter(|_| provider.is_none());
        let found: Vec<_> = readings
            .into_iter()
            .chain(as_whole)
            .filter_map(|(within, (text, thinking))| Some((self.best_match(within, text)?.clone(), thinking)))
            .collect();
        let usable = found.iter().find(|(model, _)| self.check_key(model).is_ok());
        if let Some((model, thinking)) = usable.or(found.first()).cloned() {
            return Ok(Choice { model, thinking, is_unlisted: false });
        }

        let (id, thinking) = split_level(wanted);
        let provider = within
            .filter(|_| !id.is_empty())
            .map(|name| &self.providers[name])
            .ok_or_else(|| self.no_match(pattern))?;
        Ok(Choice { model: provider.unlisted(id), thinking, is_unlisted: !provider.models.is_empty() })
    }

    fn best_match(&self, provider: Option<&str>, text: &str) -> Option<&Model> {
        let text = text.to_lowercase();
        let fits =
            |model: &&Model| model.id.to_lowercase().contains(&text) || model.name.to_lowercase().contains(&text);
        // A plugin's model is chosen only by its provider's name, so that it cannot pass for one that the user knows.
        let is_within = |model: &&Model| {
            provider.map_or(!self.providers[&model.provider].is_plugins_alone, |name| model.provider == name)
        };
        let candidates = self.models().filter(is_within).filter(fits);
        candidates.min_by_key(|model| (model.id.to_lowercase() != text, self.check_key(model).is_err()))
    }

    fn provider_name(&self, name: &str) -> Result<&str> {
        let names = || self.providers.keys().map(String::as_str);
        names()
            .find(|known| *known == name)
            .or_else(|| names().find(|known| known.eq_ignore_ascii_case(name)))
            .ok_or_else(|| {
                let (known, file) = (names().collect::<Vec<_>>().join(", "), self.models_file.display());
                Error::Invalid(format!("There is no provider {name:?}. Use one of {known}, or add it to {file}."))
            })
    }

    fn no_match(&self, pattern: &str) -> Error {
        let mut models: Vec<_> = self.models().collect();
        models.sort_by_key(|model| self.check_key(model).is_err());
        let known: Vec<_> = models.into_iter().take(MAX_MODELS_NAMED).map(Model::reference).collect();
        let (known, file) = (known.join(", "), self.models_file.display());
        Error::Invalid(format!("No model matches {pattern:?}. Add it to {file}, or use one such as {known}."))
    }
}

fn split_level(pattern: &str) -> (&str, Option<ThinkingLevel>) {
    let split = pattern.rsplit_once(':').and_then(|(id, level)| Some((id, Some(level.parse().ok()?))));
    split.unwrap_or((pattern, None))
}
