//! The commands after `/`. pinion's own win over those of plugins, templates and skills, so none can stand in for them.

mod accounts;
mod consent;
mod diff;
mod help;
mod history;
mod jobs;
mod models;
mod outline;
mod plugins;
mod preferences;
mod resume;
mod rewind;
mod sandbox;
mod sessions;
mod tools;
mod tree;
mod web;

use std::path::Path;

use anyhow::{Result, ensure};
use futures::future::{FutureExt, LocalBoxFuture};
use pinion::types::one_line;
use pinion_rpc::answer::CommandSource;

use crate::config::actions::INTERRUPT;
use crate::config::settings::SKILL_COMMANDS;
use crate::session::{Session, Turn};
use crate::state::{Settings, Ui};

pub use accounts::{log_in_to, pick_provider};
pub use consent::{TRUST_MEANS, offer_project_packages};
pub use history::search_history;
pub use jobs::move_to_background;
pub use models::{cycle_model, cycle_thinking, model_choice, save_default_model};
pub use resume::pick_session;

/// A name that is less alike than this is not taken for a typo.
const MIN_SIMILARITY: f64 = 0.5;

pub struct Builtin {
    name: &'static str,
    arguments: &'static str,
    availability: Availability,
    purpose: &'static str,
    run: for<'a> fn(&'a Ui, &'a Session, &'a str) -> LocalBoxFuture<'a, Result<()>>,
}

#[derive(PartialEq)]
enum Availability {
    Any,
    Idle,
    /// The command leaves the session. It needs an idle agent, unless the session is served and so goes on alone.
    Leaving,
    /// The command needs an idle agent and keeps it busy, so what is typed meanwhile is queued there.
    Long,
}

macro_rules! builtins {
    ($($name:literal $arguments:literal $availability:ident $run:path, $purpose:literal;)*) => {
        &[$(Builtin {
            name: $name,
            arguments: $arguments,
            availability: Availability::$availability,
            purpose: $purpose,
            run: |ui, session, arguments| $run(ui, session, arguments).boxed_local(),
        }),*]
    };
}

const BUILTINS: &[Builtin] = builtins! {
    "model" "[name]" Any models::model, "Choose the model";
    "thinking" "[level]" Any models::thinking, "Set the thinking level";
    "scoped-models" "" Any models::scoped_models, "Choose the models to cycle through";
    "new" "" Leaving sessions::new, "Start a new session";
    "resume" "[id]" Leaving resume::resume, "Resume an earlier session";
    "tree" "" Long tree::tree, "Jump to any point in this session";
    "rewind" "[number|undo]" Idle rewind::rewind, "Restore the files and conversation to before a prompt";
    "fork" "" Leaving rewind::fork, "Fork a new session from an earlier prompt";
    "clone" "" Leaving sessions::clone, "Continue in a copy of this branch";
    "compact" "[instructions]" Idle sessions::compact, "Summarise the conversation to free up context";
    "continue" "" Idle sessions::continue_run, "Continue a run that failed or was stopped";
    "context" "" Any sessions::context, "Show context usage";
    "session" "" Any sessions::stats, "Show this session's file, size and cost";
    "name" "[name]" Any sessions::name, "Name this session";
    "copy" "" Any sessions::copy, "Copy the last reply";
    "export" "[file]" Any sessions::export, "Export this session as HTML or JSONL";
    "import" "FILE" Leaving sessions::import, "Import a session file";
    "plugins" "[load FILE]" Any plugins::plugins, "Manage plugins and their permissions";
    "login" "[provider]" Any accounts::login, "Sign in, save a key or add a server";
    "logout" "[provider]" Any accounts::logout, "Remove a saved key or sign-in";
    "settings" "" Any preferences::settings, "Change settings and the theme";
    "sandbox" "[mode]" Any sandbox::sandbox, "Change the sandbox mode, or revoke a permission";
    "trust" "" Any consent::trust, "Choose whether to trust this project";
    "reload" "" Any sessions::reload, "Reload plugins, settings and resources";
    "hotkeys" "" Any preferences::hotkeys, "Show keyboard shortcuts";
    "quit" "" Any sessions::quit, "Quit pinion";
};

/// Commands that pi lacks. A plugin or a template of such a name wins.
const FALLBACKS: &[Builtin] = builtins! {
    "diff" "[all|number]" Any diff::diff, "Show the changes to files since the last prompt, or all";
    "jobs" "" Any jobs::jobs, "Show and stop background jobs";
    "tools" "[+name|-name]" Any tools::tools, "Turn the model's tools on or off";
    "web" "[public URL]" Any web::web, "Open this session in a browser";
    "help" "" Any help::help, "List the commands";
    "init" "" Idle help::init, "Have the agent write AGENTS.md for this project";
    "clear" "" Leaving sessions::new, "Same as /new";
    "status" "" Any sessions::stats, "Same as /session";
    "cost" "" Any sessions::stats, "Show this session's tokens and cost";
    "exit" "" Any sessions::quit, "Same as /quit";
};

