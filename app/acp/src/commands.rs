//! Slash commands: the session's, and a few of pinion's own that need no screen.

use std::path::Path;

use agent_client_protocol::v1::schema::{
    AvailableCommand, AvailableCommandInput, AvailableCommandsUpdate, UnstructuredCommandInput,
};
use pinion::{AgentSession, CommandKind, Error, Result};
use pinion_headless::Prompt;

use crate::editor::Editor;

/// pinion's own commands, each with what it does and a hint at its argument.
const BUILTINS: [(&str, &str, Option<&str>); 6] = [
    ("compact", "Compact the context", Some("what to focus on")),
    ("continue", "Resume an interrupted run", None),
    ("name", "Name this session", Some("name")),
    ("export", "Export this session as HTML", Some("path")),
    ("tools", "List the tools, or switch them", Some("+name or -name")),
    ("reload", "Reload plugins, settings, skills and templates", None),
];

pub fn all(session: &AgentSession) -> AvailableCommandsUpdate {
    let describe = |name: &str, description: &str, hint: Option<&str>| {
        let input = hint.map(|hint| AvailableCommandInput::Unstructured(UnstructuredCommandInput::new(hint)));
        AvailableCommand::new(name, description).input(input)
    };
    let mut all = Vec::from(BUILTINS.map(|(name, about, hint)| describe(name, about, hint)));
    for command in session.commands().iter().filter(|command| BUILTINS.iter().all(|(name, ..)| *name != command.name)) {
        let hint = match &command.kind {
            CommandKind::Template { argument_hint } => argument_hint.as_deref(),
            _ => None,
        };
        all.push(describe(&command.name, &command.description, hint));
    }
    AvailableCommandsUpdate::new(all)
}

/// Runs the prompt if it is one of pinion's own commands. Otherwise returns it.
pub async fn run(session: &AgentSession, editor: &Editor, prompt: Prompt) -> Result<Option<Prompt>> {
    let typed =
        if let Prompt::Typed(typed) = &prompt { typed.message.strip_prefix('/').unwrap_or_default() } else { "" };
    let (name, argument) = typed.split_once(char::is_whitespace).unwrap_or((typed, ""));
    let argument = Some(argument.trim()).filter(|argument| !argument.is_empty());
    let outcome = match name {
        "compact" => {
            let done = session.agent().compact(argument.map(Into::into)).await?;
            format!(
                "Compacted the context from {} to about {} tokens.",
                done.tokens_before, done.estimated_tokens_after
            )
        }
        "continue" if session.can_resume() => return Ok(Some(Prompt::Resume)),
        "continue" => "Nothing to continue: the last run has finished.".into(),
        "name" => {
            let name = argument.ok_or_else(|| Error::Invalid("Usage: /name NAME".into()))?;
            session.set_name(name).map(|()| format!("Renamed the session to {name}."))?
        }
        "export" => format!("Wrote {}", session.export(argument.map(Path::new))?.display()),
        "tools" if session.commands().iter().all(|command| command.name != name) => {
            for item in argument.unwrap_or_default().split_whitespace() {
                session.switch_tool(item.trim_start_matches(['+', '-']), !item.starts_with('-'))?;
            }
            let line = |(name, _, is_on)| format!("{name}: {}", if is_on { "on" } else { "off" });
            session.tools().into_iter().map(line).collect::<Vec<_>>().join(", ")
        }
        "reload" => session.reload().await.map(|()| "Reloaded.".to_owned())?,
        _ => return Ok(Some(prompt)),
    };
    editor.say(&outcome);
    Ok(None)
}
