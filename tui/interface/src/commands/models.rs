//! `/model`, `/scoped-models` and `/thinking`, and their keys.

use anyhow::{Result, anyhow, ensure};
use pinion::types::{Model, ThinkingLevel};
use pinion_rpc::answer::Answer;
use pinion_rpc::{Command, Tone};
use pinion_text::counted;
use pinion_widgets::keys::actions::{COMPLETE, CONFIRM};
use pinion_widgets::{Choice, List};

use crate::config::actions::*;
use crate::format::tokens;
use crate::session::{ScopedModel, Session, answer};
use crate::state::{Activity, Panel, Settings, Ui};

/// Listing models gets a label, since it can mean asking a local server.
const LISTING: &str = "Looking for models";

pub fn model_choice(model: &Model, mark: &str) -> Choice {
    let rates = &model.cost.base;
    let prices = (rates.input + rates.output > 0.0).then(|| format!("${} / ${} · ", rates.input, rates.output));
    Choice {
        aside: prices.unwrap_or_default() + &tokens(model.context_window),
        keywords: format!("{} {}", model.reference(), model.name),
        ..Choice::new(format!("{mark}{}", model.id), &model.provider)
    }
}

pub(super) fn mark(is_on: bool) -> &'static str {
    if is_on { "✓ " } else { "  " }
}

pub fn save_default_model(settings: &Settings, model: &Model) -> pinion::Result<()> {
    let save = |key, value: &str| settings.save(key, Some(value.into()));
    save("defaultProvider", &model.provider).and_then(|()| save("defaultModel", &model.id))
}

/// Returns the models that the keys go through.
async fn in_scope(session: &Session) -> Result<Vec<ScopedModel>> {
    if let Some(chosen) = session.scope.borrow().clone() {
        return Ok(chosen);
    }
    Ok(answer!(session.work(LISTING, Command::GetScopedModels), Answer::GetScopedModels { models } => models))
}

async fn available(session: &Session) -> Result<Vec<Model>> {
    Ok(answer!(session.work(LISTING, Command::GetAvailableModels), Answer::GetAvailableModels { models } => models))
}

pub async fn model(ui: &Ui, session: &Session, wanted: &str) -> Result<()> {
    let all = available(session).await?;
    let (name, _) =
        wanted.rsplit_once(':').filter(|(_, level)| level.parse::<ThinkingLevel>().is_ok()).unwrap_or((wanted, ""));
    let named =
        all.iter().filter(|model| model.id.eq_ignore_ascii_case(name) || model.reference().eq_ignore_ascii_case(name));
    if named.count() == 1 {
        return select(&ui.activity, session, wanted).await;
    }
    if name.contains('/') && all.iter().all(|model| !model.reference().contains(name)) {
        select(&ui.activity, session, wanted).await?;
        let chosen = session.status().model.reference();
        if all.iter().all(|model| model.reference() != chosen) {
            let warning =
                format!("{chosen} is not a known model, so it is used as typed. /model lists the known ones.");
            ui.events.note(Tone::Warning, warning);
        }
        return Ok(());
    }
    let (scoped, current): (Vec<_>, _) =
        (in_scope(session).await?.into_iter().map(|(model, _)| model).collect(), session.status().model.reference());
    let choices =
        |models: &[Model]| models.iter().map(|model| model_choice(model, mark(model.reference() == current))).collect();
    let (mut shown, mut others) = if wanted.is_empty() { (&scoped, &all) } else { (&all, &scoped) };
    let place = shown.iter().position(|model| model.reference() == current).filter(|_| wanted.is_empty());
    let panel = Panel::new("Model").searching(List::new(choices(shown)), name).selecting(place);
    let panel = panel.with_key(SAVE_MODELS, "sets as default");
    let panel = if scoped.len() < all.len() { panel.with_key(COMPLETE, "scoped or all") } else { panel };
    let mut dialog = ui.dialogs.show(panel);
    while let Some(action) = dialog.action(&[]).await {
        if action == COMPLETE {
            (shown, others) = (others, shown);
            dialog.panel().set_choices(choices(shown));
        } else if let Some(model) = dialog.selected().map(|index| &shown[index]) {
            select(&ui.activity, session, &model.reference()).await?;
            if action == SAVE_MODELS {
                session.ensure_local("Saving a default")?;
                save_default_model(&ui.settings, model)?;
                ui.events.info(format!("Default model: {}.", model.reference()));
            }
            break;
        }
    }
    Ok(())
}

async fn select(activity: &Activity, session: &Session, pattern: &str) -> Result<()> {
    session.command(Command::SelectModel { pattern: pattern.into() }).await?;
    activity.flash(format!("Model: {}", session.status().model.reference()));
    Ok(())
}

pub async fn cycle_model(activity: &Activity, session: &Session, step: isize) -> Result<()> {
    let Some(_turn) = session.take_turn().await else { return Ok(()) };
    let (scope, current) = (in_scope(session).await?, session.status().model.reference());
    let place = scope.iter().position(|(model, _)| model.reference() == current);
    let has_other = scope.len() > usize::from(place.is_some());
    ensure!(has_other, "No other model is available. Add a provider with /login, or a model with /scoped-models.");
    let (model, level) =
        &scope[place.map_or(0, |place| (place as isize + step).rem_euclid(scope.len() as isize) as usize)];
    select(activity, session, &model.reference()).await?;
    if let Some(level) = *level {
        session.command(Command::SetThinkingLevel { level }).await?;
    }
    Ok(())
}

