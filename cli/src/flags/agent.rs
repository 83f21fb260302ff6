//! The flags that shape an agent, whichever command runs it.

use std::path::{Path, PathBuf};

use pinion::types::ThinkingLevel;
use pinion::{Options, ResourceChoice, SandboxMode};

#[derive(Debug, Default, PartialEq, clap::Args)]
pub struct AgentFlags {
    /// Stop after this many model replies, and with -p exit with code 3. The session can be resumed
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_turns: Option<u32>,

    /// Stop as with --max-turns after spending this many US dollars, including subagents
    #[arg(long, value_name = "DOLLARS", value_parser = dollars)]
    max_cost: Option<f64>,

    /// Model to use: provider/id, id or partial id. Append :LEVEL to set the thinking level
    #[arg(long, value_name = "PATTERN", help_heading = "Model")]
    model: Option<String>,

    /// Use only this provider's models
    #[arg(long, value_name = "NAME", help_heading = "Model")]
    provider: Option<String>,

    /// Models to choose from, as comma-separated patterns or globs. New sessions use the first
    #[arg(long, value_name = "LIST", value_delimiter = ',', help_heading = "Model")]
    models: Option<Vec<String>>,

    /// API key for this run. Other processes can see arguments, so prefer an environment variable
    #[arg(long, value_name = "KEY", help_heading = "Model")]
    api_key: Option<String>,

    /// Thinking level: off, minimal, low, medium, high, xhigh or max
    #[arg(long, value_name = "LEVEL", help_heading = "Model")]
    thinking: Option<ThinkingLevel>,

    /// Tools to enable, as comma-separated names or * patterns. +name and -name change the default set:
    /// read, bash, edit, write
    #[arg(short, long, value_name = "LIST", value_delimiter = ',', allow_hyphen_values = true, help_heading = "Tools")]
    tools: Option<Vec<String>>,

    /// Tools to disable (also -xt)
    #[arg(long, value_name = "LIST", value_delimiter = ',', help_heading = "Tools")]
    exclude_tools: Vec<String>,

    /// Disable all tools (also -nt)
    #[arg(long, help_heading = "Tools")]
    no_tools: bool,

    /// Disable all MCP servers
    #[arg(long, help_heading = "Tools")]
    no_mcp: bool,

    /// Sandbox mode for tools and commands: workspace (the default), read-only, strict or off
    #[arg(long, value_name = "MODE", help_heading = "Tools")]
    sandbox: Option<SandboxMode>,

    /// Also let the agent read and write this folder. Can be repeated
    #[arg(long, value_name = "DIR", help_heading = "Tools")]
    pub add_dir: Vec<PathBuf>,

    /// Replace the system prompt with this text or file
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = "Prompt")]
    system_prompt: Option<String>,

    /// Append this text or file to the system prompt. Can be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = "Prompt")]
    append_system_prompt: Vec<String>,

    /// Do not read AGENTS.md or CLAUDE.md (also -nc)
    #[arg(long, help_heading = "Prompt")]
    no_context_files: bool,

    /// Load a skill or a folder of skills. Can be repeated
    #[arg(long, value_name = "PATH", help_heading = "Prompt")]
    skill: Vec<PathBuf>,

    /// Disable skill discovery (also -ns)
    #[arg(long, help_heading = "Prompt")]
    no_skills: bool,

    /// Load a prompt template or a folder of templates. Can be repeated
    #[arg(long, value_name = "PATH", help_heading = "Prompt")]
    prompt_template: Vec<PathBuf>,

    /// Disable prompt template discovery (also -np)
    #[arg(long, help_heading = "Prompt")]
    no_prompt_templates: bool,

    /// Load a plugin or extension for this run, and reload it when it changes. Can be repeated
    #[arg(short, long, value_name = "FILE", help_heading = "Plugins")]
    extension: Vec<PathBuf>,

    /// Permissions for -e plugins, beyond hooks, reading the workspace and steering the agent with a warning: all,
    /// kinds such as http,write, or single permissions such as http:https://example.com
    #[arg(long, value_name = "LIST", value_delimiter = ',', requires = "extension", help_heading = "Plugins")]
    grant: Vec<String>,

    /// Do not load installed plugins or extensions (also -ne)
    #[arg(long, help_heading = "Plugins")]
    no_extensions: bool,
}

impl AgentFlags {
    /// Lays the flags that were given over `options`. Their paths start at `folder`, wherever the agent then works.
    pub fn apply(&self, mut options: Options, folder: &Path) -> pinion::Result<Options> {
        let variables = options.variables.clone();
        let add = |choice: &mut ResourceChoice, paths: &[PathBuf], stops_discovery: bool| {
            choice.paths.extend(paths.iter().map(|path| folder.join(variables.expand_home(path))));
            choice.discover &= !stops_discovery;
        };
        add(&mut options.skills, &self.skill, self.no_skills);
        add(&mut options.templates, &self.prompt_template, self.no_prompt_templates);
        add(&mut options.plugins, &self.extension, self.no_extensions);
        for text in &self.append_system_prompt {
            options.append_system_prompt.push(text_or_file(text, folder)?);
        }
        options.more_folders.extend(self.add_dir.iter().map(|path| folder.join(variables.expand_home(path))));
        options.exclude_tools.extend(self.exclude_tools.clone());
        options.disabled_builtins.extend(self.no_mcp.then(|| "mcp".into()));
        options.grants.extend(self.grant.clone());
        options.budget.turns = self.max_turns.or(options.budget.turns);
        options.budget.cost = self.max_cost.or(options.budget.cost);
        // A provider and a key were meant for the model that was named with them.
        if self.model.is_some() || self.provider.is_some() {
            (options.provider, options.model, options.api_key) = (self.provider.clone(), self.model.clone(), None);
        }
        let system_prompt = self.system_prompt.as_deref().map(|text| text_or_file(text, folder)).transpose()?;
        Ok(Options {
            models: self.models.clone().or(options.models),
            api_key: self.api_key.clone().or(options.api_key),
            thinking: self.thinking.or(options.thinking),
            tools: self.tools.clone().or(self.no_tools.then(Vec::new)).or(options.tools),
            system_prompt: system_prompt.or(options.system_prompt),
            instruction_files: options.instruction_files && !self.no_context_files,
            sandbox: self.sandbox.or(options.sandbox),
            ..options
        })
    }
}

pub fn dollars(text: &str) -> Result<f64, &'static str> {
    let amount = text.trim_start_matches('$').parse().ok().filter(|amount: &f64| amount.is_finite() && *amount > 0.0);
    amount.ok_or("expected an amount above 0, such as 2.50")
}

fn text_or_file(argument: &str, folder: &Path) -> pinion::Result<String> {
    let path = &folder.join(argument);
    // A pipe counts as a file, for `<(command)`.
    let is_file = path.metadata().is_ok_and(|found| !found.is_dir());
    Ok(is_file.then(|| pinion::read_text(path)).transpose()?.flatten().unwrap_or_else(|| argument.into()))
}
