//! Which work each command stands for.

use std::path::Path;
use std::sync::atomic::Ordering;

use pinion::{AgentSession, Error, NextSession, Overrides, Result};
use serde_json::Value;

use super::{Driver, entries, listings, models, prompting, rewind, state};
use crate::answer::Answer;
use crate::{Command, DialogAnswer, Queue};

impl Driver {
    /// `None` if the command has had its response, or gets none.
    pub(super) async fn carry_out(&self, id: &Option<Value>, command: Command) -> Result<Option<Answer>> {
        Ok(Some(match command {
            // These end what others wait for, so they wait for no turn.
            Command::ExtensionUiResponse(answer) => {
                self.dialogs.answer(id.as_ref().and_then(Value::as_str).unwrap_or_default(), answer);
                return Ok(None);
            }
            Command::AnswerSandboxRequest { request_id, allow } => {
                if self.dialogs.sandbox_requests().iter().all(|waiting| waiting.request_id != request_id) {
                    return Err(Error::Invalid(format!(
                        "No request {request_id:?} is waiting. get_sandbox lists them."
                    )));
                }
                self.dialogs.answer(&request_id, DialogAnswer { confirmed: Some(allow), ..DialogAnswer::default() });
                Answer::AnswerSandboxRequest
            }
            Command::Abort => {
                self.abort().await;
                Answer::Abort
            }
            Command::AbortBash => {
                self.shells_aborted.send_replace(());
                Answer::AbortBash
            }

            Command::NewSession { parent_session } => Answer::NewSession(
                self.switch(parent_session.map_or(NextSession::New, NextSession::NewWithParent)).await?,
            ),
            Command::SwitchSession { session_path } => {
                Answer::SwitchSession(self.switch(NextSession::Open(session_path)).await?)
            }
            Command::Fork { entry_id } => Answer::Fork(self.switch(NextSession::Fork(entry_id)).await?),
            Command::Clone => Answer::Clone(self.switch(NextSession::Clone).await?),

            command => {
                let (shells_aborted, _turn) = (self.shells_aborted.subscribe(), self.turns.read().await);
                let session = &*self.session();
                match command {
                    Command::Prompt { typed, streaming_behavior } => {
                        return self.prompt(session, id, typed, streaming_behavior).await;
                    }
                    Command::Bash { command, exclude_from_context } => Answer::Bash(
                        self.run_shell(session, id, command, exclude_from_context == Some(true), shells_aborted)
                            .await?,
                    ),
                    command => self.answer(session, command).await?,
                }
            }
        }))
    }

    async fn answer(&self, session: &AgentSession, command: Command) -> Result<Answer> {
        let (agent, overrides) = (session.agent(), session.overrides());
        let overriding = |overrides, answer| {
            session.set_overrides(overrides);
            answer
        };
        Ok(match command {
            Command::Steer(typed) => Answer::Steer { disposition: self.queue(session, typed, Queue::Steer).await? },
            Command::FollowUp(typed) => {
                Answer::FollowUp { disposition: self.queue(session, typed, Queue::FollowUp).await? }
            }
            Command::ClearQueue => prompting::clear_queue(session)?,
            Command::AbortRetry => {
                agent.abort_retry();
                Answer::AbortRetry
            }
            Command::Compact { custom_instructions } => {
                self.unless_ending(self.abort()).await?;
                Answer::Compact(agent.compact(custom_instructions).await?)
            }

            Command::GetState => Answer::GetState(state::state(session, self.is_compacting.load(Ordering::Relaxed))?),
            Command::GetMessages => Answer::GetMessages { messages: session.messages() },
            Command::GetSessionStats => Answer::GetSessionStats(state::stats(session)?),
            Command::GetLastAssistantText => Answer::GetLastAssistantText { text: state::last_text(session) },
            Command::GetForkMessages => Answer::GetForkMessages { messages: entries::prompts(session)? },
            Command::GetEntries { since } => entries::list(session, since.as_deref())?,
            Command::GetTree => entries::tree(session)?,
            Command::GetCommands => Answer::GetCommands { commands: listings::commands(session)? },
            Command::GetPlugins => Answer::GetPlugins { plugins: listings::plugins(session)? },
            Command::SetSessionName { name } if name.trim().is_empty() => {
                return Err(Error::Invalid("The name is empty.".into()));
            }
            Command::SetSessionName { name } => session.set_name(&name).map(|()| Answer::SetSessionName)?,
            Command::ExportHtml { output_path } => {
                Answer::ExportHtml { path: session.export(output_path.as_deref().map(Path::new))? }
            }

            Command::SetModel { provider, model_id } => Answer::SetModel(models::set(session, &provider, &model_id)?),
            Command::CycleModel => Answer::CycleModel(models::cycle(session)?),
            Command::GetAvailableModels => Answer::GetAvailableModels { models: session.available_models() },
            Command::SetThinkingLevel { level } => {
                session.set_thinking_level(level).map(|()| Answer::SetThinkingLevel)?
            }
            Command::CycleThinkingLevel => Answer::CycleThinkingLevel(models::cycle_level(session)?),
            Command::GetAvailableThinkingLevels => {
                Answer::GetAvailableThinkingLevels { levels: agent.setup().model.thinking_levels() }
            }

            Command::SetSteeringMode { mode } => {
                overriding(Overrides { steering_mode: Some(mode), ..overrides }, Answer::SetSteeringMode)
            }
            Command::SetFollowUpMode { mode } => {
                overriding(Overrides { follow_up_mode: Some(mode), ..overrides }, Answer::SetFollowUpMode)
            }
            Command::SetAutoCompaction { enabled } => {
                overriding(Overrides { auto_compaction: Some(enabled), ..overrides }, Answer::SetAutoCompaction)
            }
            Command::SetAutoRetry { enabled } => {
                overriding(Overrides { auto_retry: Some(enabled), ..overrides }, Answer::SetAutoRetry)
            }

            Command::GetRewindPoints => Answer::GetRewindPoints { points: rewind::points(session)? },
            Command::Rewind { entry_id, scope, dry_run } => Answer::Rewind(rewind::carry_out(
                session,
                &session.rewinder().plan(&entry_id, scope.unwrap_or_default())?,
                dry_run,
            )?),
            Command::UndoRewind { dry_run } => {
                Answer::UndoRewind(rewind::carry_out(session, &session.rewinder().plan_undo()?, dry_run)?)
            }

            Command::GetSandbox => Answer::GetSandbox {
                mode: session.sandbox_mode().to_string(),
                description: session.confinement(),
                requests: self.dialogs.sandbox_requests(),
            },
            Command::WidenSandbox { write: Some(path), host: None } => {
                session.allow_write(&path).map(|_| Answer::WidenSandbox)?
            }
            Command::WidenSandbox { write: None, host: Some(host) } => {
                session.allow_host(&host).map(|()| Answer::WidenSandbox)?
            }
            Command::WidenSandbox { .. } => return Err(Error::Invalid("Give either write or host.".into())),
            other => unreachable!("{other:?} was carried out before"),
        })
    }
}