/// Returns the model's thinking levels, and the index of the current one.
fn levels(session: &Session) -> Result<(Vec<ThinkingLevel>, usize)> {
    let status = session.status();
    ensure!(status.model.reasoning, "{} has no thinking levels. Use /model to choose another model.", status.model.id);
    let levels = status.model.thinking_levels();
    let place = levels.iter().position(|level| *level == status.thinking_level).unwrap_or(0);
    Ok((levels, place))
}

async fn set_thinking(activity: &Activity, session: &Session, level: ThinkingLevel) -> Result<()> {
    session.command(Command::SetThinkingLevel { level }).await?;
    activity.flash(format!("Thinking: {}", session.status().thinking_level));
    Ok(())
}

pub async fn cycle_thinking(activity: &Activity, session: &Session) -> Result<()> {
    let Some(_turn) = session.take_turn().await else { return Ok(()) };
    let (levels, place) = levels(session)?;
    let Some(&next) = levels.iter().cycle().nth(place + 1) else { return Ok(()) };
    set_thinking(activity, session, next).await
}

pub async fn thinking(ui: &Ui, session: &Session, wanted: &str) -> Result<()> {
    let (levels, place) = levels(session)?;
    if !wanted.is_empty() {
        return set_thinking(&ui.activity, session, wanted.parse().map_err(|cause| anyhow!("{cause}."))?).await;
    }
    let choices =
        levels.iter().map(|level| Choice::new(format!("{}{level}", mark(*level == levels[place])), "")).collect();
    let panel = Panel::new("Thinking").choosing(choices).selecting(Some(place));
    let mut dialog = ui.dialogs.show(panel.with_key(SAVE_THINKING, "sets as default"));
    let (Some(action), Some(index)) = (dialog.action(&[]).await, dialog.selected()) else { return Ok(()) };
    if action == SAVE_THINKING {
        session.ensure_local("Saving a default")?;
        ui.settings.save("defaultThinkingLevel", Some(levels[index].name().into()))?;
        ui.events.info(format!("Default thinking level: {}.", levels[index]));
    }
    set_thinking(&ui.activity, session, levels[index]).await
}

struct Candidate {
    model: Model,
    level: Option<ThinkingLevel>,
    is_taken: bool,
}

pub async fn scoped_models(ui: &Ui, session: &Session, _: &str) -> Result<()> {
    let (mut rest, scope) = (available(session).await?, in_scope(session).await?);
    let is_limited = scope.len() < rest.len();
    rest.retain(|model| scope.iter().all(|(scoped, _)| scoped.reference() != model.reference()));
    let scoped = scope.into_iter().map(|(model, level)| Candidate { model, level, is_taken: is_limited });
    let mut all: Vec<_> =
        scoped.chain(rest.into_iter().map(|model| Candidate { model, level: None, is_taken: false })).collect();

    let choices = |all: &[Candidate]| all.iter().map(|one| model_choice(&one.model, mark(one.is_taken))).collect();
    let panel = Panel::new("Scoped models (none selected means all)").searching(List::in_order(choices(&all)), "");
    let panel = panel.confirming("toggles").with_key(SAVE_MODELS, "saves").with_key(ENABLE_ALL, "all");
    let panel = panel.with_key(CLEAR_ALL, "none").with_key(TOGGLE_PROVIDER, "provider").with_key(MOVE_UP, "moves");
    let mut dialog = ui.dialogs.show(panel.closing());
    while let Some(action) = dialog.action(&[MOVE_DOWN]).await {
        let mut selected = dialog.selected();
        let shown = dialog.panel().list.as_ref().map(|list| list.shown().to_vec()).unwrap_or_default();
        match (action, selected) {
            (SAVE_MODELS, _) => return save_scope(ui, session, &all),
            (CONFIRM, Some(index)) => all[index].is_taken ^= true,
            (ENABLE_ALL | CLEAR_ALL, _) => shown.iter().for_each(|index| all[*index].is_taken = action == ENABLE_ALL),
            (TOGGLE_PROVIDER, Some(index)) => {
                let (provider, is_taken) = (all[index].model.provider.clone(), !all[index].is_taken);
                all.iter_mut().filter(|one| one.model.provider == provider).for_each(|one| one.is_taken = is_taken);
            }
            (_, Some(index)) => {
                let place = if action == MOVE_UP { index.saturating_sub(1) } else { (index + 1).min(all.len() - 1) };
                all.swap(index, place);
                selected = Some(place);
            }
            _ => continue,
        }
        let takes_none = all.iter().all(|one| !one.is_taken);
        let taken = all.iter().filter(|one| one.is_taken || takes_none);
        session.scope.replace(Some(taken.map(|one| (one.model.clone(), one.level)).collect()));
        dialog.panel().set_choices(choices(&all));
        dialog.panel().select(selected);
    }
    Ok(())
}

fn save_scope(ui: &Ui, session: &Session, all: &[Candidate]) -> Result<()> {
    session.ensure_local("Saving the scope")?;
    let pattern =
        |one: &Candidate| one.level.map_or(one.model.reference(), |level| format!("{}:{level}", one.model.reference()));
    let patterns: Vec<_> = all.iter().filter(|one| one.is_taken).map(pattern).collect();
    let words = if patterns.is_empty() { "all models".into() } else { counted(patterns.len(), "model") };
    ui.settings.save("enabledModels", (!patterns.is_empty()).then(|| patterns.into()))?;
    ui.events.info(format!("Saved {words} as the scope."));
    Ok(())
}
