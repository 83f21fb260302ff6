//! Finds the model that the user means.

use globset::GlobBuilder;
use pinion_error::{Error, Result};
use pinion_types::{Model, ThinkingLevel};

use super::{Listing, Registry, Source};
use crate::provider::Provider;

const MAX_MODELS_NAMED: usize = 20;

/// The model that a pattern names.
pub struct Choice {
    /// The model.
    pub model: Model,
    /// The level from a `:level` at the end of the pattern.
    pub thinking: Option<ThinkingLevel>,
    /// The provider lists models, and this is none of them.
    pub(crate) is_unlisted: bool,
    /// The other models that the pattern fits as well, each with its provider.
    other_matches: Vec<(String, String)>,
}

impl Choice {
    pub(crate) fn of(model: Model, thinking: Option<ThinkingLevel>) -> Self {
        Self { model, thinking, is_unlisted: false, other_matches: Vec::new() }
    }

    /// A sentence that lists the matches, if there is more than one.
    pub(crate) fn ambiguity(&self, pattern: &str) -> Option<String> {
        let other_matches = self.other_matches.iter().map(|(provider, id)| format!("{provider}/{id}"));
        let named: Vec<_> = [self.model.reference()].into_iter().chain(other_matches).take(MAX_MODELS_NAMED).collect();
        let (count, more) =
            (self.other_matches.len() + 1, if self.other_matches.len() >= MAX_MODELS_NAMED { " and more" } else { "" });
        (count > 1)
            .then(|| format!("{pattern:?} matches {count} models: {}{more}. Specify one of them.", named.join(", ")))
    }
}

impl Registry {
    /// The model that a session recorded, listed or not.
    pub(crate) fn remembered(&self, provider: &str, id: &str) -> Option<Model> {
        self.listed(provider, id).or_else(|| Some(self.unlisted(self.providers.get(provider)?, id)))
    }

    /// The first model that can be asked, of `provider` if one is given.
    pub fn first_usable(&self, provider: Option<&str>) -> Result<Model> {
        if let Some(name) = provider {
            let provider = self.provider_named(name)?;
            let none = format!("The provider {name} lists no models. Specify one as {name}/MODEL.");
            let problem = || Error::Invalid(self.why_undiscovered(provider).unwrap_or(none));
            return self.first_of(provider).ok_or_else(problem);
        }
        // Installing a plugin must not change where the conversation goes.
        let ready = self.ready().filter(|provider| !provider.is_plugin_only());
        // Someone who has configured a provider needs to hear what it lacks, not how to begin.
        let candidates = ready.chain(self.providers.values().filter(|provider| provider.is_configured));
        let mut silent = None;
        for provider in candidates {
            if let Some(model) = self.first_of(provider) {
                return Ok(model);
            }
            let lack = |problem| Error::NoKey { provider: provider.id().into(), problem };
            silent = silent.or_else(|| self.why_undiscovered(provider).map(lack));
        }
        Err(silent.unwrap_or_else(|| Error::NoModel(self.models_file.clone())))
    }

    /// Finds a model by `provider/id`, an id, or part of an id or name. The pattern can end in `:level`.
    pub fn choose(&self, provider: Option<&str>, pattern: &str) -> Result<Choice> {
        let choice = self.best_match(provider, pattern)?;
        choice.ambiguity(pattern).map_or(Ok(choice), |matches| Err(Error::Invalid(matches)))
    }

    /// Chooses a model of any provider, and fails if that provider lacks a key or an address.
    pub fn choose_usable(&self, pattern: &str) -> Result<Choice> {
        let choice = self.choose(None, pattern)?;
        self.check_key(&choice.model).map(|()| choice).map_err(Error::Invalid)
    }

    /// The one model that `pattern` names among those that can be asked. It asks no server for its models.
    pub fn known_match(&self, pattern: &str) -> Option<Model> {
        let is_known = |provider: &&Provider| provider.discovery.is_none() || !provider.own.is_empty();
        let providers = self.providers.values().filter(is_known);
        let ready = providers.filter(|provider| !provider.is_plugin_only() && self.is_ready(provider));
        self.matching(ready, pattern).filter(|choice| choice.other_matches.is_empty()).map(|choice| choice.model)
    }

