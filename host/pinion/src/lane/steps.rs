//! What a plugin does in the user's place: adding a message, compacting, reloading, and leaving.

use std::sync::Arc;

use pinion_runtime::SessionAccess;
use pinion_runtime::access::{Delivery, NEEDS_TERMINAL, Outcome, Step};
use pinion_session::Body;
use pinion_types::{CustomMessage, Event, Message, UserMessage, now_ms};
use serde_json::{Value, json};

use super::Lane;

impl Lane {
    /// Only while no reply waits for its results.
    pub(super) fn add_message(&self, mut message: CustomMessage) -> crate::Result<()> {
        self.secrets().mask_message(&mut message.content.0, message.details.as_mut());
        let CustomMessage { custom_type, content, display, details, .. } = message.clone();
        self.history().branch().append(Body::CustomMessage { custom_type, content, display, details })?;
        let message = Arc::new(Message::Custom(CustomMessage { timestamp: now_ms(), ..message }));
        self.agent.emit(Event::MessageStart { message: message.clone() });
        self.agent.emit(Event::MessageEnd { message });
        Ok(())
    }

    /// One that has to wait goes through the queues, as a user's message with its own fields.
    pub(super) fn deliver(&self, message: CustomMessage, delivery: Option<Delivery>) -> Outcome<()> {
        if delivery.is_none() && !self.agent.is_busy() {
            return self.add_message(message).map_err(|cause| cause.to_string());
        }
        let message = UserMessage::from(message);
        match delivery {
            Some(delivery) => self.send(message, delivery),
            // It makes a run go on, as a prompt would.
            None => self.count_prompt().and_then(|()| self.agent.steer(message).map_err(|cause| cause.to_string())),
        }
    }

    pub(super) async fn take_step(&self, plugin: &str, step: Step) -> Outcome<Value> {
        match (step, &self.shared.options.ui) {
            (Step::AwaitIdle, _) => self.agent.idle().await,
            (Step::Reload, _) => self.shared.reload().await.map_err(|cause| cause.to_string())?,
            (Step::Compact(instructions), _) => {
                self.agent.idle().await;
                let done = self.agent.compact(instructions).await;
                // What was queued meanwhile has to be run.
                self.has_plugin_prompt.store(true, std::sync::atomic::Ordering::Relaxed);
                self.on_plugin_prompt.notify_one();
                return done.map(|done| json!(done)).map_err(|cause| cause.to_string());
            }
            // A run with nobody there ends by itself.
            (Step::Quit, None) => {}
            (_, None) => return Err(NEEDS_TERMINAL.into()),
            (step, Some(ui)) => ui.take(plugin, step).await?,
        }
        Ok(Value::Null)
    }
}
