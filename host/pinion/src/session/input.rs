//! What the user types: commands, skills, templates, prompts, and shell commands of their own.

use std::path::PathBuf;
use std::sync::atomic::Ordering;

use pinion_agent::{Progress, Tool};
use pinion_types::{BashExecution, Content, Image, ToolCall, ToolOutput, UserMessage, text_of};
use serde_json::json;

use super::AgentSession;
use crate::resources::Reader;
use crate::{Error, Result};

/// The user's commands run like the model's.
const SHELL_TOOL: &str = "bash";

/// Something that can follow `/`.
#[derive(Clone, Debug, PartialEq)]
pub struct Command {
    /// What follows it.
    pub name: String,
    /// What it does.
    pub description: String,
    /// What it is.
    pub kind: CommandKind,
    /// Its file, unless it is built in.
    pub path: Option<PathBuf>,
}

/// What a command is.
#[derive(Clone, Debug, PartialEq)]
pub enum CommandKind {
    /// A plugin runs it.
    Plugin {
        /// A key for it.
        shortcut: Option<String>,
    },
    /// It stands for a prompt.
    Template {
        /// What arguments it takes.
        argument_hint: Option<String>,
    },
    /// It sends a skill.
    Skill,
}

impl AgentSession {
    /// The commands, in the order in which they win.
    pub fn commands(&self) -> Vec<Command> {
        let loadout = &self.lane.gear().loadout;
        let command = |name: &str, description: &str, kind, path| Command {
            name: name.into(),
            description: description.into(),
            kind,
            path,
        };
        let of_plugins = loadout.plugins.commands().map(|(plugin, entry)| {
            let file = loadout
                .plugins
                .added
                .iter()
                .find(|added| added.name() == plugin.manifest().name)
                .map(|added| added.path.clone());
            command(&entry.name, &entry.description, CommandKind::Plugin { shortcut: entry.shortcut.clone() }, file)
        });
        let templates = loadout.resources.templates.iter().map(|template| {
            let kind = CommandKind::Template { argument_hint: template.argument_hint.clone() };
            command(&template.name, &template.description, kind, Some(template.path.clone()))
        });
        let skills = loadout.resources.skills.iter();
        let skills = skills.map(|skill| {
            command(&format!("skill:{}", skill.name), &skill.description, CommandKind::Skill, Some(skill.path.clone()))
        });
        of_plugins.chain(templates).chain(skills).collect()
    }

    /// Takes typed text through plugins' commands, `input` hooks, skills and templates, in that order.
    /// Returns what to send or to queue, or `None` if a plugin has dealt with it.
    pub async fn interpret(&self, text: &str, images: Vec<Image>) -> Result<Option<UserMessage>> {
        self.start().await;
        self.lane.plugin_prompts_in_a_row.store(0, Ordering::Relaxed);
        let (gear, typed) = (self.lane.gear(), text.strip_prefix('/').unwrap_or_default());
        let (name, arguments) = typed.split_once(char::is_whitespace).unwrap_or((typed, ""));
        let command =
            gear.loadout.plugins.commands().find(|(_, command)| command.name == name).map(|(plugin, _)| plugin.clone());
        if let Some(plugin) = command {
            let ran = plugin.run_command(&gear.environment, name, arguments.trim()).await;
            return ran
                .map(|()| None)
                .map_err(|error| Error::Command { plugin: plugin.manifest().name.clone(), error });
        }
        let Some((text, images)) = self.lane.filter_input(text.into(), images).await else { return Ok(None) };
        let text = Some(self.expand(&text)?).filter(|text| !text.trim().is_empty());
        let content: Vec<_> =
            text.map(Content::text).into_iter().chain(images.into_iter().map(Content::Image)).collect();
        if content.is_empty() {
            return Err(Error::Invalid("The prompt is empty.".into()));
        }
        Ok(Some(UserMessage::new(content)))
    }

    /// What `/skill:name …` or `/template …` stands for. Any other text stays as it is.
    pub fn expand(&self, text: &str) -> Result<String> {
        let reader = Reader { options: &self.lane.shared.options, policy: &self.lane.shared.environment.policy };
        Ok(self.lane.gear().loadout.resources.expand(&reader, text)?.unwrap_or_else(|| text.into()))
    }

    /// Runs a shell command of the user's in the sandbox, and saves it. It is cut short when `stop` returns.
    pub async fn run_shell(
        &self,
        command: &str,
        exclude_from_context: bool,
        progress: Progress,
        stop: impl Future<Output = ()>,
    ) -> Result<BashExecution> {
        self.start().await;
        let data = || json!({"command": command, "excludeFromContext": exclude_from_context});
        self.lane.gate("user_bash", true, data).await.map_err(Error::Invalid)?;
        let shell = self.lane.gear().all_tools.iter().find(|tool| tool.definition().name == SHELL_TOOL).cloned();
        let shell = shell.ok_or_else(|| {
            Error::Invalid(format!("The plugin {SHELL_TOOL} is disabled. `pinion enable {SHELL_TOOL}` brings it back."))
        })?;
        let call = ToolCall { name: SHELL_TOOL.into(), arguments: json!({"command": command}), ..ToolCall::default() };
        let (output, cancelled) = tokio::select! {
            output = shell.run(&call, progress.clone()) => (output, false),
            () = stop => (ToolOutput { is_error: true, ..progress.updates().borrow().clone() }, true),
        };
        let details = output.details.unwrap_or_default();
        let full_output_path = details["fullOutputPath"].as_str().map(Into::into);
        let execution = BashExecution {
            command: command.into(),
            output: text_of(&output.content),
            exit_code: if output.is_error { details["exitCode"].as_i64().map(|code| code as i32) } else { Some(0) },
            cancelled,
            truncated: full_output_path.is_some(),
            full_output_path,
            exclude_from_context,
            timestamp: pinion_types::now_ms(),
        };
        self.lane.late_commands.lock().unwrap().push(execution.clone());
        if !self.agent().is_busy() {
            self.save_late_commands()?;
        }
        Ok(execution)
    }
}
