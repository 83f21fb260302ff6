//! Keeps the agent from working while a plugin that may be a guard is not running, unless the user agrees.

use std::time::Duration;

use pinion_error::{Error, Result};
use pinion_runtime::Ui;
use pinion_runtime::access::{Dialog, Form, HOST_NAME};

use super::PluginHost;

/// The title of the dialog that asks whether to go on while a guard is missing.
pub const UNGUARDED_QUESTION: &str = "Continue without this plugin?";

/// A plugin that hears one of these is compiled before the first request. Any other waits for its first use.
const GUARDING_EVENTS: [&str; 6] =
    ["input", "before_agent_start", "context", "before_provider_request", "tool_call", "tool_result"];

/// A client that answers no dialog must not hang for ever.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(300);

impl PluginHost {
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
            "{}\n\n! It may be a guard, so the agent could do things it would have blocked. Your answer applies to \
             this session.",
            missing.join("\n")
        );
        if !confirm(self.environment.ui.as_deref(), UNGUARDED_QUESTION, text).await {
            return Err(Error::Unguarded(missing));
        }
        waived.extend(missing);
        Ok(())
    }

    async fn missing_guards(&self) -> Vec<String> {
        let loaded = self.loaded();
        let mut missing = loaded.plugins.missing_guards.clone();
        for candidate in loaded.plugins.added.iter().filter(|candidate| candidate.may_guard()) {
            let (plugin, path) = (&candidate.plugin, candidate.path.display());
            if let Some(failure) = self.services.failure_to_start(plugin) {
                missing.push(format!("{path} failed to start. {}.", failure.trim_end_matches('.')));
            } else if GUARDING_EVENTS.iter().any(|event| plugin.subscribes_to(event))
                && let Err(reason) = plugin.prepare().await
            {
                missing.push(format!("{path} cannot be used as a plugin: {reason}."));
            }
        }
        missing
    }
}

/// Asks for a yes or a no. With nobody to ask, or no answer in time, the answer is no.
pub async fn confirm(ui: Option<&dyn Ui>, title: &str, text: String) -> bool {
    let Some(ui) = ui else { return false };
    let dialog =
        Dialog { title: title.into(), form: Form::Confirm(text), timeout_ms: Some(ANSWER_TIMEOUT.as_millis() as u64) };
    let answer = tokio::time::timeout(ANSWER_TIMEOUT, ui.ask(HOST_NAME, dialog)).await;
    answer.ok().flatten().is_some_and(|answer| answer == "yes")
}
