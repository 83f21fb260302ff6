//! The commands after `/`. pinion's own win over those of plugins, templates and skills, so none can stand in for them.

mod accounts;
mod consent;
mod history;
mod models;
mod outline;
mod plugins;
mod preferences;
mod reports;
mod resume;
mod rewind;
mod sandbox;
mod scope;
mod session;
mod tree;

use std::path::Path;

pub use accounts::{log_in_to, pick_provider};
use anyhow::{Result, ensure};
pub use consent::{TRUST_MEANS, offer_project_packages};
use futures::future::{FutureExt, LocalBoxFuture};
pub use history::search_history;
pub use models::{cycle_model, cycle_thinking, model_choice, save_default_model};
use pinion_rpc::Command;
use pinion_rpc::answer::CommandSource;
pub use resume::pick_session;
pub use session::reference;

use super::actions::INTERRUPT;
use super::app::{Chat, Turn};
use super::settings::SKILL_COMMANDS;

/// A name that differs by more than this is no slip of the fingers.
const MIN_LIKENESS: f64 = 0.5;

pub struct Builtin {
    name: &'static str,
    arguments: &'static str,
    /// When it can run.
    time: Time,
    purpose: &'static str,
    run: for<'a> fn(&'a Chat, &'a str) -> LocalBoxFuture<'a, Result<()>>,
}

#[derive(PartialEq)]
enum Time {
    Any,
    Idle,
    /// As `Idle`, unless the session is served. There it goes on without this client.
    Leaving,
    /// As `Idle`, and it keeps the agent busy, so what is typed meanwhile is queued there.
    Long,
}

macro_rules! builtins {
    ($($name:literal $arguments:literal $time:ident $run:path, $purpose:literal;)*) => {
        &[$(Builtin {
            name: $name,
            arguments: $arguments,
            time: Time::$time,
            purpose: $purpose,
            run: |chat, arguments| $run(chat, arguments).boxed_local(),
        }),*]
    };
}

const BUILTINS: &[Builtin] = builtins! {
    "model" "[name]" Any models::model, "Choose the model";
    "thinking" "[level]" Any models::thinking, "Choose how hard it thinks";
    "scoped-models" "" Any scope::scoped_models, "Choose the models to go through by key";
    "new" "" Leaving session::new, "Begin another session";
    "resume" "[id]" Leaving resume::resume, "Go on with an earlier session";
    "tree" "" Long tree::tree, "Go to any point of this session";
    "rewind" "[number|undo]" Idle rewind::rewind, "Go back to before a prompt, with the files";
    "fork" "" Leaving session::fork, "Begin a session from an earlier prompt";
    "clone" "" Leaving session::clone, "Go on in a copy of this branch";
    "compact" "[what matters]" Idle session::compact, "Make the context smaller";
    "continue" "" Idle session::go_on, "Go on with a run that failed or was stopped";
    "context" "" Any reports::context, "Show what fills the context";
    "session" "" Any reports::session, "Show this session's file, size and cost";
    "name" "[name]" Any session::name, "Name this session";
    "copy" "" Any session::copy, "Copy the last reply";
    "export" "[file]" Any session::export, "Write this session as HTML, or as .jsonl";
    "import" "FILE" Leaving session::import, "Go on in a copy of a session file";
    "plugins" "[load FILE]" Any plugins::plugins, "See what plugins may do, and manage them";
    "login" "[provider]" Any accounts::login, "Sign in, save a key or add a server";
    "logout" "[provider]" Any accounts::logout, "Remove a saved key or sign-in";
    "settings" "" Any preferences::settings, "Change settings and the theme";
    "sandbox" "[mode]" Any sandbox::sandbox, "Change the sandbox mode, or take back a permission";
    "trust" "" Any consent::trust, "Decide whether this project's own files count";
    "reload" "" Any session::reload, "Read plugins, settings and resources again";
    "hotkeys" "" Any preferences::hotkeys, "List the keys";
    "quit" "" Any session::quit, "Leave pinion";
};