    /// Chooses as `choose` does, but takes the first of several models that fit equally well.
    pub(crate) fn best_match(&self, provider: Option<&str>, pattern: &str) -> Result<Choice> {
        let given = provider.map(|name| self.provider_named(name)).transpose()?;
        let prefixed = pattern.split_once('/').and_then(|(name, id)| Some((self.provider_named(name).ok()?, id)));
        let (within, wanted) = match (given, prefixed) {
            (Some(given), Some((named, id)))
                if given.id() == named.id() && self.matching([given], pattern).is_none() =>
            {
                (Some(named), id)
            }
            (None, Some((named, id))) => (Some(named), id),
            (given, _) => (given, pattern),
        };
        // A plugin's model is chosen only by its provider's name, so that it cannot pass for one that the user knows.
        let anywhere = || self.providers.values().filter(|provider| given.is_none() && !provider.is_plugin_only());
        let named = self.matching(within, wanted);
        let can_be_asked = within.is_some_and(|provider| self.check_key(&provider.template).is_ok());
        // An id may begin with a provider's name, as a gateway's do.
        let ready = || self.matching(anywhere().filter(|provider| self.is_ready(provider)), pattern);
        let unready = || {
            let providers = anywhere().filter(|provider| within.is_none() && provider.discovery.is_none());
            let mut choice = self.matching(providers, pattern)?;
            // None of these providers can be asked, and the user needs to hear that first.
            choice.other_matches.retain(|(provider, _)| *provider == choice.model.provider);
            Some(choice)
        };
        if let Some(choice) = if can_be_asked { named } else { ready().or(named).or_else(unready) } {
            return Ok(choice);
        }
        let (id, thinking) = split_level(wanted);
        let provider = within.filter(|_| !id.is_empty()).ok_or_else(|| self.no_match(pattern))?;
        let is_unlisted = self.listings(provider).next().is_some();
        Ok(Choice { is_unlisted, ..Choice::of(self.unlisted(provider, id), thinking) })
    }

    /// A key given on the command line must not go to a provider that was only guessed.
    pub(crate) fn check_unambiguous(&self, pattern: &str, chosen: &Model) -> Result<()> {
        let names_it = pattern.split_once('/').is_some_and(|(name, _)| name.eq_ignore_ascii_case(&chosen.provider));
        let others = self.providers.values().filter(|other| other.id() != chosen.provider && other.discovery.is_none());
        let is_guessed = !names_it && self.providers[&chosen.provider].built_in.is_some();
        let Some(other) = self.matching(others.filter(|_| is_guessed), pattern) else { return Ok(()) };
        Err(Error::Invalid(format!(
            "{pattern:?} is ambiguous: it matches {} and {}, among others. With --api-key, also pass --provider.",
            chosen.reference(),
            other.model.reference()
        )))
    }

