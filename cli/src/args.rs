//! The command line as a whole. `--help`, the man page, the completions and `docs/cli.md` are generated from it.

use std::collections::BTreeMap;
use std::sync::Arc;

use clap::{ArgAction, Parser, ValueEnum};
use pinion::remote::Remote;
use pinion::{Options, SessionChoice};
use pinion_interface::{Start, is_attended};

use crate::commands::Command;
use crate::flags::{AgentFlags, CommonFlags, RemoteFlags, TerminalFlags};

/// A terminal coding agent whose tools and providers are sandboxed WebAssembly plugins.
#[derive(Debug, Parser)]
#[command(name = "pinion", version, max_term_width = 100, args_override_self = true)]
#[command(disable_version_flag = true, disable_help_subcommand = true, args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    pub command: Option<Command>,

    /// Prompts to send, in order. Piped input and @FILE (text or image) are attached to the first
    #[arg(value_name = "MESSAGE")]
    pub messages: Vec<String>,

    /// Print the final reply and exit. This is the default if stdin or stdout is not a terminal
    #[arg(short, long)]
    print: bool,

    /// Output format
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub mode: Mode,

    #[command(flatten)]
    agent: AgentFlags,

    /// List the models of configured providers, optionally filtered by SEARCH, and exit
    #[arg(long, value_name = "SEARCH", num_args = 0..=1, default_missing_value = "", help_heading = "Model")]
    pub list_models: Option<String>,

    #[arg(skip)]
    pub only_continues: bool,

    /// A plugin's subcommand, and its arguments.
    #[arg(skip)]
    pub plugin_subcommand: Option<(String, String)>,

    #[arg(skip)]
    pub plugin_flags: BTreeMap<String, String>,

    /// Continue the most recent session in this folder. With -p and no prompt, resume an interrupted run
    #[arg(short, long = "continue", group = "which", help_heading = "Session")]
    continue_last: bool,

    /// Pick a session to resume
    #[arg(short, long, group = "which", conflicts_with = "session_id", help_heading = "Session")]
    pub resume: bool,

    /// Resume a session in its original folder, by path, id or partial id
    #[arg(long, value_name = "SESSION", group = "which", help_heading = "Session")]
    session: Option<String>,

    /// Resume a copy of a session in this folder
    #[arg(long, value_name = "SESSION", group = "which", help_heading = "Session")]
    fork: Option<String>,

    /// Resume or create the session with this id in this folder. With --fork, the id of the copy
    #[arg(long, value_name = "ID", conflicts_with_all = ["continue_last", "session", "no_session"], help_heading = "Session")]
    session_id: Option<String>,

    /// Resume or create this lane of the session. Implies -c if used alone
    #[arg(long, value_name = "NAME", help_heading = "Session")]
    lane: Option<String>,

    /// Set the session name
    #[arg(short, long, help_heading = "Session")]
    pub name: Option<String>,

    /// Do not save the session
    #[arg(long, group = "which", help_heading = "Session")]
    no_session: bool,

    /// Export a session as one HTML page and exit. An output path may follow
    #[arg(long, value_name = "SESSION", help_heading = "Session")]
    pub export: Option<String>,

    #[command(flatten)]
    pub remote: RemoteFlags,

    #[command(flatten)]
    pub terminal: TerminalFlags,

    #[command(flatten)]
    pub common: CommonFlags,

    /// Print the version
    #[arg(short, long, action = ArgAction::Version, help_heading = None::<&str>)]
    version: (),
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub enum Mode {
    /// The terminal interface, or the final reply
    #[default]
    Text,
    /// Every event, as JSON lines
    Json,
    /// Like json, and also read commands from stdin
    Rpc,
    /// The Agent Client Protocol, for editors
    Acp,
}

impl Args {
    pub fn is_interactive(&self) -> bool {
        !self.print && matches!(self.mode, Mode::Text) && is_attended()
    }

    pub fn start(&self) -> Start {
        let (messages, is_verbose) = (self.messages.clone(), self.common.verbose);
        Start { messages, picks_session: self.resume, is_verbose, served: None }
    }

    fn session(&self) -> SessionChoice {
        match (self.fork.clone(), self.session_id.clone(), self.session.clone()) {
            _ if self.no_session => SessionChoice::Unsaved,
            (Some(source), id, _) => SessionChoice::Fork { source, id },
            (_, Some(id), _) => SessionChoice::WithId(id),
            (_, _, Some(reference)) => SessionChoice::Open(reference),
            _ if self.continue_last || self.lane.is_some() => SessionChoice::Continue,
            _ => SessionChoice::New,
        }
    }

    pub fn options(&self) -> anyhow::Result<Options> {
        let usual = self.common.agent_options(&self.agent)?;
        let (lane, name, plugin_flags) = (self.lane.clone(), self.name.clone(), self.plugin_flags.clone());
        Ok(Options { session: self.session(), lane, name, plugin_flags, ..usual })
    }

    /// The options for running the agent, with the connection to its remote if it has one.
    pub fn connected_options(&self) -> anyhow::Result<(Options, Option<Arc<Remote>>)> {
        let mut options = self.options()?;
        if self.remote.is_given() {
            options.more_folders.clone_from(&self.agent.add_dir);
        }
        let remote = self.remote.connect(&mut options, true)?;
        Ok((options, remote))
    }
}
