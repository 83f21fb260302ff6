//! Starts and ends runs, and the session itself, as plugins hear of it.

use std::sync::atomic::Ordering;

use pinion_agent::{Outcome, Transcript};
use pinion_types::{Message, UserMessage};
use serde_json::json;

use super::AgentSession;
use crate::Result;

impl AgentSession {
    /// Tells plugins that the session begins. Whatever needs that does it first, so calling this only makes it earlier.
    pub async fn start(&self) {
        let begin = async || {
            self.lane.shared.start_watching();
            self.lane
                .announce("session_start", || json!({"reason": self.lane.start_reason.get().unwrap_or(&"startup")}));
            self.lane.flush_events().await;
        };
        self.lane.started.get_or_init(begin).await;
    }

    /// Tells plugins that the session ends, and syncs it.
    pub async fn close(&self) -> Result<()> {
        self.close_for("quit").await
    }

    pub(super) async fn close_for(&self, reason: &str) -> Result<()> {
        if self.lane.started.initialized() {
            self.lane.announce("session_shutdown", || json!({"reason": reason}));
            self.lane.flush_events().await;
            self.save_late_commands()?;
            self.lane.history().sync()?;
            self.warn_of_planted_files().await;
        }
        Ok(())
    }

    /// Sends `message` as it is, and runs until the agent settles. See [`interpret`](Self::interpret) for typed text.
    pub async fn prompt(&self, message: UserMessage) -> Result<Outcome> {
        self.begin(message)?.await
    }

    /// The same in two steps. It is refused at once if the agent is busy, and otherwise the agent is from now on.
    pub fn begin(&self, message: UserMessage) -> Result<impl Future<Output = Result<Outcome>>> {
        let hold = self.agent().hold()?;
        Ok(async move {
            self.lane.plugin_prompts_in_a_row.store(0, Ordering::Relaxed);
            self.record_choice()?;
            let preparing = async {
                self.start().await;
                self.lane.before_agent_start(&message).await
            };
            hold.unless_aborted(preparing).await.transpose()?;
            self.after_run(hold.prompt(message).await?).await
        })
    }

    /// Goes on with a run that was cut short. `None` if there is nothing left to do.
    pub async fn resume(&self) -> Result<Option<Outcome>> {
        self.start().await;
        if self.agent().can_resume() {
            self.record_choice()?;
        }
        match self.agent().resume().await? {
            Some(outcome) => self.after_run(outcome).await.map(Some),
            None => Ok(None),
        }
    }

    /// Returns when a plugin may have sent a prompt. Then call [`run_plugin_prompts`](Self::run_plugin_prompts).
    pub async fn plugin_prompted(&self) {
        self.lane.on_plugin_prompt.notified().await;
    }

    /// Runs the prompts that plugins have sent to an idle agent. Returns how the last run ended, if there was one.
    pub async fn run_plugin_prompts(&self) -> Result<Option<Outcome>> {
        let mut last = None;
        while !self.agent().is_busy()
            && self.lane.has_plugin_prompt.swap(false, Ordering::Relaxed)
            && self.agent().has_queued()
        {
            last = self.resume().await?;
        }
        Ok(last)
    }

    async fn after_run(&self, outcome: Outcome) -> Result<Outcome> {
        self.save_late_commands()?;
        self.warn_of_planted_files().await;
        if outcome.aborted {
            // The user wants quiet, and a hook that hangs may be why.
            self.lane.has_plugin_prompt.store(false, Ordering::Relaxed);
        } else {
            self.lane.flush_events().await;
        }
        Ok(outcome)
    }

    async fn warn_of_planted_files(&self) {
        const MAX_NAMED: usize = 10;
        let (since, policy) =
            (self.lane.unchecked_since.lock().unwrap().take(), self.lane.shared.environment.policy.clone());
        let Some(since) = since else { return };
        let planted = tokio::task::spawn_blocking(move || policy.planted_since(since)).await.unwrap_or_default();
        if !planted.is_empty() {
            let names: Vec<_> = planted.iter().take(MAX_NAMED).map(|path| format!("{path:?}")).collect();
            let more = if planted.len() > MAX_NAMED {
                format!(" and {} more", planted.len() - MAX_NAMED)
            } else {
                String::new()
            };
            self.lane.shared.options.warn(format!(
                "These git hooks, git configs or start-up files are new or changed, and can run programs outside the sandbox. \
                 Look at them before you run git or a shell there: {}{more}.",
                names.join(", ")
            ));
        }
    }

    pub(super) fn save_late_commands(&self) -> Result<()> {
        for command in std::mem::take(&mut *self.lane.late_commands.lock().unwrap()) {
            self.lane.history().append(Message::BashExecution(command).into())?;
        }
        Ok(())
    }

    fn record_choice(&self) -> Result<()> {
        let setup = self.agent().setup();
        self.lane.history().record_choice(&setup.model, setup.thinking.level)
    }
}
