//! The events with which plugins keep a run going, or end it: `before_stop`, `call_repeated` and `request_failed`.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use pinion_agent::{Failure, FailureKind};
use pinion_runtime::{HookAnswer, HookEvent};
use pinion_types::{AssistantMessage, Content, Limit, Message, UserMessage};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Hooks;

/// Plugins can send the model back to work this often for one prompt.
const MAX_CONTINUATIONS: u32 = 100;

/// What is known of the turns since the user last spoke.
#[derive(Default)]
pub(crate) struct TurnLog {
    hasher: RandomState,
    /// The hash of each call with its result.
    seen: HashSet<u64>,
    /// How many turns have had each of those, since the last turn that brought anything new.
    repeats: HashMap<u64, u32>,
    continuations: u32,
    /// Why a plugin has ended the last run.
    pub stop_reason: Option<String>,
}

impl TurnLog {
    /// Returns the most repeated call of a turn that brought nothing new, and how often it has been made.
    fn add(&mut self, reply: &AssistantMessage, results: &[Arc<Message>]) -> Option<(String, u32)> {
        let mut made = HashMap::new();
        for (call, result) in reply.calls().zip(results) {
            let Message::ToolResult(result) = &**result else { continue };
            let pieces = result.content.0.iter().map(|piece| match piece {
                Content::Text { text } => text.as_str(),
                Content::Image(image) => &*image.data,
                _ => "",
            });
            let outcome = (&call.name, call.arguments.to_string(), Vec::from_iter(pieces));
            made.insert(self.hasher.hash_one(outcome), &call.name);
        }
        if made.keys().filter(|hash| self.seen.insert(**hash)).count() > 0 {
            self.repeats = made.into_keys().map(|hash| (hash, 1)).collect();
            return None;
        }
        let counted = made
            .into_iter()
            .map(|(hash, name)| (*self.repeats.entry(hash).and_modify(|it| *it += 1).or_insert(1), name));
        counted.max().filter(|(count, _)| *count > 1).map(|(count, name)| (name.clone(), count))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
enum TurnAnswer {
    /// The model is told this, and the run goes on.
    Message(String),
    /// The run fails for this reason.
    Fail(String),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct RetryAnswer {
    retry_in_ms: u64,
}

impl Hooks {
    /// Why a plugin has ended the last run, if one has.
    pub fn stop_reason(&self) -> Option<String> {
        self.turns.lock().unwrap().stop_reason.clone()
    }

    pub(super) async fn after_turn(
        &self,
        reply: &AssistantMessage,
        results: &[Arc<Message>],
        is_last: bool,
    ) -> Option<Limit> {
        if is_last {
            return self.ask_about_turn("before_stop", || json!({"text": reply.text()}), Limit::Check).await;
        }
        let (tool, count) = self.turns.lock().unwrap().add(reply, results)?;
        self.ask_about_turn("call_repeated", || json!({"tool": tool, "count": count}), Limit::Stuck).await
    }

    /// The first plugin that does not pass decides. One that fails at `before_stop` may be the run's check, so the run fails.
    async fn ask_about_turn(&self, event: &'static str, data: impl Fn() -> Value, limit: Limit) -> Option<Limit> {
        let listeners = self.listeners(event).await;
        for plugin in &listeners.plugins {
            let name = &plugin.manifest().name;
            let answer = match plugin.handle(&listeners.toolset.environment, HookEvent::Named(event, &data())).await {
                Ok(HookAnswer::Data(answer)) => serde_json::from_value(answer).unwrap_or_else(|cause| {
                    TurnAnswer::Fail(format!("The plugin {name} returned an invalid result: {cause}."))
                }),
                Ok(HookAnswer::Block(_)) => return None,
                Ok(_) => continue,
                Err(failure) => TurnAnswer::Fail(failure),
            };
            let mut turns = self.turns.lock().unwrap();
            turns.continuations += 1;
            let mut reason = match answer {
                TurnAnswer::Message(_) if turns.continuations > MAX_CONTINUATIONS => {
                    format!("The plugin {name} kept the run going more than {MAX_CONTINUATIONS} times.")
                }
                TurnAnswer::Message(text) => {
                    drop(turns);
                    let Err(cause) = self.tools.agent.steer(UserMessage::from_host(&text)) else { return None };
                    turns = self.turns.lock().unwrap();
                    cause.to_string()
                }
                TurnAnswer::Fail(reason) => reason,
            };
            self.secrets.mask_text(&mut reason);
            turns.stop_reason = Some(reason);
            return Some(limit);
        }
        None
    }

    pub(super) async fn retry_delay(&self, failure: &Failure) -> Option<Duration> {
        if !matches!(failure.kind, FailureKind::RateLimit | FailureKind::Fatal) {
            return None;
        }
        let (kind, wait): (&str, _) = (failure.kind.into(), failure.retry_after.map(|wait| wait.as_millis() as u64));
        let data = json!({"kind": kind, "message": failure.message, "retryAfterMs": wait});
        let listeners = self.listeners("request_failed").await;
        for plugin in &listeners.plugins {
            if let Some(RetryAnswer { retry_in_ms }) = listeners.ask_for(plugin, &data).await {
                return Some(Duration::from_millis(retry_in_ms));
            }
        }
        None
    }
}
