//! What `pinion` does besides running the agent.

mod auth;
mod batch;
mod demo;
mod doctor;
mod eval;
pub mod list_models;
mod mcp;
pub mod of_plugin;
mod packages;
mod plugin;
mod reference;
mod rewind;
mod serve;
pub mod served;
pub mod sessions;
mod setup;
mod stats;
mod web;
mod worktrees;

use std::process::ExitCode;

use clap::Subcommand;

use crate::flags::{WithCommon, WithRemote};

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Sign in to a provider, save an API key, or show credential status
    Auth(auth::Args),
    /// List, search and move sessions
    Sessions(WithRemote<sessions::Args>),
    /// Restore the conversation and files to before a prompt
    Rewind(WithRemote<rewind::Args>),
    /// Run a server that keeps sessions running without a terminal
    Serve(Box<WithCommon<serve::Args>>),
    /// Open your sessions in a browser, on this machine or on a phone
    Web(Box<WithCommon<web::Args>>),
    #[command(flatten)]
    Served(served::Command),
    /// Show tokens, cache hits, cost and tool time by day, model and plugin
    Stats(WithCommon<stats::Args>),
    /// List the worktrees of --worktree, or remove one
    Worktrees(worktrees::Args),
    /// Run many tasks in parallel, each in a fresh checkout, and save their patches
    Batch(Box<WithCommon<batch::Args>>),
    /// Run a suite of tasks to compare models, prompts, plugins or settings
    Eval(Box<WithCommon<eval::Args>>),
    /// Trust this project's settings, skills and prompts
    Trust(WithRemote<setup::TrustArgs>),
    /// Import your setup from pi, Codex or Claude Code, leaving its files unchanged
    Import(WithCommon<setup::ImportArgs>),
    #[command(flatten)]
    Packages(packages::Command),
    /// Add, check and sign in to MCP servers
    Mcp(Box<mcp::Args>),
    /// Create, build, test and inspect plugins
    Plugin(plugin::Args),
    /// Test the sandbox, and check keys, models and plugins
    Doctor(WithCommon<doctor::Args>),
    /// Replay a session that fixes a sample project in a temp folder. No model needed
    Demo,
    /// Generate shell completions
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
    /// Print the man page
    Man,
}

impl Command {
    /// `definition` builds the whole command line, for the man page and the completions.
    pub async fn run(self, definition: fn() -> clap::Command) -> anyhow::Result<ExitCode> {
        let done = match self {
            Self::Auth(args) => auth::run(args).await,
            Self::Sessions(args) => args.run(async |options, own| sessions::run(options, own)).await,
            Self::Rewind(args) => args.run(async |options, own| rewind::run(options, own)).await,
            Self::Serve(args) => serve::run(args.common, args.own).await,
            Self::Web(args) => web::run(args.common, args.own).await,
            Self::Served(command) => return command.run().await,
            Self::Stats(args) => stats::run(args.common.options()?, args.own),
            Self::Worktrees(args) => worktrees::run(args),
            Self::Batch(args) => return batch::run(args.common, args.own).await,
            Self::Eval(args) => return eval::run(args.common, args.own).await,
            Self::Trust(args) => args.run(async |options, own| setup::trust(options, own)).await,
            Self::Import(args) => setup::import(args.common.options()?, args.own),
            Self::Packages(command) => command.run().await,
            Self::Mcp(args) => mcp::run(*args).await,
            Self::Plugin(args) => match plugin::run(args).await {
                Ok(code) => return Ok(code),
                Err(error) => Err(error),
            },
            Self::Doctor(args) => doctor::run(args.common, args.own).await,
            Self::Completions { shell } => reference::completions(definition(), shell),
            Self::Man => reference::man_page(definition()),
            Self::Demo => return demo::run().await,
        };
        pinion_console::exit_code(done)
    }
}