    /// An id may hold a colon itself, as Ollama's do.
    fn matching<'a>(&'a self, providers: impl IntoIterator<Item = &'a Provider>, pattern: &str) -> Option<Choice> {
        let listings: Vec<_> = providers.into_iter().flat_map(|provider| self.listings(provider)).collect();
        [(pattern, None), split_level(pattern)].into_iter().find_map(|(text, thinking)| {
            let text = text.to_lowercase();
            let fitting = listings.iter().filter_map(|listing| Some((listing.fit(&text)?, listing)));
            let (fit, best) = fitting.min_by_key(|(fit, _)| *fit)?;
            let equals = listings.iter().filter(|other| !std::ptr::eq(*other, best) && other.fit(&text) == Some(fit));
            let other_matches: Vec<_> = equals.collect();
            let is_clear = other_matches.iter().all(|other| other.is_version_of(best));
            let other_matches =
                other_matches.iter().filter(|_| !is_clear).map(|it| (it.provider.id().into(), it.id.into())).collect();
            Some(Choice { other_matches, ..Choice::of(best.model()?, thinking) })
        })
    }

    /// A model that nothing lists is taken to be like the provider's first.
    fn unlisted(&self, provider: &Provider, id: &str) -> Model {
        let like = self.first_of(provider).unwrap_or_else(|| provider.template.clone());
        provider.overridden(Model { id: id.into(), name: id.into(), ..like })
    }

    /// The models that `--models` or `enabledModels` narrows the choice to, in the patterns' order.
    /// `unmatched` is called with each pattern that adds nothing.
    pub fn scope(&self, patterns: &[String], unmatched: impl Fn(&str)) -> Vec<Choice> {
        let mut scope: Vec<Choice> = Vec::new();
        for pattern in patterns.iter().map(|pattern| pattern.trim()).filter(|pattern| !pattern.is_empty()) {
            let found = self.in_scope(pattern);
            if found.is_empty() {
                unmatched(pattern);
            }
            for choice in found {
                if scope.iter().all(|earlier| earlier.model.reference() != choice.model.reference()) {
                    scope.push(choice);
                }
            }
        }
        scope
    }

    fn in_scope(&self, pattern: &str) -> Vec<Choice> {
        if !pattern.contains(['*', '?', '[']) {
            let choice = self.best_match(None, pattern).ok();
            return Vec::from_iter(
                choice.filter(|choice| !choice.is_unlisted && self.check_key(&choice.model).is_ok()),
            );
        }
        let (text, thinking) = split_level(pattern);
        let Ok(glob) = GlobBuilder::new(text).case_insensitive(true).build() else { return Vec::new() };
        let glob = glob.compile_matcher();
        let listings = self.ready().flat_map(|provider| self.listings(provider)).filter(|listing| {
            let (provider, id) = (listing.provider, listing.id);
            let is_named = !provider.is_plugin_only() || text.starts_with(&format!("{}/", provider.id()));
            is_named && (glob.is_match(id) || glob.is_match(format!("{}/{id}", provider.id())))
        });
        listings.filter_map(|listing| Some(Choice::of(listing.model()?, thinking))).collect()
    }

    pub(crate) fn provider_named(&self, name: &str) -> Result<&Provider> {
        let like = || self.providers.values().find(|known| known.id().eq_ignore_ascii_case(name));
        self.providers.get(name).or_else(like).ok_or_else(|| {
            let (known, file) =
                (self.providers.keys().map(String::as_str).collect::<Vec<_>>().join(", "), self.models_file.display());
            Error::Invalid(format!("Unknown provider {name:?}. Add it to {file}, or use one of {known}."))
        })
    }

    fn no_match(&self, pattern: &str) -> Error {
        let known: Vec<_> = self.usable().iter().take(MAX_MODELS_NAMED).map(Model::reference).collect();
        let examples = if known.is_empty() { String::new() } else { format!(", such as {}", known.join(", ")) };
        let file = self.models_file.display();
        Error::Invalid(format!(
            "No model matches {pattern:?}. Add it to {file}, or choose one from `pinion --list-models`{examples}."
        ))
    }
}

impl Listing<'_> {
    /// Whether the ids differ only in numbers. The catalog lists the newest first, and other lists have no such order.
    fn is_version_of(&self, other: &Self) -> bool {
        let is_word = |part: &&str| !part.bytes().all(|byte| byte.is_ascii_digit());
        let [own, others] = [self.id, other.id].map(|id| id.split(['-', '.']).filter(is_word));
        matches!((&self.source, &other.source), (Source::Catalog(_), Source::Catalog(_)))
            && self.provider.id() == other.provider.id()
            && own.eq(others)
    }

    /// Ranks the match, and less is better: the very id, that id at a gateway, and then an id with no date in it.
    fn fit(&self, text: &str) -> Option<[bool; 3]> {
        let id = self.id.to_lowercase();
        let is_dated = id.rsplit_once('-').is_some_and(|(_, end)| end.len() == 8 && end.parse::<u32>().is_ok());
        let is_last_part = id.strip_suffix(text).is_some_and(|start| start.ends_with(['/', '.']));
        (id.contains(text) || self.name.to_lowercase().contains(text)).then_some([id != text, !is_last_part, is_dated])
    }
}

fn split_level(pattern: &str) -> (&str, Option<ThinkingLevel>) {
    let split = pattern.rsplit_once(':').and_then(|(id, level)| Some((id, Some(level.parse().ok()?))));
    split.unwrap_or((pattern, None))
}
