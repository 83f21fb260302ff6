//! Lists what a user can name: slash commands, plugins, paths and sessions.

use pinion::runtime::Capabilities;
use pinion::{AgentSession, CommandKind, LoadedPlugin, Result};

use crate::SavedSession;
use crate::answer::{Answer, CommandSource, PluginInfo, SlashCommand, SourceInfo};

const SESSIONS_PER_PAGE: usize = 100;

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

/// The paths in one folder that begin with `typed`, or else all of the workspace's.
pub(super) async fn paths(session: &AgentSession, typed: Option<String>) -> Vec<String> {
    let machine = session.machine().clone();
    let list = move || typed.map_or_else(|| machine.paths(), |typed| machine.paths_starting_with(&typed));
    tokio::task::spawn_blocking(list).await.unwrap_or_default()
}

pub(super) async fn sessions(session: &AgentSession, is_everywhere: bool, skipped: usize) -> Result<Answer> {
    let options = session.options();
    let read = move || {
        let (mut sessions, mut problems) = (Vec::new(), Vec::new());
        for read in SavedSession::read_all(&options, is_everywhere, skipped)?.take(SESSIONS_PER_PAGE) {
            read.map_or_else(|cause| problems.push(cause.to_string()), |saved| sessions.push(saved));
        }
        let next = (sessions.len() + problems.len() == SESSIONS_PER_PAGE).then_some(skipped + SESSIONS_PER_PAGE);
        Ok(Answer::ListSavedSessions { sessions, problems, next })
    };
    tokio::task::spawn_blocking(read).await.map_err(std::io::Error::from)?
}
