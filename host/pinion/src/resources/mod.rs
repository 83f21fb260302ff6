//! The text that users and projects add: instruction files, system prompts, skills, prompt templates and named agents.

mod agents;
mod arguments;
mod discovery;
mod entries;
mod front_matter;
mod instructions;
mod skills;
mod templates;
mod themes;

use std::path::{Path, PathBuf};

pub(crate) use instructions::InstructionFile;
use pinion_runtime::access::AgentProfile;
use pinion_sandbox::Policy;
pub(crate) use skills::Skill;
use templates::Template;
pub use themes::ThemeFile;
pub(crate) use themes::load as load_themes;

use crate::config::Config;
use crate::files::{problem, read_text};
use crate::{Options, ResourceKind, Result, SuppliedResource};

pub(crate) struct Resources {
    pub instruction_files: Vec<InstructionFile>,
    /// In place of pinion's own prompt.
    pub system_prompt: Option<String>,
    pub appended_prompt: String,
    pub manual: Option<PathBuf>,
    pub skills: Vec<Skill>,
    pub templates: Vec<Template>,
    pub agents: Vec<AgentProfile>,
}

/// Reads under the sandbox's policy, since a repository could link one of its files to one that holds a key.
pub(crate) struct Reader<'a> {
    pub options: &'a Options,
    pub policy: &'a Policy,
}

impl Reader<'_> {
    fn supplied(&self, kind: ResourceKind) -> impl Iterator<Item = &SuppliedResource> {
        self.options.resources.iter().filter(move |resource| resource.kind == kind)
    }

    fn text(&self, path: &Path) -> Result<String> {
        if let Some(supplied) = self.options.resources.iter().find(|resource| resource.path == path) {
            return Ok(supplied.text.clone());
        }
        let real = path.canonicalize().map_err(|cause| problem(path, format!("it cannot be read: {cause}.")))?;
        if self.policy.is_secret(&real) || self.policy.is_misleading(path, &real) {
            return Err(problem(path, format!("the sandbox hides {}.", real.display())));
        }
        let text = read_text(&real)?.ok_or_else(|| problem(path, "there is no such file."))?;
        // In Markdown and in YAML, a carriage return alone ends a line too.
        let text = text.replace('\r', "\n");
        if let Some(line) = text.lines().position(|line| line.contains(char::REPLACEMENT_CHARACTER)) {
            let (path, line) = (path.display(), line + 1);
            self.options.warn(format!(
                "{path} has a character at line {line} that is not UTF-8, and is lost. Save it as UTF-8."
            ));
        }
        Ok(text)
    }

    /// One bad resource is no reason not to start.
    fn or_warn<T>(&self, read: Result<T>) -> Option<T> {
        read.inspect_err(|cause| self.options.warn(format!("Skipped {cause}"))).ok()
    }
}

impl Resources {
    pub fn load(reader: &Reader, config: &Config, packages: &[PathBuf]) -> Result<Self> {
        let options = reader.options;
        // The project's file wins over the user's. To go on without it would be to run another agent.
        let prompt_file = |name: &str| {
            let path = config.layers.iter().rev().map(|layer| layer.folder.join(name)).find(|path| path.is_file());
            let text = path.map(|path| reader.text(&path)).transpose()?;
            Result::Ok(text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty()))
        };
        Ok(Self {
            instruction_files: instructions::find(reader, &config.agent_dir),
            system_prompt: options
                .system_prompt
                .clone()
                .map_or_else(|| prompt_file("SYSTEM.md"), |text| Ok(Some(text)))?,
            appended_prompt: match &options.append_system_prompt[..] {
                [] => prompt_file("APPEND_SYSTEM.md")?.unwrap_or_default(),
                given => given.join("\n\n"),
            },
            manual: options.manual.clone(),
            skills: discovery::load(reader, config, packages, &options.skills)?,
            templates: discovery::load(reader, config, packages, &options.templates)?,
            agents: discovery::load(reader, config, packages, &options.agents)?,
        })
    }

    /// What `/skill:name …` or `/template …` stands for. `None` for any other text.
    pub fn expand(&self, reader: &Reader, text: &str) -> Result<Option<String>> {
        let Some(command) = text.strip_prefix('/') else { return Ok(None) };
        let (name, rest) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
        let Some(name) = name.strip_prefix("skill:") else {
            return Ok(discovery::named(&self.templates, name).map(|template| template.expand(rest)));
        };
        let Some(skill) = discovery::named(&self.skills, name) else {
            let known: Vec<_> = self.skills.iter().map(|skill| skill.name.as_str()).collect();
            let known = if known.is_empty() { "none".into() } else { known.join(", ") };
            reader
                .options
                .warn(format!("There is no skill {name:?}, so the prompt is sent as it is. Skills: {known}."));
            return Ok(None);
        };
        skill.expand(reader, rest.trim()).map(Some)
    }
}
