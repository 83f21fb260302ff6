//! Shell commands of the user's own.

use std::sync::Arc;

use pinion_agent::{Progress, Tool};
use pinion_error::{Error, Result};
use pinion_runtime::{Environment, OutputSink};
use pinion_types::{BashExecution, ToolCall, ToolOutput, text_of};
use serde_json::{Value, json};

use super::AgentSession;
use super::external::{ExternalBackend, ExternalCommand};

/// The user's commands run like the model's.
const SHELL_TOOL: &str = "bash";

/// A shell command of the user's.
#[derive(Clone, Default)]
pub struct ShellCommand {
    /// The command line.
    pub command: String,
    /// The model is not to see it.
    pub exclude_from_context: bool,
    /// Takes the end of its output from time to time.
    pub progress: Progress,
    /// Takes all of its output.
    pub output: Option<OutputSink>,
    /// The caller runs the command itself, outside the sandbox, and feeds its output in.
    pub external: Option<Arc<ExternalCommand>>,
}

impl AgentSession {
    /// Runs a command in the sandbox, and saves it. It is cut short when `stop` returns.
    pub async fn run_shell(&self, command: ShellCommand, stop: impl Future<Output = ()>) -> Result<BashExecution> {
        let ShellCommand { mut command, exclude_from_context, progress, output, external } = command;
        self.start().await;
        self.lane.host.check_guards().await?;
        let data = || json!({"command": command, "excludeFromContext": exclude_from_context});
        let answer = self.lane.hooks.decide("user_bash", true, data).await.map_err(Error::Blocked)?;
        let (secrets, mut answer) = (&self.lane.host.secrets, answer.map(answered));
        answer.iter_mut().for_each(|answer| secrets.mask_message(&mut answer.content, None));
        if let Some((answer, sink)) = answer.as_ref().zip(output.as_ref()) {
            sink(text_of(&answer.content).as_bytes());
        }
        if external.is_some() {
            // The user's own git must not run a hook that the agent has just planted.
            self.set_aside_planted_files().await;
        }
        let shell = self.shell(output, external, exclude_from_context)?;
        let call = ToolCall { name: SHELL_TOOL.into(), arguments: json!({"command": command}), ..ToolCall::default() };
        let (mut output, cancelled) = tokio::select! {
            biased;
            Some(output) = async { answer } => (output, false),
            output = shell.run(&call, progress.clone()) => (output, false),
            () = stop => (ToolOutput { is_error: true, ..progress.updates().borrow().clone() }, true),
        };
        secrets.mask_text(&mut command);
        secrets.mask_message(&mut output.content, None);
        let details = output.details.unwrap_or_default();
        let full_output_path = details["fullOutputPath"].as_str().map(Into::into);
        let execution = BashExecution {
            command,
            output: text_of(&output.content),
            exit_code: if output.is_error { details["exitCode"].as_i64().map(|code| code as i32) } else { Some(0) },
            cancelled,
            truncated: full_output_path.is_some() || details.get("fullOutputError").is_some(),
            full_output_path,
            exclude_from_context,
            timestamp: pinion_types::now_ms(),
        };
        self.late_commands.lock().unwrap().push(execution.clone());
        if !self.agent().is_busy() {
            self.save_late_commands()?;
            self.set_aside_planted_files().await;
        }
        Ok(execution)
    }

    fn shell(
        &self,
        output_tap: Option<OutputSink>,
        external: Option<Arc<ExternalCommand>>,
        is_private: bool,
    ) -> Result<Arc<dyn Tool>> {
        let toolset = self.lane.tools.current();
        let mut environment = Environment { output_tap, ..Environment::clone(&toolset.environment) };
        if let Some(command) = external {
            environment.backend = Arc::new(ExternalBackend { command, files: environment.backend, is_private });
        }
        let environment = Arc::new(environment);
        let mut tools = toolset.loaded.plugins.tools(&environment, &self.origin.options.native_tools).into_iter();
        tools.find(|tool| tool.definition().name == SHELL_TOOL).ok_or_else(|| {
            Error::Invalid(format!(
                "The plugin {SHELL_TOOL} is disabled. Run `pinion enable {SHELL_TOOL}` to enable it."
            ))
        })
    }
}

/// The output of a command that a plugin has run in the shell's place.
fn answered(answer: Value) -> ToolOutput {
    let (text, code) = (answer["output"].as_str().unwrap_or_default(), &answer["exitCode"]);
    ToolOutput { is_error: *code != 0, details: Some(json!({"exitCode": code})), ..ToolOutput::text(text) }
}
