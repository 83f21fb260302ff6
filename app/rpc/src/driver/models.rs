//! Chooses the model and its thinking level.

use std::sync::Arc;

use pinion::types::Model;
use pinion::{AgentSession, Error, Result};

use crate::answer::{CycledLevel, CycledModel};

/// A program names a model exactly, so a near miss is a mistake.
pub(super) fn set(session: &AgentSession, provider: &str, id: &str) -> Result<Arc<Model>> {
    if session.available_models().iter().all(|model| model.provider != provider || model.id != id) {
        return Err(Error::Invalid(format!(
            "Model not found: {provider}/{id}. Use get_available_models to list models."
        )));
    }
    session.set_model(&format!("{provider}/{id}"))
}

pub(super) fn cycle(session: &AgentSession) -> Result<Option<CycledModel>> {
    let (offered, current) = (session.offered_models(), session.agent().setup().model.reference());
    let after = offered.iter().position(|(model, _)| model.reference() == current).map_or(0, |place| place + 1);
    let next = offered.iter().cycle().nth(after).filter(|(model, _)| model.reference() != current);
    let Some((model, level)) = next else { return Ok(None) };
    let model = session.set_model(&model.reference())?;
    level.map(|level| session.set_thinking_level(level)).transpose()?;
    let (thinking_level, is_scoped) = (session.agent().setup().thinking.level, !session.scoped_models().is_empty());
    Ok(Some(CycledModel { model, thinking_level, is_scoped }))
}

pub(super) fn cycle_level(session: &AgentSession) -> Result<Option<CycledLevel>> {
    let setup = session.agent().setup();
    let levels = setup.model.thinking_levels();
    let next = levels.iter().find(|level| **level > setup.thinking.level).or(levels.first());
    let Some(&level) = next.filter(|_| setup.model.reasoning) else { return Ok(None) };
    session.set_thinking_level(level).map(|()| Some(CycledLevel { level }))
}
