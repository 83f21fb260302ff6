//! What the user types: commands, skills, templates, and prompts.

use std::path::PathBuf;
use std::sync::Arc;

use pinion_runtime::Plugin;
use pinion_types::{Content, Image, UserMessage};

use super::AgentSession;
use crate::lane::Lane;
use crate::lane::offers::PATIENCE;
use crate::resources::Reader;
use crate::{Error, Result, attachment};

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
        self.lane.commands()
    }
}

impl Lane {
    pub fn commands(&self) -> Vec<Command> {
        let gear = self.gear();
        let loadout = &gear.loadout;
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
        let offered = gear.offers.groups.iter().flat_map(|group| {
            let file = group.plugin.script().map(|script| &script.places.path);
            group.commands.iter().map(move |entry| {
                let kind = CommandKind::Plugin { shortcut: entry.shortcut.clone() };
                command(&entry.name, &entry.description, kind, file.cloned())
            })
        });
        // The user chose an extension. What a service offers can come from a server.
        let (of_scripts, of_services): (Vec<_>, Vec<_>) = offered.partition(|command| command.path.is_some());
        of_plugins.chain(of_scripts).chain(templates).chain(skills).chain(of_services).collect()
    }
}

impl AgentSession {
    /// The plugin that runs `/name`, if any does.
    async fn plugin_for(&self, name: &str) -> Option<Arc<Plugin>> {
        let plugins = &self.lane.gear().loadout.plugins;
        if let Some((plugin, _)) = plugins.commands().find(|(_, command)| command.name == name) {
            return Some(plugin.clone());
        }
        let is_known = || self.commands().into_iter().find(|command| command.name == name).map(|command| command.kind);
        let owner = name.split_once(':').and_then(|(owner, _)| plugins.named(owner));
        if owner.is_some_and(|owner| owner.manifest().service) && is_known().is_none() {
            self.lane.shared.services.ready(PATIENCE).await;
            _ = tokio::time::timeout(PATIENCE, self.lane.shared.services.settled(None)).await;
        }
        let groups = &self.lane.gear().offers.groups;
        let group = groups.iter().find(|group| group.commands.iter().any(|command| command.name == name))?;
        matches!(is_known(), Some(CommandKind::Plugin { .. })).then(|| group.plugin.clone())
    }

    /// Takes typed text through plugins' commands, `input` hooks, skills and templates, in that order.
    /// Returns what to send or to queue, or `None` if a plugin has dealt with it.
    ///
    /// The agent may then read the paths that the text names.
    pub async fn interpret(&self, text: &str, images: Vec<Image>) -> Result<Option<UserMessage>> {
        self.interpret_with_quotes(text, None, images).await
    }

    /// The same for a text that may quote others, such as piped input. Only the paths in `own_words` become readable.
    pub async fn interpret_with_quotes(
        &self,
        text: &str,
        own_words: Option<&str>,
        images: Vec<Image>,
    ) -> Result<Option<UserMessage>> {
        self.start().await;
        self.lane.heard_from_user(!self.agent().is_busy());
        let (gear, typed) = (self.lane.gear(), text.strip_prefix('/').unwrap_or_default());
        let (name, arguments) = typed.split_once(char::is_whitespace).unwrap_or((typed, ""));
        if let Some(plugin) = self.plugin_for(name).await {
            let ran = plugin.run_command(&gear.environment, name, arguments.trim()).await;
            return ran
                .map(|prompt| (!prompt.is_empty()).then(|| UserMessage::new(prompt)))
                .map_err(|error| Error::Command { plugin: plugin.manifest().name.clone(), error });
        }
        self.lane.shared.check_guards().await?;
        self.open_mentioned(own_words.unwrap_or(text));
        let Some((text, images)) = self.lane.filter_input(text.into(), images).await else { return Ok(None) };
        let text = Some(self.expand(&text)?).filter(|text| !text.trim().is_empty());
        let mut content = Vec::from_iter(text.map(Content::text));
        for image in images {
            content.push(Content::Image(
                attachment::fit_to_send(image, gear.environment.policy.temp_dir(), &gear.all_tools).await?,
            ));
        }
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
}
