//! The flags that every command takes.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use pinion::{Notice, Options};

use super::AgentFlags;
use crate::{manual, output};

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Folders and trust")]
pub struct Place {
    /// The folder with settings, models and sessions [default: $PINION_AGENT_DIR, or ~/.pinion]
    #[arg(long, value_name = "DIR")]
    agent_dir: Option<PathBuf>,

    /// One folder for all sessions [default: $PINION_SESSION_DIR, or the sessionDir setting]
    #[arg(long, value_name = "DIR")]
    session_dir: Option<PathBuf>,

    /// Trust this project's settings, skills and prompts for this run
    #[arg(short, long, overrides_with = "no_approve")]
    approve: bool,

    /// Leave them out, even if the project is trusted (also -na)
    #[arg(long)]
    no_approve: bool,

    /// Also show what plugins log
    #[arg(long, help_heading = None::<&str>)]
    pub verbose: bool,
}

impl Place {
    /// How many of the first arguments are these flags and their values.
    pub fn leading(arguments: &[OsString]) -> usize {
        let flag = arguments.first().and_then(|flag| flag.to_str()).unwrap_or_default();
        let count = match flag.split_once('=').map_or((flag, 2), |(name, _)| (name, 1)) {
            ("--agent-dir" | "--session-dir", count) => count,
            ("-a" | "--approve" | "--no-approve" | "--verbose", _) => 1,
            _ => return 0,
        };
        count + Self::leading(arguments.get(count..).unwrap_or_default())
    }

    /// For a command that runs the agent.
    pub fn agent_options(&self, flags: &AgentFlags) -> anyhow::Result<Options> {
        let usual = self.options()?;
        let folder = usual.workspace.clone();
        Ok(flags.apply(Options { manual: manual::unpacked(&usual), watch: true, ..usual }, &folder)?)
    }

    pub fn options(&self) -> anyhow::Result<Options> {
        let workspace = std::env::current_dir().context("The current folder is gone. Change to another")?;
        let verbose = self.verbose;
        Ok(Options {
            agent_dir: self.agent_dir.clone(),
            session_dir: self.session_dir.clone(),
            trust_project: (self.approve || self.no_approve).then_some(self.approve),
            notices: Arc::new(move |notice| match notice {
                Notice::Debug(_) if !verbose => {}
                Notice::Info(text) | Notice::Warning(text) | Notice::Debug(text) => output::report(&text),
            }),
            ..Options::new(workspace)
        })
    }
}