/// What a typed text is.
pub enum Meaning {
    Builtin(&'static Builtin, String),
    Plugin,
    /// It looks like a command and is none. This says what to do.
    Mistake(String),
    Other,
}

pub struct Offered {
    pub name: String,
    pub arguments: String,
    pub purpose: String,
}

/// For the menu.
pub fn offered(chat: &Chat) -> Vec<Offered> {
    let own = |builtin: &Builtin| Offered {
        name: builtin.name.into(),
        arguments: builtin.arguments.into(),
        purpose: builtin.purpose.into(),
    };
    let mut offered: Vec<_> = BUILTINS.iter().map(own).collect();
    for command in chat.offers().commands.iter().filter(|command| builtin(&command.name).is_none()) {
        let kind = match command.source {
            CommandSource::Extension => "[plugin] ",
            CommandSource::Prompt => "[template] ",
            CommandSource::Skill if chat.look().is_on(SKILL_COMMANDS) => "",
            CommandSource::Skill => continue,
        };
        let (name, arguments) = (command.name.clone(), command.argument_hint.clone().unwrap_or_default());
        offered.push(Offered { name, arguments, purpose: format!("{kind}{}", command.description) });
    }
    offered
}

fn builtin(name: &str) -> Option<&'static Builtin> {
    BUILTINS.iter().find(|builtin| builtin.name.eq_ignore_ascii_case(name))
}

pub fn meaning(chat: &Chat, text: &str) -> Meaning {
    let Some(typed) = text.strip_prefix('/') else { return Meaning::Other };
    let (name, arguments) = typed.split_once(char::is_whitespace).unwrap_or((typed, ""));
    if let Some(builtin) = builtin(name) {
        return Meaning::Builtin(builtin, arguments.trim().into());
    }
    let others = &chat.offers().commands;
    match others.iter().find(|command| command.name == name).map(|command| command.source) {
        Some(CommandSource::Extension) => Meaning::Plugin,
        Some(_) => Meaning::Other,
        // A path or a comment, at the start of a prompt.
        None if name.contains(['/', '*']) || !arguments.trim().is_empty() && Path::new("/").join(name).exists() => {
            Meaning::Other
        }
        None => {
            let (name, names) = (crate::output::one_line(name, 60), BUILTINS.iter().map(|builtin| builtin.name));
            let likeness = |known: &str| {
                strsim::normalized_damerau_levenshtein(&name.to_lowercase(), known.trim_start_matches("skill:"))
            };
            let synonym = [("exit", "quit"), ("help", "hotkeys"), ("clear", "new"), ("theme", "settings")];
            let names =
                names.chain(others.iter().map(|command| &*command.name)).map(|known| (known, known)).chain(synonym);
            let nearest =
                names.map(|(like, meant)| (likeness(like), meant)).max_by(|one, other| one.0.total_cmp(&other.0));
            let nearest = nearest.filter(|(likeness, _)| *likeness >= MIN_LIKENESS);
            let advice = nearest.map_or("A / alone lists them.".into(), |(_, meant)| format!("Did you mean /{meant}?"));
            Meaning::Mistake(format!(
                "There is no command /{name}. {advice} To send it as a prompt, put a blank before it."
            ))
        }
    }
}

pub async fn run(chat: &Chat, turn: Turn<'_>, command: &Builtin, arguments: &str) -> Result<()> {
    let (name, look) = (command.name, chat.look());
    let can_overlap = command.time == Time::Any || command.time == Time::Leaving && chat.link.is_served();
    let ensure_idle = |is_busy: bool, who| {
        ensure!(can_overlap || !is_busy, "/{name} has to wait for {who}. {} stops it.", look.keymap.label(INTERRUPT));
        Ok(())
    };
    // The status can be a moment old.
    if !can_overlap && chat.status().is_busy {
        chat.command(Command::Refresh { await_start: None }).await?;
    }
    ensure_idle(chat.status().is_busy, "the agent")?;
    ensure_idle(chat.state().transcript.runs_users_command(), "your shell command")?;
    ensure!(arguments.is_empty() || !command.arguments.is_empty(), "/{name} takes nothing after it.");
    let _kept = Some(turn).filter(|_| command.time != Time::Long);
    (command.run)(chat, arguments).await
}

/// A path as it is typed, completed or dropped into the terminal.
fn path_in(arguments: &str) -> String {
    let typed = arguments.trim().trim_start_matches('@');
    let quoted = shlex::split(typed).filter(|words| words.len() == 1);
    quoted.map_or_else(|| typed.into(), |words| words.concat())
}
