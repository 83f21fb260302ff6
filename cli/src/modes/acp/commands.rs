//! Slash commands: the session's, and a few of pinion's own that need no screen.

use std::path::Path;

use agent_client_protocol::v1::schema::{
    AvailableCommand, AvailableCommandInput, AvailableCommandsUpdate, UnstructuredCommandInput,
};
use pinion::{AgentSession, CommandKind, Error, Result};

use super::thread::Thread;
use crate::modes::Prompt;

/// Each with what it does, and a hint at its argument.
const OWN: [(&str, &str, Option<&str>); 5] = [
    ("compact", "Make the context smaller", Some("what matters most")),
    ("continue", "Finish a run that was cut short", None),
    ("name", "Name this session", Some("name")),
    ("export", "Write this session as an HTML page", Some("path")),
    ("reload", "Read plugins, settings, skills and templates again", None),
];

pub fn all(session: &AgentSession) -> AvailableCommandsUpdate {
    let describe = |name: &str, description: &str, hint: Option<&str>| {
        let input = hint.map(|hint| AvailableCommandInput::Unstructured(UnstructuredCommandInput::new(hint)));
        AvailableCommand::new(name, description).input(input)
    };
    let commands = session.commands();
    let others = commands.iter().filter(|command| OWN.iter().all(|(name, ..)| *name != command.name)).map(|command| {
        let hint =
            if let CommandKind::Template { argument_hint } = &command.kind { argument_hint.as_deref() } else { None };
        describe(&command.name, &command.description, hint)
    });
    AvailableCommandsUpdate::new(
        OWN.iter().map(|(name, about, hint)| describe(name, about, *hint)).chain(others).collect(),
    )
}

/// Returns what is left to run.
pub async fn run(Thread { session, editor, .. }: &Thread, prompt: Prompt) -> Result<Option<Prompt>> {
    let typed =
        if let Prompt::Typed(typed) = &prompt { typed.message.strip_prefix('/').unwrap_or_default() } else { "" };
    let (name, argument) = typed.split_once(char::is_whitespace).unwrap_or((typed, ""));
    let argument = Some(argument.trim()).filter(|argument| !argument.is_empty());
    let outcome = match name {
        "compact" => {
            let done = session.agent().compact(argument.map(Into::into)).await?;
            format!("The context went from {} to about {} tokens.", done.tokens_before, done.estimated_tokens_after)
        }
        "continue" if session.agent().can_resume() => return Ok(Some(Prompt::Resume)),
        "continue" => "The last run has finished, so there is nothing to go on with.".into(),
        "name" => {
            let name = argument.ok_or_else(|| Error::Invalid("Put the name after /name.".into()))?;
            session.set_name(name).map(|()| format!("This session is named {name}."))?
        }
        "export" => format!("Wrote {}", session.export(argument.map(Path::new))?.display()),
        "reload" => session.reload().await.map(|()| "Reloaded.".to_owned())?,
        _ => return Ok(Some(prompt)),
    };
    editor.say(&outcome);
    Ok(None)
}
