//! `/model` and `/thinking`, and their keys.

use anyhow::{Result, anyhow, ensure};
use pinion::Scope;
use pinion::runtime::access::Tone;
use pinion::types::{Model, ThinkingLevel};
use pinion_tui::keys::actions::COMPLETE;
use pinion_tui::{Choice, List};

use crate::modes::terminal::actions::{SAVE_MODELS, SAVE_THINKING};
use crate::modes::terminal::app::{App, Chat};
use crate::modes::terminal::dialog::{Answer, Panel};
use crate::modes::terminal::footer::tokens;

/// It can mean asking a local server.
pub(super) const LISTING: &str = "Looking for models";

pub fn model_choice(model: &Model, mark: &str) -> Choice {
    let rates = &model.cost.base;
    let prices = if rates.input + rates.output > 0.0 {
        format!("${} / ${} · ", rates.input, rates.output)
    } else {
        String::new()
    };
    Choice {
        aside: format!("{prices}{}", tokens(model.context_window)),
        keywords: format!("{} {}", model.reference(), model.name),
        ..Choice::new(format!("{mark}{}", model.id), &model.provider)
    }
}

pub(super) fn mark(is_on: bool) -> &'static str {
    if is_on { "✓ " } else { "  " }
}

pub fn save_default_model(app: &App, model: &Model) -> pinion::Result<()> {
    let save = |key, value: &str| pinion::save_setting(&app.options(), Scope::Global, &[key], Some(value.into()));
    save("defaultProvider", &model.provider).and_then(|()| save("defaultModel", &model.id))
}

/// The models that the keys go through.
pub(super) async fn in_scope(chat: &Chat) -> Result<Vec<(Model, Option<ThinkingLevel>)>> {
    let chosen = chat.state().scope.clone();
    match chosen {
        Some(chosen) => Ok(chosen),
        None => chat.aside(LISTING, |session| Ok(session.offered_models())).await,
    }
}

pub async fn model(chat: &Chat, wanted: &str) -> Result<()> {
    let all = chat.aside(LISTING, |session| Ok(session.available_models())).await?;
    let (name, _) =
        wanted.rsplit_once(':').filter(|(_, level)| level.parse::<ThinkingLevel>().is_ok()).unwrap_or((wanted, ""));
    let named =
        all.iter().filter(|model| model.id.eq_ignore_ascii_case(name) || model.reference().eq_ignore_ascii_case(name));
    if named.count() == 1 {
        return select(chat, wanted);
    }
    if name.contains('/') && all.iter().all(|model| !model.reference().contains(name)) {
        select(chat, wanted)?;
        let chosen = chat.session.agent().setup().model.reference();
        if all.iter().all(|model| model.reference() != chosen) {
            chat.inbox.note(
                Tone::Warning,
                &format!("{chosen} is not listed, and will be tried as it is. /model lists the others."),
            );
        }
        return Ok(());
    }
    let (scoped, current): (Vec<_>, _) = (
        in_scope(chat).await?.into_iter().map(|(model, _)| model).collect(),
        chat.session.agent().setup().model.reference(),
    );
    let choices =
        |models: &[Model]| models.iter().map(|model| model_choice(model, mark(model.reference() == current))).collect();
    let (mut shown, mut others) = if wanted.is_empty() { (&scoped, &all) } else { (&all, &scoped) };
    let place = shown.iter().position(|model| model.reference() == current).filter(|_| wanted.is_empty());
    let panel = Panel::new("Model")
        .searching(List::new(choices(shown)), name)
        .selecting(place)
        .with_key(SAVE_MODELS, "also as the default");
    let mut dialog =
        chat.show(if scoped.len() < all.len() { panel.with_key(COMPLETE, "scoped or all") } else { panel });
    loop {
        match (dialog.next(&[]).await, dialog.selected().map(|index| &shown[index])) {
            (Answer::Cancelled, _) => return Ok(()),
            (Answer::Confirmed, Some(model)) => return select(chat, &model.reference()),
            (Answer::Action(SAVE_MODELS), Some(model)) => {
                select(chat, &model.reference())?;
                save_default_model(chat, model)?;
                chat.tell(format!("New sessions begin with {}.", model.reference()));
                return Ok(());
            }
            (Answer::Action(COMPLETE), _) => {
                (shown, others) = (others, shown);
                dialog.panel().set_choices(choices(shown));
            }
            _ => {}
        }
    }
}

fn select(chat: &Chat, pattern: &str) -> Result<()> {
    chat.flash(format!("Model: {}", chat.session.set_model(pattern)?.reference()));
    Ok(())
}

pub async fn cycle_model(chat: &Chat, step: isize) -> Result<()> {
    let Some((_turn, chat)) = &chat.take_turn().await else { return Ok(()) };
    let (scope, current) = (in_scope(chat).await?, chat.session.agent().setup().model.reference());
    let place = scope.iter().position(|(model, _)| model.reference() == current);
    ensure!(
        scope.len() > usize::from(place.is_some()),
        "There is no other model. /login adds a provider, and /scoped-models a model."
    );
    let (model, level) =
        &scope[place.map_or(0, |place| (place as isize + step).rem_euclid(scope.len() as isize) as usize)];
    select(chat, &model.reference())?;
    Ok(level.map(|level| chat.session.set_thinking_level(level)).transpose().map(drop)?)
}

/// Those of the model, with the place of the current one.
fn levels(chat: &Chat) -> Result<(Vec<ThinkingLevel>, usize)> {
    let setup = chat.session.agent().setup();
    ensure!(setup.model.reasoning, "{} does not think. /model chooses another.", setup.model.id);
    let levels = setup.model.thinking_levels();
    let place = levels.iter().position(|level| *level == setup.thinking.level).unwrap_or(0);
    Ok((levels, place))
}

fn think(chat: &Chat, level: ThinkingLevel) -> Result<()> {
    chat.session.set_thinking_level(level)?;
    chat.flash(format!("Thinking: {}", chat.session.agent().setup().thinking.level));
    Ok(())
}

pub async fn cycle_thinking(chat: &Chat) -> Result<()> {
    let (levels, place) = levels(chat)?;
    levels.iter().cycle().nth(place + 1).map_or(Ok(()), |level| think(chat, *level))
}

pub async fn thinking(chat: &Chat, wanted: &str) -> Result<()> {
    let (levels, place) = levels(chat)?;
    if !wanted.is_empty() {
        return think(chat, wanted.parse().map_err(|cause| anyhow!("{cause}."))?);
    }
    let choices =
        levels.iter().map(|level| Choice::new(format!("{}{level}", mark(*level == levels[place])), "")).collect();
    let mut dialog = chat.show(
        Panel::new("Thinking").choosing(choices).selecting(Some(place)).with_key(SAVE_THINKING, "also as the default"),
    );
    loop {
        match (dialog.next(&[]).await, dialog.selected().map(|index| levels[index])) {
            (Answer::Cancelled, _) => return Ok(()),
            (Answer::Confirmed, Some(level)) => return think(chat, level),
            (Answer::Action(_), Some(level)) => {
                pinion::save_setting(
                    &chat.options(),
                    Scope::Global,
                    &["defaultThinkingLevel"],
                    Some(level.name().into()),
                )?;
                chat.tell(format!("New sessions begin with thinking {level}."));
                return think(chat, level);
            }
            _ => {}
        }
    }
}
