//! The way of a request: to its model, through the plugin that speaks that model's API, past the hooks.

use std::sync::{Arc, Weak};

use pinion_agent::{Completion, Failure, Provider, ReplySender, Request, Setup, Thinking, Transcript, async_trait};
use pinion_runtime::{HookAnswer, HookEvent, Tap};
use pinion_types::{Message, Model, ThinkingLevel, text_of};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Lane;
use crate::models::VIRTUAL_API;

/// Looks the adapter up for each request, so a reload takes effect at the next.
pub(super) struct Router(pub Weak<Lane>);

#[async_trait]
impl Provider for Router {
    async fn complete(&self, request: Request, reply: ReplySender) -> Result<Completion, Failure> {
        let lane = self.0.upgrade().ok_or_else(|| Failure::fatal("The session has ended."))?;
        lane.shared.check_guards().await.map_err(|error| Failure::fatal(error.to_string()))?;
        let gear = lane.gear();
        drop(lane);
        let mut listeners = gear.hearing("before_provider_request").chain(gear.hearing("after_provider_response"));
        let tap = listeners.next().map(|_| Arc::new(Self(self.0.clone())) as _);
        gear.loadout.complete(&gear.environment, request, tap, reply).await
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RequestAnswer {
    payload: Option<Value>,
    headers: Option<indexmap::IndexMap<String, String>>,
}

#[async_trait]
impl Tap for Router {
    async fn request(&self, url: &str, headers: &mut Vec<(String, String)>, body: &mut Vec<u8>) {
        let Some(lane) = self.0.upgrade() else { return };
        let audience = lane.audience("before_provider_request").await;
        for plugin in &audience.plugins {
            let payload: Value = serde_json::from_slice(body).unwrap_or_default();
            let data = json!({"url": url, "headers": Value::from_iter(headers.clone()), "payload": payload});
            if let Some(answer) = audience.ask_for::<RequestAnswer>(plugin, &data).await {
                answer.payload.into_iter().for_each(|payload| *body = payload.to_string().into());
                answer.headers.into_iter().for_each(|changed| *headers = changed.into_iter().collect());
            }
        }
    }

    async fn response(&self, status: u16, headers: &[(String, String)]) {
        let data = || json!({"status": status, "headers": Value::from_iter(headers.to_owned())});
        self.0.upgrade().iter().for_each(|lane| lane.announce("after_provider_response", data));
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Route {
    model: String,
    thinking_level: Option<ThinkingLevel>,
}

impl Lane {
    /// Asks a virtual model's plugin which real one is to answer.
    pub(super) async fn route(&self, setup: &Setup, one_off: bool) -> Result<Option<(Arc<Model>, Thinking)>, String> {
        let Setup { model, thinking, .. } = setup;
        if model.api != VIRTUAL_API {
            return Ok(None);
        }
        let failed =
            |reason: String| format!("The virtual model {} could not choose a model. {reason}", model.reference());
        let audience = self.audience("route").await;
        let router = audience.plugins.iter().find(|plugin| plugin.manifest().name == model.provider);
        let router =
            router.ok_or_else(|| failed(format!("No plugin named {} hears the event route.", model.provider)))?;
        let mut data = self.situation(one_off);
        (data["model"], data["thinkingLevel"]) = (model.reference().into(), json!(thinking.level));
        let HookAnswer::Data(answer) = audience.ask(router, HookEvent::Named("route", &data)).await.map_err(failed)?
        else {
            return Err(failed("Its plugin named none.".into()));
        };
        let route: Route = serde_json::from_value(answer)
            .map_err(|cause| failed(format!("Its plugin's answer does not fit: {cause}.")))?;
        let (real, named) = self.find_model(&route.model).map_err(|cause| failed(cause.to_string()))?;
        if real.api == VIRTUAL_API {
            return Err(failed(format!("{} is virtual too.", real.reference())));
        }
        let thinking = route.thinking_level.map_or(named, |level| self.thinking(&real, level));
        Ok(Some((real, thinking)))
    }

    /// Goes on with the first of `fallbackModels` that can be asked and is not down itself.
    pub(super) fn fail_over(&self, down: &[String], failure: &Failure) -> bool {
        let (gear, options) = (self.gear(), &self.shared.options);
        for pattern in &gear.loadout.config.settings.fallback_models {
            let taken = self.find_model(pattern).and_then(|(model, thinking)| match model.reference() {
                name if down.contains(&name) => Ok(None),
                name => self.select(model, thinking).map(|()| Some(name)),
            });
            match (taken, down.last()) {
                (Ok(Some(next)), Some(last)) => {
                    options.warn(format!("{last} stays down, so {next} takes over. {}", failure.message));
                    return true;
                }
                (Err(problem), _) => options.warn(format!("{pattern} of fallbackModels cannot take over. {problem}")),
                _ => {}
            }
        }
        false
    }

    fn situation(&self, one_off: bool) -> Value {
        let (mut reason, mut prompt, mut previous, mut failed) = (one_off.then_some("direct"), None, None, None);
        for message in self.history().messages().iter().rev() {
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
        let (reason, tokens) = (reason.unwrap_or("continuation"), self.agent.context_tokens());
        json!({"reason": reason, "prompt": prompt, "previous": previous, "failed": failed, "contextTokens": tokens})
    }
}
