//! Every flag, defined once. `--help` and `docs/cli.md` both come from here.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::builder::PossibleValue;
use clap::{ArgAction, Parser, Subcommand, ValueEnum};
use pinion::types::ThinkingLevel;
use pinion::{Budget, Options, ResourceChoice, SandboxMode, SessionChoice};

use crate::commands::Command;
use crate::modes::terminal;
use crate::place::Place;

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

    /// Print the last reply and exit. This is the default if stdin or stdout is no terminal
    #[arg(short, long)]
    print: bool,

    /// What goes to stdout
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub mode: Mode,

    /// Stop after this many replies of the model, with exit code 3. The session can go on
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_turns: Option<u32>,

    /// The same once this many US dollars are spent, subagents included
    #[arg(long, value_name = "DOLLARS", value_parser = dollars)]
    max_cost: Option<f64>,

    /// The model: provider/id, an id, or part of one. Add :LEVEL to set thinking
    #[arg(long, value_name = "PATTERN", help_heading = "Model")]
    model: Option<String>,

    /// Look for the model at this provider only
    #[arg(long, value_name = "NAME", help_heading = "Model")]
    provider: Option<String>,

    /// The models to choose among: patterns or globs with commas between. A new session begins with the first
    #[arg(long, value_name = "LIST", value_delimiter = ',', help_heading = "Model")]
    models: Option<Vec<String>>,

    /// List the models of the providers that are set up, or those that match, and exit
    #[arg(long, value_name = "SEARCH", num_args = 0..=1, default_missing_value = "", help_heading = "Model")]
    pub list_models: Option<String>,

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

    /// Use no MCP server
    #[arg(long, help_heading = "Tools")]
    no_mcp: bool,

    /// How tools and commands are confined: workspace (the default), read-only, strict or off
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

    /// Load this skill, or those in this folder. Can be repeated
    #[arg(long, value_name = "PATH", help_heading = "Prompt")]
    skill: Vec<PathBuf>,

    /// Look for no other skills (also -ns)
    #[arg(long, help_heading = "Prompt")]
    no_skills: bool,

    /// Load this prompt template, or those in this folder. Can be repeated
    #[arg(long, value_name = "PATH", help_heading = "Prompt")]
    prompt_template: Vec<PathBuf>,

    /// Look for no other prompt templates (also -np)
    #[arg(long, help_heading = "Prompt")]
    no_prompt_templates: bool,

    /// Load this plugin or extension for the run, and again when it changes. Can be repeated
    #[arg(short, long, value_name = "FILE", help_heading = "Plugins")]
    extension: Vec<PathBuf>,

    /// What those files may do besides hooks and reading the workspace: all, kinds such as http,write, or single
    /// rights such as http:https://example.com
    #[arg(long, value_name = "LIST", value_delimiter = ',', requires = "extension", help_heading = "Plugins")]
    grant: Vec<String>,

    /// Load no installed plugins or extensions (also -ne)
    #[arg(long, help_heading = "Plugins")]
    no_extensions: bool,

    #[arg(skip)]
    plugin_flags: BTreeMap<String, String>,

    /// Go on with the session last used in this folder. With -p and no prompt, finish a run that was cut short
    #[arg(short, long = "continue", group = "which", help_heading = "Session")]
    continue_last: bool,

    /// Choose a session to go on with from a list
    #[arg(short, long, group = "which", conflicts_with = "session_id", help_heading = "Session")]
    pub resume: bool,

    /// Go on with this session, in its own folder: a path, or an id or part of one
    #[arg(long, value_name = "SESSION", group = "which", help_heading = "Session")]
    session: Option<String>,

    /// Go on in a copy of this session, in this folder
    #[arg(long, value_name = "SESSION", group = "which", help_heading = "Session")]
    fork: Option<String>,

    /// Go on with this folder's session of this id, or begin it. With --fork, the copy's id
    #[arg(long, value_name = "ID", conflicts_with_all = ["continue_last", "session", "no_session"], help_heading = "Session")]
    session_id: Option<String>,

    /// Go on in this lane of the session, or begin it. Alone, it implies -c
    #[arg(long, value_name = "NAME", help_heading = "Session")]
    lane: Option<String>,

    /// Name the session
    #[arg(short, long, help_heading = "Session")]
    pub name: Option<String>,

    /// Save nothing
    #[arg(long, group = "which", help_heading = "Session")]
    no_session: bool,

    /// Write a session as one HTML page, and exit. A path after it names the page
    #[arg(long, value_name = "SESSION", help_heading = "Session")]
    pub export: Option<String>,

    /// Take the whole screen, or write into the terminal's own scrollback
    #[arg(long, value_name = "MODE", ignore_case = true, help_heading = "Terminal")]
    #[arg(value_parser = [PossibleValue::new("fullscreen"), PossibleValue::new("regular").alias("inline")])]
    tui_mode: Option<String>,

    /// The theme for this run: system, dark, light, a file's name, or LIGHT/DARK for a pair
    #[arg(long, value_name = "NAME", help_heading = "Terminal")]
    use_theme: Option<String>,

    /// Load this theme file, or those in this folder. Can be repeated
    #[arg(long, value_name = "PATH", help_heading = "Terminal")]
    theme: Vec<PathBuf>,

    /// Look for no other theme files
    #[arg(long, help_heading = "Terminal")]
    no_themes: bool,

    #[command(flatten)]
    pub place: Place,

    /// Print the version
    #[arg(short, long, action = ArgAction::Version, help_heading = None::<&str>)]
    version: (),
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub enum Mode {
    /// The terminal interface, or the last reply
    #[default]
    Text,
    /// Every event, as JSON lines
    Json,
    /// The same, and commands are read from stdin
    Rpc,
    /// The Agent Client Protocol, for an editor
    Acp,
}

