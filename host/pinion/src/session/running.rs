//! Starts and ends runs, and the session itself, as plugins hear of it.

use std::sync::atomic::Ordering;

use pinion_agent::{Outcome, Transcript};
use pinion_types::{Message, UserMessage};
use serde_json::json;

use super::AgentSession;
use crate::{Error, Result};

impl AgentSession {
    /// Tells plugins that the session begins. Whatever needs that does it first, so calling this only makes it earlier.
    pub async fn start(&self) {
        let begin = async || {
            self.lane.shared.start_watching();
            if !self.lane.shared.services.are_kept() {
                self.lane.keep_services();
            }
            self.lane.shared.services.scripts_ready().await;
            self.lane
                .announce("session_start", || json!({"reason": self.lane.start_reason.get().unwrap_or(&"startup")}));
            self.lane.flush_events().await;
            if self.lane.gear().loadout.plugins.scripts().next().is_some() {
                self.lane.shared.load_additions().await;
                self.lane.gear().awaited.iter().for_each(|problem| self.lane.shared.options.warn(problem.clone()));
                // Their modules are known now, and have to be watched.
                self.lane.shared.changed.notify_one();
            }
        };
        self.lane.started.get_or_init(begin).await;
    }

    /// Tells plugins that the session ends, syncs it, and sends its last spans.
    pub async fn close(&self) -> Result<()> {
        self.close_for("quit").await
    }

    pub(super) async fn close_for(&self, reason: &str) -> Result<()> {
        if self.lane.started.initialized() {
            self.lane.announce("session_shutdown", || json!({"reason": reason}));
            self.lane.flush_events().await;
            self.lane.children.wind_down().await;
            self.save_late_commands()?;
            self.lane.history().sync()?;
            if self.lane.shared.lanes().len() == 1 {
                self.lane.shared.services.stop().await;
                // What a command left running could plant something after the last check.
                self.lane.shared.environment.policy.stop_commands().await;
            }
            self.set_aside_planted_files().await;
        }
        self.lane.shared.tracer().flush().await;
        Ok(())
    }

    /// Sends `message` as it is, and runs until the agent settles. See [`interpret`](Self::interpret) for typed text.
    pub async fn prompt(&self, message: UserMessage) -> Result<Outcome> {
        self.begin(message)?.await
    }

    /// The same in two steps. It is refused at once if the agent is busy, and otherwise the agent is from now on.
    pub fn begin(&self, message: UserMessage) -> Result<impl Future<Output = Result<Outcome>>> {
        let hold = self.agent().hold()?;
        self.lane.heard_from_user(true);
        self.check_budget()?;
        Ok(async move {
            self.record_choice()?;
            self.lane.record_allowance()?;
            let preparing = async {
                self.start().await;
                self.lane.shared.check_guards().await?;
                self.lane.await_offers().await;
                self.lane.before_agent_start(&message).await
            };
            hold.unless_aborted(preparing).await.transpose()?;
            self.after_run(hold.prompt(message).await?).await
        })
    }

    /// Goes on with a run that was cut short. `None` if there is nothing left to do.
    pub async fn resume(&self) -> Result<Option<Outcome>> {
        let keeps_allowance = self.lane.keeps_allowance.swap(false, Ordering::Relaxed);
        self.lane.heard_from_user(!keeps_allowance && !self.agent().is_busy());
        self.go_on().await
    }

    /// Makes the next [`resume`](Self::resume) count what the run had spent before the session was opened again.
    /// It is for a run that goes on with no word from the user.
    pub fn keep_allowance(&self) -> Result<()> {
        self.lane.recall_allowance()
    }

    async fn go_on(&self) -> Result<Option<Outcome>> {
        self.start().await;
        if self.agent().can_resume() {
            self.check_budget()?;
            self.record_choice()?;
            self.lane.record_allowance()?;
            self.lane.await_offers().await;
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

    /// Whether a plugin has sent a prompt that no run has taken.
    pub fn has_plugin_prompts(&self) -> bool {
        let has_queued = self.agent().has_queued();
        self.lane.has_plugin_prompt.fetch_and(has_queued, Ordering::Relaxed) && has_queued
    }

    /// Runs the prompts that plugins have sent to an idle agent. Returns how the last run ended, if there was one.
    pub async fn run_plugin_prompts(&self) -> Result<Option<Outcome>> {
        let mut last = None;
        while !self.agent().is_busy()
            && self.lane.has_plugin_prompt.swap(false, Ordering::Relaxed)
            && self.agent().has_queued()
        {
            last = self.go_on().await?;
        }
        Ok(last)
    }

    fn check_budget(&self) -> Result<()> {
        let over = |limit| Err(Error::OverBudget { limit, explanation: self.lane.budget().explain(limit) });
        self.lane.limit().map_or(Ok(()), over)
    }

    async fn after_run(&self, outcome: Outcome) -> Result<Outcome> {
        self.lane.children.wind_down().await;
        self.save_late_commands()?;
        self.set_aside_planted_files().await;
        if outcome.aborted {
            // The user wants quiet, and a hook that hangs may be why.
            self.lane.has_plugin_prompt.store(false, Ordering::Relaxed);
        } else {
            self.lane.flush_events().await;
            self.lane.has_plugin_prompt.fetch_and(outcome.limit.is_none(), Ordering::Relaxed);
        }
        Ok(outcome)
    }

    pub(super) async fn set_aside_planted_files(&self) {
        let policy = self.lane.shared.environment.policy.clone();
        if policy.has_unchecked_changes()
            && let Ok(Some(warning)) = tokio::task::spawn_blocking(move || policy.set_aside_planted()).await
        {
            self.lane.shared.options.warn(warning);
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
