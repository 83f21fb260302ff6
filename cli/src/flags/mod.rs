//! The groups of flags that several commands share.

mod agent;
mod fleet;
mod http;
mod remote;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use clap::builder::PossibleValue;
use pinion::{Notice, Options, ResourceChoice};
use pinion_authoring::manual;
use pinion_console::report;
use pinion_interface::Overrides;

pub use agent::{AgentFlags, dollars};
pub use fleet::FleetFlags;
pub use http::HttpFlags;
pub use remote::RemoteFlags;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Folders and trust")]
pub struct CommonFlags {
    /// Folder for settings, models and sessions [default: $PINION_AGENT_DIR, or ~/.pinion]
    #[arg(long, value_name = "DIR")]
    agent_dir: Option<PathBuf>,

    /// Store all sessions in this folder [default: $PINION_SESSION_DIR, or the sessionDir setting]
    #[arg(long, value_name = "DIR")]
    session_dir: Option<PathBuf>,

    /// Trust this project's settings, skills and prompts for this run
    #[arg(short, long, overrides_with = "no_approve")]
    approve: bool,

    /// Ignore this project's settings, skills and prompts, even if it is trusted (also -na)
    #[arg(long)]
    no_approve: bool,

    /// Show plugin logs
    #[arg(long, help_heading = None::<&str>)]
    pub verbose: bool,
}

// A command's own arguments, followed by the common flags. clap would print a doc comment as the command's own.
#[derive(Debug, clap::Args)]
pub struct WithCommon<T: clap::Args> {
    #[command(flatten)]
    pub own: T,
    #[command(flatten)]
    pub common: CommonFlags,
}

// The same for a command that can work in a remote workspace.
#[derive(Debug, clap::Args)]
pub struct WithRemote<T: clap::Args> {
    #[command(flatten)]
    own: T,
    #[command(flatten)]
    remote: RemoteFlags,
    #[command(flatten)]
    common: CommonFlags,
}

impl<T: clap::Args> WithRemote<T> {
    /// Runs the command with the options of the workspace that the flags name.
    pub async fn run<R>(self, command: impl AsyncFnOnce(Options, T) -> anyhow::Result<R>) -> anyhow::Result<R> {
        let mut options = self.common.options()?;
        let _remote = self.remote.connect(&mut options, false)?;
        command(options, self.own).await
    }
}

impl CommonFlags {
    /// Counts how many of the first arguments are these flags and their values.
    pub fn leading(arguments: &[OsString]) -> usize {
        let flag = arguments.first().and_then(|flag| flag.to_str()).unwrap_or_default();
        let count = match flag.split_once('=').map_or((flag, 2), |(name, _)| (name, 1)) {
            ("--agent-dir" | "--session-dir", count) => count,
            ("-a" | "--approve" | "--no-approve" | "--verbose", _) => 1,
            _ => return 0,
        };
        count + Self::leading(arguments.get(count..).unwrap_or_default())
    }

    /// Returns the options for a command that runs the agent.
    pub fn agent_options(&self, flags: &AgentFlags) -> anyhow::Result<Options> {
        let usual = self.options()?;
        let folder = usual.workspace.clone();
        Ok(flags.apply(Options { manual: manual::unpacked(&usual), watch: true, ..usual }, &folder)?)
    }

    pub fn options(&self) -> anyhow::Result<Options> {
        let workspace =
            std::env::current_dir().context("The current folder no longer exists. Change to another folder")?;
        let verbose = self.verbose;
        Ok(Options {
            agent_dir: self.agent_dir.clone(),
            session_dir: self.session_dir.clone(),
            trust_project: (self.approve || self.no_approve).then_some(self.approve),
            notices: Arc::new(move |notice| match notice {
                Notice::Debug(_) if !verbose => {}
                Notice::Info(text) | Notice::Warning(text) | Notice::Debug(text) => report(&text),
            }),
            ..Options::new(workspace)
        })
    }
}

#[derive(Debug, clap::Args)]
pub struct TerminalFlags {
    /// Use the full screen, or the terminal's own scrollback
    #[arg(long, value_name = "MODE", ignore_case = true, help_heading = "Terminal")]
    #[arg(value_parser = [PossibleValue::new("fullscreen"), PossibleValue::new("regular").alias("inline")])]
    tui_mode: Option<String>,

    /// Theme for this run: system, dark, light, a theme file's name, or a LIGHT/DARK pair
    #[arg(long, value_name = "NAME", help_heading = "Terminal")]
    use_theme: Option<String>,

    /// Load a theme file or a folder of themes. Can be repeated
    #[arg(long, value_name = "PATH", help_heading = "Terminal")]
    theme: Vec<PathBuf>,

    /// Disable theme discovery
    #[arg(long, help_heading = "Terminal")]
    no_themes: bool,
}

impl TerminalFlags {
    pub fn overrides(&self) -> Overrides {
        let tui_mode = self.tui_mode.as_ref().map(|mode| mode.to_lowercase().replace("inline", "regular"));
        let themes = ResourceChoice { discover: !self.no_themes, paths: self.theme.clone() };
        Overrides::new(tui_mode, self.use_theme.clone(), themes)
    }
}
