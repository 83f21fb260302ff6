//! Maps each command to its work.

use std::path::Path;
use std::sync::atomic::Ordering;

use base64::prelude::*;
use pinion::runtime::access::Size;
use pinion::types::text_of;
use pinion::{AgentSession, BranchSummary, Error, ExternalStatus, Overrides, Result, ShellCommand};
use serde_json::Value;

use super::{Driver, entries, jobs, listings, models, packages, prompting, rewind, state};
use crate::answer::{Answer, ToolInfo};
use crate::{Command, DialogAnswer, HistoryChange, Queue, saved};

impl Driver {
    /// Carries a command out. Returns `None` if it has had its response, or gets none.
    pub async fn execute(&self, id: &Option<Value>, command: Command) -> Result<Option<Answer>> {
        Ok(Some(match command {
            // These commands end what others wait for, so they wait for no turn.
            Command::ExtensionUiResponse(answer) => {
                self.dialogs.answer(id.as_ref().and_then(Value::as_str).unwrap_or_default(), answer);
                return Ok(None);
            }
            Command::AnswerSandboxRequest { request_id, allow, lifetime } => {
                if self.dialogs.sandbox_requests().iter().all(|waiting| waiting.request_id != request_id) {
                    let problem = format!("No request {request_id:?} is pending. Use get_sandbox to list requests.");
                    return Err(Error::Invalid(problem));
                }
                let answer = DialogAnswer { confirmed: Some(allow), lifetime, ..DialogAnswer::default() };
                self.dialogs.answer(&request_id, answer);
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
            Command::Interrupt => {
                self.interrupted.send_replace(());
                self.stop_work();
                Answer::Interrupt
            }
            Command::FeedBash { feed_key, output, exit_code, is_finished } => Answer::FeedBash {
                is_wanted: self.feed(&feed_key, output, ExternalStatus { exit_code, is_finished }).await,
            },
            Command::MoveToBackground => {
                Answer::MoveToBackground { moved: self.session().environment().jobs.move_to_background() }
            }
            Command::SendToSurface { surface_id, input } => {
                self.dialogs.send_to_surface(surface_id, input);
                Answer::SendToSurface
            }
            Command::SetTerminalSize { columns, rows } => {
                *self.dialogs.terminal_size.lock().unwrap() = Some(Size { columns, rows });
                Answer::SetTerminalSize
            }

            command if let Some(next) = command.next_session() => self.switch(next.clone()).await?.answer_for(&next),
            Command::Prompt { typed, streaming_behavior } => return self.prompt(id, typed, streaming_behavior).await,
            Command::Bash { command, exclude_from_context, quiet, feed_key } => {
                // Its feeds wait for no turn, so they have to find their key at once.
                let external = feed_key.map(|key| self.open_feed(key));
                let exclude_from_context = exclude_from_context == Some(true);
                let command = ShellCommand { command, exclude_from_context, external, ..ShellCommand::default() };
                let (aborted, _turn) = (self.shells_aborted.subscribe(), self.turns.read().await);
                let streamed_as = (quiet != Some(true)).then(|| id.clone());
                Answer::Bash(self.run_shell(&self.session(), streamed_as, command, aborted).await?)
            }

            command => {
                let _turn = self.turns.read().await;
                let session = &*self.session();
                match command {
                    Command::Continue => return self.continue_run(session, id).await.map(|()| None),
                    command => self.answer(session, command).await?,
                }
            }
        }))
    }

    async fn reload(&self, session: &AgentSession, answer: Answer) -> Result<Answer> {
        self.unless_ending(session.reload()).await?.map(|()| answer)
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
                Answer::Compact(self.holding(agent.compact(custom_instructions)).await?)
            }
            Command::Navigate { entry_id, summarize, custom_instructions: instructions } => {
                let summary =
                    if summarize == Some(true) { BranchSummary::Written { instructions } } else { BranchSummary::None };
                let prompt = self.holding(session.navigate(&entry_id, summary)).await?;
                self.publish_history(HistoryChange::Moved);
                Answer::Navigate { text: prompt.map(|prompt| text_of(&prompt.content.0)) }
            }
            Command::SetLabel { entry_id, label } => {
                session.set_label(&entry_id, label.as_deref()).map(|()| Answer::SetLabel)?
            }
            Command::Refresh { await_start: Some(true) } => {
                self.unless_ending(session.start()).await.map(|()| Answer::Refresh)?
            }
            Command::Refresh { .. } => Answer::Refresh,

            Command::GetState => {
                Answer::GetState(state::state(session, self.flags.is_compacting.load(Ordering::Relaxed))?)
            }
            Command::GetMessages => Answer::GetMessages { messages: session.messages() },
            Command::GetCompactedMessages { entry_id } => {
                let (messages, earlier) = session.compacted_messages(entry_id.as_deref())?;
                Answer::GetCompactedMessages { messages, earlier }
            }
            Command::GetTools => {
                let tools =
                    session.tools().into_iter().map(|(name, summary, enabled)| ToolInfo { name, summary, enabled });
                Answer::GetTools { tools: tools.collect() }
            }
            Command::SetTool { name, enabled } => session.switch_tool(&name, enabled).map(|()| Answer::SetTool)?,
            Command::GetJobs => Answer::GetJobs { jobs: jobs::list(session) },
            Command::GetJobOutput { job_id } => Answer::GetJobOutput { output: jobs::output(session, job_id)? },
            Command::StopJob { job_id } => jobs::stop(session, job_id).await.map(|()| Answer::StopJob)?,
            Command::GetSessionStats => Answer::GetSessionStats(state::stats(session)?),
            Command::GetLastAssistantText => Answer::GetLastAssistantText { text: state::last_text(session) },
            Command::GetForkMessages => Answer::GetForkMessages { messages: entries::prompts(session)? },
            Command::GetEntries { since, limit } => entries::list(session, since.as_deref(), limit)?,
            Command::GetOutline => Answer::GetOutline(entries::outline(session)?),
            Command::GetEntry { entry_id } => Answer::GetEntry { entry: entries::with_id(session, &entry_id)? },
            Command::GetContext => Answer::GetContext { parts: agent.context_parts() },
            Command::GetPaths => Answer::GetPaths { paths: listings::paths(session, None).await },
            Command::CompletePath { typed } => {
                Answer::CompletePath { paths: listings::paths(session, Some(typed)).await }
            }
            Command::SaveTempFile { suffix, data } => {
                let data =
                    BASE64_STANDARD.decode(data).map_err(|_| Error::Invalid("data is not valid base64.".into()))?;
                Answer::SaveTempFile { path: self.unless_ending(session.save_temp_file(&suffix, data)).await?? }
            }
            Command::ListSavedSessions { everywhere, skip } => {
                listings::sessions(session, everywhere == Some(true), skip.unwrap_or(0)).await?
            }
            Command::RenameSession { location, name } => saved::holding(&session.options(), &location)?
                .rename(&location, &name)
                .map(|()| Answer::RenameSession)?,
            Command::DeleteSession { location } if location == session.location() => {
                return Err(Error::Invalid("Cannot delete the open session. Switch to another first.".into()));
            }
            Command::DeleteSession { location } => {
                saved::holding(&session.options(), &location)?.remove(&location).map(|()| Answer::DeleteSession)?
            }
            Command::SetTrust { trusted } => {
                let options = session.options();
                let workspace = pinion::save_trust(&options.context()?, trusted)?;
                self.reload(session, Answer::SetTrust { workspace, is_overridden: options.trust_project.is_some() })
                    .await?
            }
            Command::GetPackages => packages::list(session)?,
            Command::SetPackageEnabled { name, scope, enabled } => {
                let name = packages::set_enabled(session, &name, scope, enabled)?;
                self.reload(session, Answer::SetPackageEnabled { name }).await?
            }
            Command::ReviewPackage { source, of_project } => {
                self.review_package(session, &source, of_project == Some(true)).await?
            }
            Command::InstallPackage { review_id, granted } => {
                let message = self.install_package(session, review_id, granted)?;
                self.reload(session, Answer::InstallPackage { message }).await?
            }
            Command::InspectPlugin { path } => packages::inspect(session, &path)?,
            Command::GetTree => entries::tree(session)?,
            Command::GetCommands => Answer::GetCommands { commands: listings::commands(session)? },
            Command::GetPlugins => Answer::GetPlugins { plugins: listings::plugins(session)? },
            Command::LoadPlugin { path, grants } => {
                let loading = session.load_plugin(Path::new(&path), grants.unwrap_or_default());
                self.unless_ending(loading).await?.map(|()| Answer::LoadPlugin)?
            }
            Command::UnloadPlugin { path } => {
                self.unless_ending(session.unload_plugin(Path::new(&path))).await?.map(|()| Answer::UnloadPlugin)?
            }
            Command::Reload => self.reload(session, Answer::Reload).await?,
            Command::ClearSessionName => session.set_name("").map(|()| Answer::ClearSessionName)?,
            Command::SetSessionName { name } if name.trim().is_empty() => {
                return Err(Error::Invalid("The name is empty.".into()));
            }
            Command::SetSessionName { name } => session.set_name(&name).map(|()| Answer::SetSessionName)?,
            Command::ExportHtml { output_path } => {
                Answer::ExportHtml { path: session.export(output_path.as_deref().map(Path::new))? }
            }

            Command::SetModel { provider, model_id } => Answer::SetModel(models::set(session, &provider, &model_id)?),
            Command::SelectModel { pattern } => Answer::SelectModel(session.set_model(&pattern)?),
            Command::GetScopedModels => Answer::GetScopedModels { models: session.offered_models() },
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

            Command::GetRewindPoints => {
                Answer::GetRewindPoints { points: session.rewinder().points()?.into_iter().map(Into::into).collect() }
            }
            Command::GetChanges { entry_id } => Answer::GetChanges { files: rewind::changes(session, &entry_id)? },
            Command::Rewind { entry_id, scope, dry_run, expected } => {
                let plan = session.rewinder().plan(&entry_id, scope.unwrap_or_default())?;
                Answer::Rewind(self.rewind(&plan, dry_run, expected)?)
            }
            Command::UndoRewind { dry_run, expected } => {
                Answer::UndoRewind(self.rewind(&session.rewinder().plan_undo()?, dry_run, expected)?)
            }

            Command::GetSandbox => Answer::GetSandbox {
                mode: session.sandbox_mode().to_string(),
                description: session.environment().backend.confinement(),
                grants: session.machine().grants(),
                requests: self.dialogs.sandbox_requests(),
            },
            Command::RevokeSandboxGrant { permission } => {
                Answer::RevokeSandboxGrant { stopped: session.revoke(&permission)? }
            }
            Command::SetSandboxMode { mode } => {
                let mode =
                    mode.parse().map_err(|problem| Error::Invalid(format!("The mode was not changed: {problem}.")))?;
                Answer::SetSandboxMode { stopped: session.set_sandbox_mode(mode) }
            }
            Command::WidenSandbox { write: Some(path), host: None } => {
                session.allow_write(&path).map(|_| Answer::WidenSandbox)?
            }
            Command::WidenSandbox { write: None, host: Some(host) } => {
                session.allow_host(&host).map(|()| Answer::WidenSandbox)?
            }
            Command::WidenSandbox { .. } => return Err(Error::Invalid("Specify either write or host.".into())),
            other => unreachable!("{other:?} was carried out before"),
        })
    }
}
