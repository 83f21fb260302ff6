//! The prompts and messages that plugins send to a lane.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use pinion_agent::Agent;
use pinion_error::Result;
use pinion_history::History;
use pinion_runtime::access::{Delivery, Outcome};
use pinion_secrets::Secrets;
use pinion_session::Body;
use pinion_types::{Content, CustomMessage, Event, Message, UserMessage, now_ms};
use tokio::sync::Notify;

/// The most prompts that plugins can send with no word from the user between them. Each costs the user a request.
const MAX_PROMPTS_IN_A_ROW: usize = 100;
/// Some front ends begin no run until the plugin's command has returned.
const START_TIMEOUT: Duration = Duration::from_secs(2);
const START_POLL: Duration = Duration::from_millis(1);

/// Takes plugins' prompts and messages to the agent, and wakes whoever is to run them.
pub struct Inbox {
    agent: Arc<Agent>,
    history: Arc<History>,
    secrets: Secrets,
    /// Whether a plugin has sent a prompt that no run may have taken.
    pub has_prompt: AtomicBool,
    /// Is notified of each such prompt.
    pub on_prompt: Notify,
    pub(crate) prompts_in_a_row: AtomicUsize,
}

impl Inbox {
    pub(crate) fn new(agent: Arc<Agent>, history: Arc<History>, secrets: Secrets) -> Self {
        Self { agent, history, secrets, has_prompt: false.into(), on_prompt: Notify::new(), prompts_in_a_row: 0.into() }
    }

    pub(crate) fn send(&self, message: UserMessage, delivery: Delivery) -> Outcome<()> {
        if message.content.0.iter().all(|piece| matches!(piece, Content::Text { text } if text.trim().is_empty())) {
            return Err("The prompt is empty.".into());
        }
        self.count_prompt()?;
        let queued =
            if delivery == Delivery::Steer { self.agent.steer(message) } else { self.agent.follow_up(message) };
        queued.map(|()| self.wake()).map_err(|cause| cause.to_string())
    }

    /// Whether a plugin's prompt waits for a run to begin.
    pub(crate) fn is_pending(&self) -> bool {
        self.has_prompt.load(Ordering::Relaxed) && self.agent.has_queued()
    }

    /// Returns when no run is in progress or about to begin.
    pub(crate) async fn idle(&self) {
        let beginning = async {
            while self.is_pending() && !self.agent.is_busy() {
                tokio::time::sleep(START_POLL).await;
            }
        };
        _ = tokio::time::timeout(START_TIMEOUT, beginning).await;
        self.agent.idle().await;
    }

    /// Asks for a run of whatever is queued.
    pub(crate) fn wake(&self) {
        self.has_prompt.store(true, Ordering::Relaxed);
        self.on_prompt.notify_one();
    }

    /// Adds a message now if it can. One that has to wait goes through the queues, as a user's with its own fields.
    pub(crate) fn post(&self, message: CustomMessage, delivery: Option<Delivery>) -> Outcome<()> {
        match delivery {
            Some(delivery) => self.send(message.into(), delivery),
            None if !self.agent.is_busy() => self.add_message(message).map_err(|cause| cause.to_string()),
            // The message makes a run go on, as a prompt would.
            None => {
                self.count_prompt().and_then(|()| self.agent.steer(message.into()).map_err(|cause| cause.to_string()))
            }
        }
    }

    /// Appends a message to the session. No reply may be waiting for its results.
    pub(crate) fn add_message(&self, mut message: CustomMessage) -> Result<()> {
        self.secrets.mask_message(&mut message.content.0, message.details.as_mut());
        let CustomMessage { custom_type, content, display, details, .. } = message.clone();
        self.history.branch().append(Body::CustomMessage { custom_type, content, display, details })?;
        let message = Arc::new(Message::Custom(CustomMessage { timestamp: now_ms(), ..message }));
        self.agent.emit(Event::MessageStart { message: message.clone() });
        self.agent.emit(Event::MessageEnd { message });
        Ok(())
    }

    fn count_prompt(&self) -> Outcome<()> {
        if self.prompts_in_a_row.fetch_add(1, Ordering::Relaxed) >= MAX_PROMPTS_IN_A_ROW {
            return Err(format!(
                "Plugins can send at most {MAX_PROMPTS_IN_A_ROW} prompts in a row. Wait for user input."
            ));
        }
        Ok(())
    }
}
