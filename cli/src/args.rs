//! Every flag, defined once. `--help` and `docs/cli.md` both come from here.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use clap::{ArgAction, Parser, Subcommand, ValueEnum};
use pinion::types::ThinkingLevel;
use pinion::{Notice, Options, SandboxMode, SessionChoice};

use crate::output;

/// A terminal coding agent whose tools and providers are sandboxed WebAssembly plugins.
#[derive(Debug, Parser)]
#[command(name = "pinion", version, max_term_width = 100, args_override_self = true)]
#[command(disable_version_flag = true, disable_help_subcommand = true, args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    pub command: Option<Command>,

    /// Prompts, sent one after the other. @FILE attaches a text file or an image to the first, as does piped input
    #[arg(value_name = "MESSAGE")]
    pub messages: Vec<String>,

    /// Print the last reply and exit
    #[arg(short, long)]
    print: bool,

    /// What goes to stdout
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub mode: Mode,

    /// The model: provider/id, an id, or part of one. Add :LEVEL to set thinking
    #[arg(long, value_name = "PATTERN", help_heading = "Model")]
    model: Option<String>,

    /// Look for the model at this provider only
    #[arg(long, value_name = "NAME", help_heading = "Model")]
    provider: Option<String>,

    /// A key for this run. Other programs can see arguments, so prefer an environment variable
    #[arg(long, value_name = "KEY", help_heading = "Model")]
    api_key: Option<String>,

    /// off, minimal, low, medium, high, xhigh or max
    #[arg(long, value_name = "LEVEL", help_heading = "Model")]
    thinking: Option<ThinkingLevel>,

    /// The tools, as names or * patterns with commas between. +name and -name change the default set:
    /// read, bash, edit, write
    #[arg(short, long, value_name = "LIST", value_delimiter = ',', allow_hyphen_values = true, help_heading = "Tools")]
    tools: Option<Vec<String>>,

    /// Tools to leave out (also -xt)
    #[arg(long, value_name = "LIST", value_delimiter = ',', help_heading = "Tools")]
    exclude_tools: Vec<String>,

    /// Offer no tools (also -nt)
    #[arg(long, help_heading = "Tools")]
    no_tools: bool,

    /// workspace (the default) lets tools and commands write only there and to temp folders; off lifts that
    #[arg(long, value_name = "MODE", help_heading = "Tools")]
    sandbox: Option<SandboxMode>,

    /// Use this text, or this file's, in place of pinion's own prompt
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = "Prompt")]
    system_prompt: Option<String>,

    /// Add this text, or this file's, to the prompt. Can be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = "Prompt")]
    append_system_prompt: Vec<String>,

    /// Do not read AGENTS.md or CLAUDE.md (also -nc)
    #[arg(long, help_heading = "Prompt")]
    no_context_files: bool,

    /// Go on with the session last used in this folder
    #[arg(short, long = "continue", help_heading = "Session")]
    continue_last: bool,

    /// Save nothing
    #[arg(long, conflicts_with = "continue_last", help_heading = "Session")]
    no_session: bool,

    /// The folder with settings, models and sessions [default: $PINION_AGENT_DIR, or ~/.pinion]
    #[arg(long, value_name = "DIR")]
    agent_dir: Option<PathBuf>,

    /// Also show what plugins log
    #[arg(long)]
    verbose: bool,

    /// Print the version
    #[arg(short, long, action = ArgAction::Version)]
    version: (),
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Watch a replay fix a sample project in a temp folder. Needs no model
    Demo,
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub enum Mode {
    /// The last reply
    #[default]
    Text,
    /// Every event, as JSON lines
    Json,
}

/// pi's short flags of more than one letter, which clap would read as several.
const LONG_SHORT_FLAGS: [(&str, &str); 3] =
    [("-nc", "--no-context-files"), ("-nt", "--no-tools"), ("-xt", "--exclude-tools")];

impl Args {
    /// Exits on `--help`, and on a mistake.
    pub fn from_process() -> Self {
        let mut in_flags = true;
        Self::parse_from(std::env::args_os().map(|argument| {
            in_flags &= argument != "--";
            let long = LONG_SHORT_FLAGS.iter().find(|(short, _)| in_flags && argument == *short);
            long.map_or(argument, |(_, long)| OsString::from(long))
        }))
    }

    pub fn options(&self) -> anyhow::Result<Options> {
        let workspace = std::env::current_dir().context("The current folder is gone. Change to another")?;
        let verbose = self.verbose;
        Ok(Options {
            agent_dir: self.agent_dir.clone(),
            session: match (self.continue_last, self.no_session) {
                (_, true) => SessionChoice::Unsaved,
                (true, _) => SessionChoice::Continue,
                _ => SessionChoice::New,
            },
            provider: self.provider.clone(),
            model: self.model.clone(),
            api_key: self.api_key.clone(),
            thinking: self.thinking,
            tools: self.tools.clone().or(self.no_tools.then(Vec::new)),
            exclude_tools: self.exclude_tools.clone(),
            system_prompt: self.system_prompt.as_deref().map(text_or_file).transpose()?,
            append_system_prompt: self
                .append_system_prompt
                .iter()
                .map(|text| text_or_file(text))
                .collect::<Result<_, _>>()?,
            instruction_files: !self.no_context_files,
            sandbox: self.sandbox,
            notices: Arc::new(move |notice| match notice {
                Notice::Debug(_) if !verbose => {}
                Notice::Warning(text) | Notice::Debug(text) => output::report(&text),
            }),
            ..Options::new(workspace)
        })
    }
}

fn text_or_file(argument: &str) -> pinion::Result<String> {
    let path = Path::new(argument);
    // A pipe counts as a file, for `<(command)`.
    let is_file = path.metadata().is_ok_and(|found| !found.is_dir());
    Ok(is_file.then(|| pinion::read_text(path)).transpose()?.flatten().unwrap_or_else(|| argument.into()))
}
