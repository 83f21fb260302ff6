//! Decides which model a lane asks: the selected one, the one that a virtual model routes to, or a fallback.

use std::sync::Arc;

use pinion_agent::{Failure, Setup, Thinking, Transcript};
use pinion_error::Result;
use pinion_history::History;
use pinion_models::VIRTUAL_API;
use pinion_runtime::{HookAnswer, HookEvent};
use pinion_types::{Event, Message, Model, ThinkingLevel, text_of};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::hooks::Hooks;
use crate::tools::Tools;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Route {
    model: String,
    thinking_level: Option<ThinkingLevel>,
}

/// Selects a lane's model and thinking level.
pub struct ModelSelector {
    pub(crate) tools: Arc<Tools>,
    pub(crate) hooks: Arc<Hooks>,
    pub(crate) history: Arc<History>,
}

impl ModelSelector {
    /// Finds a model that can be asked, by a pattern as `--model` takes it.
    pub fn find(&self, pattern: &str) -> Result<(Arc<Model>, Thinking)> {
        let loaded = &self.tools.current().loaded;
        let choice = loaded.registry.choose_usable(pattern)?;
        loaded.client().check_adapter(&choice.model)?;
        let thinking = self.thinking(&choice.model, choice.thinking.unwrap_or(self.tools.agent.setup().thinking.level));
        Ok((Arc::new(choice.model), thinking))
    }

    /// The level nearest to `wanted` that `model` has, with its budget of tokens.
    pub fn thinking(&self, model: &Model, wanted: ThinkingLevel) -> Thinking {
        let level = model.nearest_level(wanted);
        let budget = self.tools.current().loaded.config.settings.thinking_budgets.get(&level).copied();
        Thinking { level, budget_tokens: budget.unwrap_or(level.default_budget()) }
    }

    /// Records a model and a level, and uses them from the next request on.
    pub fn select(&self, model: Arc<Model>, thinking: Thinking) -> Result<()> {
        let before = self.tools.agent.setup();
        self.history.record_choice(&model, thinking.level)?;
        self.tools.agent.configure(|setup| (setup.model, setup.thinking) = (model.clone(), thinking));
        if thinking.level != before.thinking.level {
            self.tools.agent.emit(Event::ThinkingLevelChanged { level: thinking.level });
            let data = || json!({"level": thinking.level, "previousLevel": before.thinking.level});
            self.hooks.announce("thinking_level_select", data);
        }
        if model.reference() != before.model.reference() {
            let data = || json!({"model": model.reference(), "previousModel": before.model.reference()});
            self.hooks.announce("model_select", data);
        }
        Ok(())
    }

    /// Asks a virtual model's plugin which real one is to answer.
    pub(crate) async fn route(&self, setup: &Setup, one_off: bool) -> Result<Option<(Arc<Model>, Thinking)>, String> {
        let Setup { model, thinking, .. } = setup;
        if model.api != VIRTUAL_API {
            return Ok(None);
        }
        let failed =
            |reason: String| format!("The virtual model {} could not choose a model. {reason}", model.reference());
        let listeners = self.hooks.listeners("route").await;
        let groups = &self.tools.current().offers.groups;
        let offerer = groups.iter().find(|group| group.additions.providers.contains_key(&model.provider));
        let name = offerer.map_or(&model.provider, |group| &group.plugin.manifest().name);
        let router = listeners.plugins.iter().find(|plugin| plugin.manifest().name == *name);
        let router =
            router.ok_or_else(|| failed(format!("No plugin named {} handles the route event.", model.provider)))?;
        let mut data = self.route_data(one_off);
        (data["model"], data["thinkingLevel"]) = (model.reference().into(), json!(thinking.level));
        let HookAnswer::Data(answer) = listeners.ask(router, HookEvent::Named("route", &data)).await.map_err(failed)?
        else {
            return Err(failed("Its plugin did not return one.".into()));
        };
        let route: Route = serde_json::from_value(answer)
            .map_err(|cause| failed(format!("Its plugin returned an invalid result: {cause}.")))?;
        let (real, named) = self.find(&route.model).map_err(|cause| failed(cause.to_string()))?;
        if real.api == VIRTUAL_API {
            return Err(failed(format!("{} is virtual too.", real.reference())));
        }
        let thinking = route.thinking_level.map_or(named, |level| self.thinking(&real, level));
        Ok(Some((real, thinking)))
    }

    /// Goes on with the first of `fallbackModels` that can be asked and is not down itself.
    pub(crate) fn fail_over(&self, down: &[String], failure: &Failure) -> bool {
        let (toolset, context) = (self.tools.current(), &self.tools.host.context);
        for pattern in &toolset.loaded.config.settings.fallback_models {
            let taken = self.find(pattern).and_then(|(model, thinking)| match model.reference() {
                name if down.contains(&name) => Ok(None),
                name => self.select(model, thinking).map(|()| Some(name)),
            });
            match (taken, down.last()) {
                (Ok(Some(next)), Some(last)) => {
                    context.warn(format!("{last} is still unavailable; falling back to {next}. {}", failure.message));
                    return true;
                }
                (Err(problem), _) => context.warn(format!("Cannot fall back to {pattern} (fallbackModels). {problem}")),
                _ => {}
            }
        }
        false
    }

    fn route_data(&self, one_off: bool) -> Value {
        let (mut reason, mut prompt, mut previous, mut failed) = (one_off.then_some("direct"), None, None, None);
        for message in self.history.messages().iter().rev() {
            match &**message {
                Message::User(user) => {
                    _ = (reason.get_or_insert("user"), prompt.get_or_insert_with(|| text_of(&user.content.0)))
                }
                Message::ToolResult(_) => _ = reason.get_or_insert("continuation"),
                Message::Assistant(reply) => {
                    let model = format!("{}/{}", reply.provider, reply.model);
                    if reply.is_complete() {
                        previous.get_or_insert(model);
                    } else if reason.is_none() {
                        (reason, failed) =
                            (Some("retry"), Some(json!({"model": model, "errorMessage": reply.error_message})));
                    }
                }
                _ => {}
            }
        }
        let (reason, tokens) = (reason.unwrap_or("continuation"), self.tools.agent.context_tokens());
        json!({"reason": reason, "prompt": prompt, "previous": previous, "failed": failed, "contextTokens": tokens})
    }
}
