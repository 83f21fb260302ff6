//! Lists the commands that can follow `/`.

use std::path::PathBuf;

use super::toolset::Toolset;

/// Something that can follow `/`.
#[derive(Clone, Debug, PartialEq)]
pub struct Command {
    /// The name that follows `/`.
    pub name: String,
    /// Says what the command does.
    pub description: String,
    /// The kind of command.
    pub kind: CommandKind,
    /// The command's file, unless it is built in.
    pub path: Option<PathBuf>,
}

/// The kinds of command.
#[derive(Clone, Debug, PartialEq)]
pub enum CommandKind {
    /// A plugin runs it.
    Plugin {
        /// A key for it.
        shortcut: Option<String>,
    },
    /// The command stands for a prompt.
    Template {
        /// Tells people which arguments the template takes.
        argument_hint: Option<String>,
    },
    /// The command sends a skill.
    Skill,
}

impl Toolset {
    /// The commands, in the order in which they win.
    pub fn commands(&self) -> Vec<Command> {
        let mut commands = self.commands_that_win();
        for entry in self.loaded.plugins.yielding().flat_map(|plugin| &plugin.manifest().commands) {
            if commands.iter().all(|command| command.name != entry.name) {
                let (name, description, shortcut) =
                    (entry.name.clone(), entry.description.clone(), entry.shortcut.clone());
                commands.push(Command { name, description, kind: CommandKind::Plugin { shortcut }, path: None });
            }
        }
        commands
    }

    /// The commands less those of the built-ins that yield.
    pub(super) fn commands_that_win(&self) -> Vec<Command> {
        let loaded = &self.loaded;
        let command =
            |name: &str, text: &str, kind, path| Command { name: name.into(), description: text.into(), kind, path };
        let of_plugins = loaded.plugins.commands().map(|(plugin, entry)| {
            let added = loaded.plugins.added.iter().find(|added| added.name() == plugin.manifest().name);
            let file = added.map(|added| added.path.clone());
            command(&entry.name, &entry.description, CommandKind::Plugin { shortcut: entry.shortcut.clone() }, file)
        });
        let templates = loaded.resources.templates.iter().map(|template| {
            let kind = CommandKind::Template { argument_hint: template.argument_hint.clone() };
            command(&template.name, &template.description, kind, Some(template.path.clone()))
        });
        let skills = loaded.resources.skills.iter();
        let skills = skills.map(|skill| {
            command(&format!("skill:{}", skill.name), &skill.description, CommandKind::Skill, Some(skill.path.clone()))
        });
        let offered = self.offers.groups.iter().flat_map(|group| {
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
