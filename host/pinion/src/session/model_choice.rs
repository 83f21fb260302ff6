//! Which model a session starts with: the options' choice, else the session's, else the settings'.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use pinion_types::{Model, ThinkingLevel};

use crate::config::Settings;
use crate::history::History;
use crate::loadout::Loadout;
use crate::models::{Choice, Registry};
use crate::{Options, Result};

pub(super) fn choose(
    options: &Options,
    settings: &Settings,
    registry: &Registry,
    history: &History,
) -> Result<(Model, ThinkingLevel)> {
    let plain = |model| Choice::of(model, None);
    let choice = match (&options.model, &options.provider) {
        (Some(pattern), provider) => {
            let choice = registry.choose(provider.as_deref(), pattern)?;
            if options.api_key.is_some() && provider.is_none() {
                registry.check_unambiguous(pattern, &choice.model)?;
            }
            choice
        }
        (None, Some(provider)) => plain(registry.first_usable(Some(provider))?),
        (None, None) => {
            let remembered = history.model()?;
            let usable = |model: &Model| options.api_key.is_some() || registry.check_key(model).is_ok();
            match remembered.as_ref().and_then(|(provider, id)| registry.remembered(provider, id)).filter(usable) {
                Some(model) => plain(model),
                None => {
                    let choice = by_settings(options, settings, registry)?;
                    if let Some((provider, id)) = remembered {
                        options.warn(format!(
                            "The session's model {provider}/{id} is not available. Using {}.",
                            choice.model.reference()
                        ));
                    }
                    choice
                }
            }
        }
    };
    let Choice { model, thinking, is_unlisted, .. } = choice;
    if is_unlisted {
        options.warn(format!(
            "{} is not a listed model, so its limits and prices are guesses. Add it to models.json.",
            model.reference()
        ));
    }
    let wanted = options.thinking.or(thinking).or(history.thinking_level()?).or(settings.default_thinking_level);
    let level = model.nearest_level(wanted.unwrap_or_default());
    Ok((model, level))
}

/// Whether the model that is wanted may be one that a script has yet to offer.
pub(super) fn is_in_doubt(options: &Options, loadout: &Loadout, history: &History) -> bool {
    let (warned, registry) = (Arc::new(AtomicBool::new(false)), &loadout.registry);
    let noted = warned.clone();
    let options = Options { notices: Arc::new(move |_| noted.store(true, Ordering::Relaxed)), ..options.clone() };
    choose(&options, &loadout.config.settings, registry, history).is_err() || warned.load(Ordering::Relaxed)
}

pub(super) fn scope(options: &Options, settings: &Settings, registry: &Registry) -> Vec<Choice> {
    let patterns = options.models.as_ref().unwrap_or(&settings.enabled_models);
    registry.scope(patterns, |pattern| options.warn(format!("No model that can be asked matches {pattern:?}.")))
}

/// Within a scope, the default model if it is there, and else the first.
fn by_settings(options: &Options, settings: &Settings, registry: &Registry) -> Result<Choice> {
    let (mut scope, default) = (scope(options, settings, registry), by_default(options, settings, registry));
    let named = default.as_ref().ok().filter(|_| settings.default_model.is_some());
    let place = scope.iter().position(|choice| named.is_some_and(|named| named.model == choice.model));
    if scope.is_empty() { default } else { Ok(scope.swap_remove(place.unwrap_or(0))) }
}

fn by_default(options: &Options, settings: &Settings, registry: &Registry) -> Result<Choice> {
    let provider = settings.default_provider.as_deref();
    match &settings.default_model {
        // A saved setting must not keep pinion from starting on the day that a second provider is set up.
        Some(pattern) => registry.best_match(provider, pattern).inspect(|choice| {
            if let Some(matches) = choice.ambiguity(pattern) {
                options.warn(format!("In the setting defaultModel, {matches} Until then, the first counts."));
            }
        }),
        None => Ok(Choice::of(registry.first_usable(provider)?, None)),
    }
}