/// pi's short flags of more than one letter, which clap would read as several.
const LONG_SHORT_FLAGS: [(&str, &str); 7] = [
    ("-na", "--no-approve"),
    ("-nc", "--no-context-files"),
    ("-ne", "--no-extensions"),
    ("-np", "--no-prompt-templates"),
    ("-ns", "--no-skills"),
    ("-nt", "--no-tools"),
    ("-xt", "--exclude-tools"),
];

impl Args {
    /// Exits on `--help`, and on a mistake.
    pub fn from_process() -> Self {
        let mut in_flags = true;
        let arguments = std::env::args_os().map(|argument| {
            in_flags &= argument != "--";
            let long = LONG_SHORT_FLAGS.iter().find(|(short, _)| in_flags && argument == *short);
            long.map_or(argument, |(_, long)| OsString::from(long))
        });
        let mut arguments: Vec<_> = arguments.collect();
        // After any other flag, a command's name is a prompt.
        let first_other = 1 + Place::leading(arguments.get(1..).unwrap_or_default());
        if arguments.get(first_other).and_then(|name| name.to_str()).is_some_and(Command::has_subcommand) {
            let place: Vec<_> = arguments.drain(1..first_other).collect();
            arguments.splice(2..2, place);
        }
        let (mut parsed, flags) = crate::plugin_flags::parse(arguments);
        parsed.plugin_flags = flags;
        parsed
    }

    pub fn is_interactive(&self) -> bool {
        !self.print && matches!(self.mode, Mode::Text) && terminal::is_attended()
    }

    pub fn start(&self) -> terminal::Start {
        terminal::Start {
            messages: self.messages.clone(),
            picks_session: self.resume,
            tui_mode: self.tui_mode.as_ref().map(|mode| mode.to_lowercase().replace("inline", "regular")),
            theme: self.use_theme.clone(),
            themes: ResourceChoice { discover: !self.no_themes, paths: self.theme.clone() },
            is_verbose: self.place.verbose,
        }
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
        let usual = self.place.options()?;
        Ok(Options {
            session: self.session(),
            lane: self.lane.clone(),
            name: self.name.clone(),
            provider: self.provider.clone(),
            model: self.model.clone(),
            models: self.models.clone(),
            api_key: self.api_key.clone(),
            thinking: self.thinking,
            budget: Budget { turns: self.max_turns, cost: self.max_cost, spans_prompts: false },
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
            skills: ResourceChoice { discover: !self.no_skills, paths: self.skill.clone() },
            templates: ResourceChoice { discover: !self.no_prompt_templates, paths: self.prompt_template.clone() },
            plugins: ResourceChoice { discover: !self.no_extensions, paths: self.extension.clone() },
            disabled_builtins: Vec::from_iter(self.no_mcp.then(|| "mcp".into())),
            grants: self.grant.clone(),
            plugin_flags: self.plugin_flags.clone(),
            manual: crate::manual::unpacked(&usual),
            watch: true,
            ..usual
        })
    }
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    let amount = text.trim_start_matches('$').parse().ok().filter(|amount: &f64| amount.is_finite() && *amount > 0.0);
    amount.ok_or("give an amount above 0, such as 2.50")
}

fn text_or_file(argument: &str) -> pinion::Result<String> {
    let path = Path::new(argument);
    // A pipe counts as a file, for `<(command)`.
    let is_file = path.metadata().is_ok_and(|found| !found.is_dir());
    Ok(is_file.then(|| pinion::read_text(path)).transpose()?.flatten().unwrap_or_else(|| argument.into()))
}
