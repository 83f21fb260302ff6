//! Lists what a user can name: slash commands, plugins and paths.

use std::path::Path;
use std::time::{Duration, Instant};

use pinion::runtime::Capabilities;
use pinion::{AgentSession, CommandKind, LoadedPlugin, Result};

use crate::answer::{CommandSource, PluginInfo, SlashCommand, SourceInfo};

const MAX_LISTED: usize = 300_000;
/// A workspace can be a home folder, or on a slow disk.
const MAX_LISTING_TIME: Duration = Duration::from_secs(3);

pub(super) fn commands(session: &AgentSession) -> Result<Vec<SlashCommand>> {
    let options = session.options();
    let (agent_dir, given) = (options.agent_dir()?, [&options.plugins, &options.skills, &options.templates]);
    let given: Vec<_> = given.iter().flat_map(|kind| &kind.paths).map(|path| options.resolve(path)).collect();
    let describe = |command: pinion::Command| {
        let (source, shortcut, argument_hint) = match command.kind {
            CommandKind::Plugin { shortcut } => (CommandSource::Extension, shortcut, None),
            CommandKind::Template { argument_hint } => (CommandSource::Prompt, None, argument_hint),
            CommandKind::Skill => (CommandSource::Skill, None, None),
        };
        let path = command.path.unwrap_or_default();
        let is_given = given.iter().any(|root| path.starts_with(root));
        let is_projects = path.starts_with(&options.workspace) && !path.starts_with(&agent_dir);
        let (source_name, scope) =
            if is_given { ("cli", "temporary") } else { ("auto", if is_projects { "project" } else { "user" }) };
        let source_info = SourceInfo {
            source: source_name.into(),
            scope: scope.into(),
            origin: if path.starts_with(agent_dir.join("packages")) { "package" } else { "top-level" }.into(),
            path: path.to_string_lossy().into(),
        };
        let pinion::Command { name, description, .. } = command;
        SlashCommand { name, description, source, argument_hint, shortcut, source_info }
    };
    Ok(session.commands().into_iter().map(describe).collect())
}

pub(super) fn plugins(session: &AgentSession) -> Result<Vec<PluginInfo>> {
    let options = session.options();
    let mut denials = pinion::denials(&options.context()?)?;
    denials.retain(|denial| options.workspace == *denial.workspace);
    let names = |capabilities: Capabilities| capabilities.0.iter().map(ToString::to_string).collect();
    let describe = |LoadedPlugin { plugin, is_builtin, named_file, reloads }| {
        let (manifest, asked, granted) = (plugin.manifest(), plugin.asked(), plugin.held());
        let usable = asked.0.iter().chain(&granted.0).filter(|one| asked.covers(one) && granted.covers(one));
        let own_denials = denials.iter().filter(|denial| denial.plugin == manifest.name);
        PluginInfo {
            name: manifest.name.clone(),
            version: manifest.version.clone(),
            description: manifest.description.clone(),
            is_builtin,
            is_named: named_file.is_some(),
            file: named_file.or_else(|| Some(plugin.script()?.places.path.clone())),
            apis: manifest.providers.iter().map(|entry| entry.api.clone()).collect(),
            tools: manifest.tools.iter().map(|tool| tool.definition.name.clone()).collect(),
            commands: manifest.commands.iter().map(|command| command.name.clone()).collect(),
            granted: names(usable.cloned().collect()),
            withheld: names(plugin.withheld()),
            denials: own_denials.map(|denial| denial.message.clone()).collect(),
            reloads,
        }
    };
    Ok(session.plugins().into_iter().map(describe).collect())
}

/// Lists all that git does not ignore, the shallowest first.
pub(super) fn paths(folder: &Path) -> Vec<String> {
    let (mut walk, began) = (ignore::WalkBuilder::new(folder), Instant::now());
    let entries = walk.hidden(false).require_git(false).filter_entry(|entry| entry.file_name() != ".git").build();
    let entries = entries.flatten().skip(1).take(MAX_LISTED).take_while(|_| began.elapsed() < MAX_LISTING_TIME);
    let relative = |entry: ignore::DirEntry| {
        let end = if entry.file_type()?.is_dir() { "/" } else { "" };
        Some((entry.depth(), format!("{}{end}", entry.path().strip_prefix(folder).ok()?.to_str()?)))
    };
    let mut paths: Vec<_> = entries.filter_map(relative).collect();
    paths.sort_unstable();
    paths.into_iter().map(|(_, path)| path).collect()
}
