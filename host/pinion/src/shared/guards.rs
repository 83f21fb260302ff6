//! Keeps the agent from working while a plugin that may be a guard is not running, unless the user agrees.

use std::sync::Weak;

use pinion_agent::{Hook, Verdict, async_trait};
use pinion_types::ToolCall;

use super::Shared;
use crate::confirm::confirm;
use crate::{Error, Result};

/// The title of the dialog that asks whether to go on while a guard is missing.
pub const UNGUARDED_QUESTION: &str = "Go on without this plugin?";

/// A plugin that hears one of these is compiled before the first request. Any other waits for its first use.
const GUARDING_EVENTS: [&str; 6] =
    ["input", "before_agent_start", "context", "before_provider_request", "tool_call", "tool_result"];

impl Shared {
    /// Scripts that are still loading are not waited for, since they may be the ones that ask.
    pub async fn check_guards(&self) -> Result<()> {
        let mut missing = self.missing_guards().await;
        if missing.is_empty() {
            return Ok(());
        }
        // Lanes and children that get here at one time share one question.
        let mut waived = self.waived_guards.lock().await;
        missing.retain(|problem| !waived.contains(problem));
        if missing.is_empty() {
            return Ok(());
        }
        let text = format!(
            "{}\n\n! It may be a guard, so the agent could do what it would have stopped. Your answer holds for this session.",
            missing.join("\n")
        );
        if !confirm(&self.options, UNGUARDED_QUESTION, text).await {
            return Err(Error::Unguarded { problems: missing });
        }
        waived.extend(missing);
        Ok(())
    }

    async fn missing_guards(&self) -> Vec<String> {
        let loadout = self.loadout();
        let mut missing = loadout.left_out.0.clone();
        for candidate in loadout.plugins.added.iter().filter(|candidate| candidate.may_guard()) {
            let (plugin, path) = (&candidate.plugin, candidate.path.display());
            if let Some(failure) = self.services.failure_to_start(plugin) {
                missing.push(format!("{path} did not start. {}.", failure.trim_end_matches('.')));
            } else if GUARDING_EVENTS.iter().any(|event| plugin.hears(event))
                && let Err(reason) = plugin.prepare().await
            {
                missing.push(format!("{path} cannot be used as a plugin: {reason}."));
            }
        }
        missing
    }
}

/// A reload can lose a guard between a request and its calls.
pub(crate) struct GuardCheck(pub Weak<Shared>);

#[async_trait]
impl Hook for GuardCheck {
    async fn before_call(&self, _: &ToolCall) -> Verdict {
        let Some(shared) = self.0.upgrade() else { return Verdict::Block("The session has ended.".into()) };
        match shared.check_guards().await {
            Ok(()) => Verdict::Allow,
            Err(_) => Verdict::Block("This call did not run, because a plugin that may guard it is not loaded.".into()),
        }
    }
}