/// What a typed text is.
pub enum Meaning {
    Builtin(&'static Builtin, String),
    Plugin,
    /// The text looks like a command and is none. The string says what to do.
    Mistake(String),
    Other,
}

pub struct Offered {
    pub name: String,
    pub arguments: String,
    pub purpose: String,
}

/// Lists the commands for the menu.
pub fn offered(settings: &Settings, session: &Session) -> Vec<Offered> {
    let own =
        |it: &Builtin| Offered { name: it.name.into(), arguments: it.arguments.into(), purpose: it.purpose.into() };
    let mut offered: Vec<_> = BUILTINS.iter().map(own).collect();
    for command in session.offers().commands.iter().filter(|command| builtin(&command.name).is_none()) {
        let kind = match command.source {
            CommandSource::Extension => "[plugin] ",
            CommandSource::Prompt => "[template] ",
            CommandSource::Skill if settings.config().is_on(SKILL_COMMANDS) => "",
            CommandSource::Skill => continue,
        };
        let (name, arguments) = (command.name.clone(), command.argument_hint.clone().unwrap_or_default());
        offered.push(Offered { name, arguments, purpose: format!("{kind}{}", command.description) });
    }
    let is_free = |it: &&Builtin| session.offers().commands.iter().all(|command| command.name != it.name);
    offered.extend(FALLBACKS.iter().filter(is_free).map(own));
    offered
}

fn builtin(name: &str) -> Option<&'static Builtin> {
    BUILTINS.iter().find(|builtin| builtin.name.eq_ignore_ascii_case(name))
}

pub fn meaning(session: &Session, text: &str) -> Meaning {
    let Some(typed) = text.strip_prefix('/') else { return Meaning::Other };
    let (name, arguments) = typed.split_once(char::is_whitespace).unwrap_or((typed, ""));
    if let Some(builtin) = builtin(name) {
        return Meaning::Builtin(builtin, arguments.trim().into());
    }
    let others = &session.offers().commands;
    match others.iter().find(|command| command.name == name).map(|command| command.source) {
        Some(CommandSource::Extension) => Meaning::Plugin,
        Some(_) => Meaning::Other,
        None if let Some(fallback) = FALLBACKS.iter().find(|it| it.name.eq_ignore_ascii_case(name)) => {
            Meaning::Builtin(fallback, arguments.trim().into())
        }
        // This is a prompt that begins with a path or a comment.
        None if name.contains(['/', '*']) || !arguments.trim().is_empty() && Path::new("/").join(name).exists() => {
            Meaning::Other
        }
        None => {
            let (name, names) = (one_line(name, 60), BUILTINS.iter().chain(FALLBACKS).map(|builtin| builtin.name));
            let similarity = |known: &str| {
                strsim::normalized_damerau_levenshtein(&name.to_lowercase(), known.trim_start_matches("skill:"))
            };
            let synonym = [("theme", "settings")];
            let names =
                names.chain(others.iter().map(|command| &*command.name)).map(|known| (known, known)).chain(synonym);
            let nearest =
                names.map(|(like, meant)| (similarity(like), meant)).max_by(|one, other| one.0.total_cmp(&other.0));
            let nearest = nearest.filter(|(similarity, _)| *similarity >= MIN_SIMILARITY);
            let advice =
                nearest.map_or("/help lists the commands.".into(), |(_, meant)| format!("Did you mean /{meant}?"));
            let as_prompt = "To send it as a prompt, start it with a space.";
            Meaning::Mistake(format!("Unknown command /{name}. {advice} {as_prompt}"))
        }
    }
}

pub async fn run_builtin(ui: &Ui, session: &Session, turn: Turn<'_>, command: &Builtin, arguments: &str) -> Result<()> {
    let (name, config) = (command.name, ui.settings.config());
    let can_overlap = command.availability == Availability::Any
        || command.availability == Availability::Leaving && session.is_served();
    let ensure_idle = |is_busy: bool, who| {
        ensure!(
            can_overlap || !is_busy,
            "/{name} is not available while {who} is running. Press {} to stop it.",
            config.keymap.label(INTERRUPT)
        );
        Ok(())
    };
    // The status can be a moment old.
    if !can_overlap && session.status().is_busy {
        session.refresh().await?;
    }
    ensure_idle(session.status().is_busy, "the agent")?;
    ensure_idle(ui.conversation.get().transcript.runs_users_command(), "your shell command")?;
    ensure!(arguments.is_empty() || !command.arguments.is_empty(), "/{name} takes no arguments.");
    let _kept = Some(turn).filter(|_| command.availability != Availability::Long);
    (command.run)(ui, session, arguments).await
}

/// Reads a path as it is typed, completed or dropped into the terminal.
pub fn path_in(arguments: &str) -> String {
    let typed = arguments.trim().trim_start_matches('@');
    let quoted = shlex::split(typed).filter(|words| words.len() == 1);
    quoted.map_or_else(|| typed.into(), |words| words.concat())
}
