//! What `pinion` does besides running the agent.

pub mod auth;
mod demo;
mod doctor;
mod eval;
pub mod export;
pub mod import;
pub mod list_models;
mod mcp;
pub mod packages;
mod plugin;
mod reference;
pub mod rewind;
mod serve;
mod served;
pub mod sessions;
mod stats;
pub mod trust;

use std::process::ExitCode;

use clap::Subcommand;

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Sign in to a provider, save a key, or see what each has
    Auth(auth::Args),
    /// List, search and move sessions
    Sessions(sessions::Args),
    /// Go back to before a prompt: the conversation, and the files with it
    Rewind(rewind::Args),
    /// Host sessions that go on without a terminal
    Serve(Box<serve::Args>),
    #[command(flatten)]
    Served(served::Command),
    /// Show tokens, cache hits, cost and tool time by day, model and plugin
    Stats(stats::Args),
    /// Run a suite of tasks, to compare models, prompts, plugins or settings
    Eval(Box<eval::Args>),
    /// Let this project's own settings, skills and prompts count from now on
    Trust(trust::Args),
    /// Copy settings, API keys, skills and sessions from pi. Nothing there is changed
    Import(import::Args),
    #[command(flatten)]
    Packages(packages::Command),
    /// Add, check and sign in to MCP servers
    Mcp(Box<mcp::Args>),
    /// Write, build, try and inspect a plugin
    Plugin(plugin::Args),
    /// Try each protection of the sandbox, and check keys, models and plugins
    Doctor(doctor::Args),
    /// Watch a replay fix a sample project in a temp folder. Needs no model
    Demo,
    /// Print the completions for a shell
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
    /// Print the man page
    Man,
}

impl Command {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let done = match self {
            Self::Auth(args) => auth::run(args).await,
            Self::Sessions(args) => sessions::run(args),
            Self::Rewind(args) => rewind::run(args),
            Self::Serve(args) => serve::run(*args).await,
            Self::Served(command) => return command.run().await,
            Self::Stats(args) => stats::run(&args),
            Self::Eval(args) => return eval::run(*args).await,
            Self::Trust(args) => trust::run(args),
            Self::Import(args) => import::run(&args),
            Self::Packages(command) => command.run().await,
            Self::Mcp(args) => mcp::run(*args).await,
            Self::Plugin(args) => match plugin::run(args).await {
                Ok(code) => return Ok(code),
                Err(error) => Err(error),
            },
            Self::Doctor(args) => doctor::run(args).await,
            Self::Completions { shell } => reference::completions(shell),
            Self::Man => reference::man_page(),
            Self::Demo => return demo::run().await,
        };
        exit_code(done)
    }
}

/// A reader of stdout that has gone away is no error to report.
pub fn exit_code(done: anyhow::Result<()>) -> anyhow::Result<ExitCode> {
    match done.map_err(anyhow::Error::downcast) {
        Ok(()) => Ok(ExitCode::SUCCESS),
        Err(Ok(cause)) => Ok(crate::modes::output_failed(&cause).into()),
        Err(Err(error)) => Err(error),
    }
}

/// A local time to the minute.
fn local_time(time: std::time::SystemTime) -> String {
    jiff::Zoned::try_from(time).map_or_else(|_| "?".into(), |time| time.strftime("%F %R").to_string())
}

/// The same for milliseconds since 1970.
pub fn local_time_ms(time: u64) -> String {
    local_time(std::time::UNIX_EPOCH + std::time::Duration::from_millis(time))
}
