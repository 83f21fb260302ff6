//! Starts and ends runs, and the session itself, as plugins hear of it.

use std::sync::atomic::Ordering;

use pinion_agent::{Outcome, Transcript};
use pinion_error::Result;
use pinion_lane::Lane;
use pinion_types::{Message, UserMessage};
use serde_json::json;

use super::AgentSession;

impl AgentSession {
    /// Tells plugins that the session begins. Whatever needs that does it first, so calling this only makes it earlier.
    pub async fn start(&self) {
        let begin = async || {
            let Lane { host, tools, hooks, .. } = &*self.lane;
            if self.origin.options.watch {
                host.start_watching(self.origin.engine.watcher.clone());
            }
            if !host.services.is_active() {
                tools.keep_services();
            }
            host.services.scripts_ready().await;
            hooks.announce("session_start", || json!({"reason": self.start_reason}));
            hooks.flush().await;
            if self.loaded().plugins.has_scripts() {
                host.load_additions().await;
                tools.current().awaited.iter().for_each(|problem| host.context.warn(problem.clone()));
                // Their modules are known now, and have to be watched.
                host.sources_changed();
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
            self.lane.hooks.announce("session_shutdown", || json!({"reason": reason}));
            self.lane.hooks.flush().await;
            self.lane.stop_subagents().await;
            self.save_late_commands()?;
            self.lane.history().sync()?;
            if self.lane.host.subscribers().len() == 1 {
                self.lane.host.services.stop().await;
                // What a command left running could plant something after the last check.
                self.machine().stop_commands().await;
            }
            self.set_aside_planted_files().await;
        }
        self.lane.options.tracer.flush().await;
        Ok(())
    }

    /// Sends `message` as it is, and runs until the agent settles. See [`interpret`](Self::interpret) for typed text.
    pub async fn prompt(&self, message: UserMessage) -> Result<Outcome> {
        self.begin(message)?.await
    }

    /// Prompts in two steps. The first fails at once if the agent is busy, and otherwise makes it busy.
    pub fn begin(&self, message: UserMessage) -> Result<impl Future<Output = Result<Outcome>>> {
        let hold = self.agent().hold()?;
        self.lane.user_spoke(true);
        self.lane.spending.check()?;
        Ok(async move {
            self.record_choice()?;
            self.lane.spending.record_allowance()?;
            let preparing = async {
                self.start().await;
                self.lane.host.check_guards().await?;
                self.lane.tools.await_offers().await;
                self.lane.prepare_subagents();
                self.lane.hooks.before_agent_start(&message, &self.lane.inbox).await
            };
            hold.unless_aborted(preparing).await.transpose()?;
            self.after_run(hold.prompt(message).await?).await
        })
    }

    /// Whether [`resume`](Self::resume) has anything to do: a reply, a queued message or a subagent.
    pub fn can_resume(&self) -> bool {
        self.agent().can_resume() || self.lane.has_interrupted_subagents()
    }

    /// Goes on with a run that was cut short. `None` if there is nothing left to do.
    pub async fn resume(&self) -> Result<Option<Outcome>> {
        let keeps_allowance = self.lane.spending.take_kept_allowance();
        self.lane.user_spoke(!keeps_allowance && !self.agent().is_busy());
        self.go_on().await
    }

    /// Makes the next [`resume`](Self::resume) count what the run had spent before the session was opened again.
    /// It is for a run that goes on with no word from the user.
    pub fn keep_allowance(&self) -> Result<()> {
        self.lane.spending.recall_allowance()
    }

    async fn go_on(&self) -> Result<Option<Outcome>> {
        self.start().await;
        self.lane.prepare_subagents();
        if self.agent().can_resume() {
            self.lane.spending.check()?;
            self.record_choice()?;
            self.lane.spending.record_allowance()?;
            self.lane.tools.await_offers().await;
        }
        let Some(outcome) = self.agent().resume().await? else { return Ok(None) };
        self.after_run(outcome).await.map(Some)
    }

    /// Returns when a plugin may have sent a prompt. Then call [`run_plugin_prompts`](Self::run_plugin_prompts).
    pub async fn plugin_prompted(&self) {
        self.lane.inbox.on_prompt.notified().await;
    }

    /// The names of the extensions that [`start`](Self::start) still waits for.
    pub fn loading(&self) -> Vec<String> {
        self.lane.host.services.loading()
    }

    /// Whether a plugin has sent a prompt that no run has taken.
    pub fn has_plugin_prompts(&self) -> bool {
        let has_queued = self.agent().has_queued();
        self.lane.inbox.has_prompt.fetch_and(has_queued, Ordering::Relaxed) && has_queued
    }

    /// Runs the prompts that plugins have sent to an idle agent. Returns how the last run ended, if there was one.
    pub async fn run_plugin_prompts(&self) -> Result<Option<Outcome>> {
        let mut last = None;
        while !self.agent().is_busy()
            && self.lane.inbox.has_prompt.swap(false, Ordering::Relaxed)
            && self.agent().has_queued()
        {
            last = self.go_on().await?;
        }
        Ok(last)
    }

    async fn after_run(&self, outcome: Outcome) -> Result<Outcome> {
        if outcome.aborted {
            self.lane.stop_subagents().await;
        }
        self.lane.join_abandoned_subagents().await;
        self.save_late_commands()?;
        self.set_aside_planted_files().await;
        if outcome.aborted {
            // The user wants quiet, and a hook that hangs may be why.
            self.lane.inbox.has_prompt.store(false, Ordering::Relaxed);
        } else {
            self.lane.hooks.flush().await;
            self.lane.inbox.has_prompt.fetch_and(outcome.limit.is_none(), Ordering::Relaxed);
        }
        Ok(outcome)
    }

    pub(super) async fn set_aside_planted_files(&self) {
        if let Some(warning) = self.machine().set_aside_planted().await {
            self.lane.host.context.warn(warning);
        }
    }

    pub(super) fn save_late_commands(&self) -> Result<()> {
        for command in std::mem::take(&mut *self.late_commands.lock().unwrap()) {
            self.lane.history().append(Message::BashExecution(command).into())?;
        }
        Ok(())
    }

    fn record_choice(&self) -> Result<()> {
        let setup = self.agent().setup();
        self.lane.history().record_choice(&setup.model, setup.thinking.level)
    }
}
