//! `/scoped-models`.

use anyhow::Result;
use pinion::Scope;
use pinion::types::{Model, ThinkingLevel};
use pinion_tui::List;

use super::models::{available, in_scope, mark, model_choice};
use crate::modes::terminal::actions::*;
use crate::modes::terminal::app::Chat;
use crate::modes::terminal::dialog::{Answer, Panel};
use crate::modes::terminal::footer::counted;

struct Candidate {
    model: Model,
    level: Option<ThinkingLevel>,
    is_taken: bool,
}

pub async fn scoped_models(chat: &Chat, _: &str) -> Result<()> {
    let (mut rest, scope) = (available(chat).await?, in_scope(chat).await?);
    let is_limited = scope.len() < rest.len();
    rest.retain(|model| scope.iter().all(|(scoped, _)| scoped.reference() != model.reference()));
    let scoped = scope.into_iter().map(|(model, level)| Candidate { model, level, is_taken: is_limited });
    let mut all: Vec<_> =
        scoped.chain(rest.into_iter().map(|model| Candidate { model, level: None, is_taken: false })).collect();

    let choices = |all: &[Candidate]| all.iter().map(|one| model_choice(&one.model, mark(one.is_taken))).collect();
    let panel = Panel::new("Scoped models: with none taken, all count")
        .searching(List::in_order(choices(&all)), "")
        .confirming("takes");
    let panel = panel.with_key(SAVE_MODELS, "saves").with_key(ENABLE_ALL, "all").with_key(CLEAR_ALL, "none");
    let mut dialog = chat.show(panel.with_key(TOGGLE_PROVIDER, "provider").with_key(MOVE_UP, "moves").closing());
    loop {
        let (answer, mut selected) = (dialog.next(&[MOVE_DOWN]).await, dialog.selected());
        let shown = dialog.panel().list.as_ref().map(|list| list.shown().to_vec()).unwrap_or_default();
        match (answer, selected) {
            (Answer::Cancelled, _) => return Ok(()),
            (Answer::Action(SAVE_MODELS), _) => return save(chat, &all),
            (Answer::Confirmed, Some(index)) => all[index].is_taken ^= true,
            (Answer::Action(action @ (ENABLE_ALL | CLEAR_ALL)), _) => {
                shown.iter().for_each(|index| all[*index].is_taken = action == ENABLE_ALL)
            }
            (Answer::Action(TOGGLE_PROVIDER), Some(index)) => {
                let (provider, is_taken) = (all[index].model.provider.clone(), !all[index].is_taken);
                all.iter_mut().filter(|one| one.model.provider == provider).for_each(|one| one.is_taken = is_taken);
            }
            (Answer::Action(action), Some(index)) => {
                let place = if action == MOVE_UP { index.saturating_sub(1) } else { (index + 1).min(all.len() - 1) };
                all.swap(index, place);
                selected = Some(place);
            }
            _ => continue,
        }
        let takes_none = all.iter().all(|one| !one.is_taken);
        chat.state().scope = Some(
            all.iter().filter(|one| one.is_taken || takes_none).map(|one| (one.model.clone(), one.level)).collect(),
        );
        dialog.panel().set_choices(choices(&all));
        dialog.panel().select(selected);
    }
}

fn save(chat: &Chat, all: &[Candidate]) -> Result<()> {
    chat.ensure_near("Saving the scope")?;
    let pattern =
        |one: &Candidate| one.level.map_or(one.model.reference(), |level| format!("{}:{level}", one.model.reference()));
    let patterns: Vec<_> = all.iter().filter(|one| one.is_taken).map(pattern).collect();
    let words = if patterns.is_empty() { "all models".into() } else { counted(patterns.len(), "model") };
    pinion::save_setting(
        &chat.options(),
        Scope::Global,
        &["enabledModels"],
        (!patterns.is_empty()).then(|| patterns.into()),
    )?;
    chat.tell(format!("Saved {words} as the scope."));
    Ok(())
}
