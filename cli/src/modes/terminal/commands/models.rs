//! `/model` and `/thinking`, and their keys.

use anyhow::{Result, anyhow, ensure};
use pinion::Scope;
use pinion::types::{Model, ThinkingLevel};
use pinion_rpc::answer::Answer as Reply;
use pinion_rpc::{Command, Tone};
use pinion_tui::keys::actions::COMPLETE;
use pinion_tui::{Choice, List};

use crate::modes::terminal::actions::{SAVE_MODELS, SAVE_THINKING};
use crate::modes::terminal::app::{App, Chat, answer};
use crate::modes::terminal::dialog::{Answer, Panel};
use crate::modes::terminal::footer::tokens;

/// It can mean asking a local server.
const LISTING: &str = "Looking for models";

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
        None => Ok(answer!(chat.work(LISTING, Command::GetScopedModels), Reply::GetScopedModels { models } => models)),
    }
}

pub(super) async fn available(chat: &Chat) -> Result<Vec<Model>> {
    Ok(answer!(chat.work(LISTING, Command::GetAvailableModels), Reply::GetAvailableModels { models } => models))
}

pub async fn model(chat: &Chat, wanted: &str) -> Result<()> {
    let all = available(chat).await?;
    let (name, _) =
        wanted.rsplit_once(':').filter(|(_, level)| level.parse::<ThinkingLevel>().is_ok()).unwrap_or((wanted, ""));
    let named =
        all.iter().filter(|model| model.id.eq_ignore_ascii_case(name) || model.reference().eq_ignore_ascii_case(name));
    if named.count() == 1 {
        return select(chat, wanted).await;
    }
    if name.contains('/') && all.iter().all(|model| !model.reference().contains(name)) {
        select(chat, wanted).await?;
        let chosen = chat.status().model.reference();
        if all.iter().all(|model| model.reference() != chosen) {
            chat.inbox.note(
                Tone::Warning,
                &format!("{chosen} is not listed, and will be tried as it is. /model lists the others."),
            );
        }
        return Ok(());
    }
    let (scoped, current): (Vec<_>, _) =
        (in_scope(chat).await?.into_iter().map(|(model, _)| model).collect(), chat.status().model.reference());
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
            (Answer::Confirmed, Some(model)) => return select(chat, &model.reference()).await,
            (Answer::Action(SAVE_MODELS), Some(model)) => {
                select(chat, &model.reference()).await?;
                chat.ensure_near("Saving a default")?;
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

async fn select(chat: &Chat, pattern: &str) -> Result<()> {
    chat.command(Command::SelectModel { pattern: pattern.into() }).await?;
    chat.flash(format!("Model: {}", chat.status().model.reference()));
    Ok(())
}

pub async fn cycle_model(chat: &Chat, step: isize) -> Result<()> {
    let Some(_turn) = chat.take_turn().await else { return Ok(()) };
    let (scope, current) = (in_scope(chat).await?, chat.status().model.reference());
    let place = scope.iter().position(|(model, _)| model.reference() == current);
    ensure!(
        scope.len() > usize::from(place.is_some()),
        "There is no other model. /login adds a provider, and /scoped-models a model."
    );
    let (model, level) =
        &scope[place.map_or(0, |place| (place as isize + step).rem_euclid(scope.len() as isize) as usize)];
    select(chat, &model.reference()).await?;
    if let Some(level) = *level {
        chat.command(Command::SetThinkingLevel { level }).await?;
    }
    Ok(())
}

/// Those of the model, with the place of the current one.
fn levels(chat: &Chat) -> Result<(Vec<ThinkingLevel>, usize)> {
    let status = chat.status();
    ensure!(status.model.reasoning, "{} does not think. /model chooses another.", status.model.id);
    let levels = status.model.thinking_levels();
    let place = levels.iter().position(|level| *level == status.thinking_level).unwrap_or(0);
    Ok((levels, place))
}

async fn think(chat: &Chat, level: ThinkingLevel) -> Result<()> {
    chat.command(Command::SetThinkingLevel { level }).await?;
    chat.flash(format!("Thinking: {}", chat.status().thinking_level));
    Ok(())
}

pub async fn cycle_thinking(chat: &Chat) -> Result<()> {
    let Some(_turn) = chat.take_turn().await else { return Ok(()) };
    let (levels, place) = levels(chat)?;
    let Some(&next) = levels.iter().cycle().nth(place + 1) else { return Ok(()) };
    think(chat, next).await
}

pub async fn thinking(chat: &Chat, wanted: &str) -> Result<()> {
    let (levels, place) = levels(chat)?;
    if !wanted.is_empty() {
        return think(chat, wanted.parse().map_err(|cause| anyhow!("{cause}."))?).await;
    }
    let choices =
        levels.iter().map(|level| Choice::new(format!("{}{level}", mark(*level == levels[place])), "")).collect();
    let mut dialog = chat.show(
        Panel::new("Thinking").choosing(choices).selecting(Some(place)).with_key(SAVE_THINKING, "also as the default"),
    );
    loop {
        match (dialog.next(&[]).await, dialog.selected().map(|index| levels[index])) {
            (Answer::Cancelled, _) => return Ok(()),
            (Answer::Confirmed, Some(level)) => return think(chat, level).await,
            (Answer::Action(_), Some(level)) => {
                chat.ensure_near("Saving a default")?;
                pinion::save_setting(
                    &chat.options(),
                    Scope::Global,
                    &["defaultThinkingLevel"],
                    Some(level.name().into()),
                )?;
                chat.tell(format!("New sessions begin with thinking {level}."));
                return think(chat, level).await;
            }
            _ => {}
        }
    }
}
