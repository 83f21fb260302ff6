//! The model and its thinking level, as the editor's config options.

use agent_client_protocol::Result;
use agent_client_protocol::v1::schema::{
    SessionConfigOption, SessionConfigOptionCategory, SessionConfigSelectOption, SetSessionConfigOptionRequest,
};
use pinion::AgentSession;
use pinion::types::Model;

use crate::error::{failure, invalid};

const MODEL: &str = "model";
const THINKING: &str = "thinking";

/// Lists the models on offer. The current one is always among them.
fn models(session: &AgentSession) -> Vec<Model> {
    let current = session.agent().setup().model.clone();
    let mut models: Vec<_> = session.offered_models().into_iter().map(|(model, _)| model).collect();
    if models.iter().all(|model| model.reference() != current.reference()) {
        models.insert(0, Model::clone(&current));
    }
    models
}

pub fn of(session: &AgentSession) -> Vec<SessionConfigOption> {
    let setup = session.agent().setup();
    let option = |model: &Model| {
        SessionConfigSelectOption::new(model.reference(), format!("{} ({})", model.name, model.provider))
    };
    let models = Vec::from_iter(models(session).iter().map(option));
    let model = SessionConfigOption::select(MODEL, "Model", setup.model.reference(), models);
    let levels = setup.model.thinking_levels().into_iter();
    let levels = levels.map(|level| SessionConfigSelectOption::new(level.name(), level.name()));
    let thinking =
        SessionConfigOption::select(THINKING, "Thinking", setup.thinking.level.name(), Vec::from_iter(levels));
    let thinking = setup.model.reasoning.then(|| thinking.category(SessionConfigOptionCategory::ThoughtLevel));
    [model.category(SessionConfigOptionCategory::Model)].into_iter().chain(thinking).collect()
}

pub fn set(session: &AgentSession, request: &SetSessionConfigOptionRequest) -> Result<()> {
    let value = request.value.as_value_id().map_or("", |value| &value.0);
    match &*request.config_id.0 {
        MODEL if models(session).iter().any(|model| model.reference() == value) => {
            session.set_model(value).map(drop).map_err(failure)
        }
        MODEL => Err(invalid(format!("{value:?} is not one of the available models."))),
        THINKING => {
            session.set_thinking_level(value.parse().map_err(|cause| invalid(format!("{cause}.")))?).map_err(failure)
        }
        other => Err(invalid(format!("Unknown option {other:?}. Use {MODEL} or {THINKING}."))),
    }
}
