//! Which model a session starts with: the options' choice, else the session's, else the settings'.

use pinion_types::{Model, ThinkingLevel};

use crate::config::Settings;
use crate::history::History;
use crate::models::{Choice, Registry};
use crate::{Options, Result};

pub(super) fn choose(
    options: &Options,
    settings: &Settings,
    registry: &Registry,
    history: &History,
) -> Result<(Model, ThinkingLevel)> {
    let plain = |model| Choice { model, thinking: None, is_unlisted: false };
    let choice = match (&options.model, &options.provider) {
        (Some(pattern), provider) => registry.choose(provider.as_deref(), pattern)?,
        (None, Some(provider)) => plain(registry.first_usable(Some(provider))?),
        (None, None) => {
            let remembered = history.model()?;
            let usable = |model: &Model| options.api_key.is_some() || registry.check_key(model).is_ok();
            match remembered.as_ref().and_then(|(provider, id)| registry.remembered(provider, id)).filter(usable) {
                Some(model) => plain(model),
                None => {
                    let choice = by_settings(settings, registry)?;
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
    let Choice { model, thinking, is_unlisted } = choice;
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

fn by_settings(settings: &Settings, registry: &Registry) -> Result<Choice> {
    let provider = settings.default_provider.as_deref();
    match &settings.default_model {
        Some(pattern) => registry.choose(provider, pattern),
        None => Ok(Choice { model: registry.first_usable(provider)?, thinking: None, is_unlisted: false }),
    }
}
