//! Loads all resources of a session, and expands the commands that name one.

use std::path::PathBuf;

use pinion_config::{Config, Mirror};
use pinion_error::{Error, Result};
use pinion_runtime::access::AgentProfile;

use crate::agents;
use crate::discovery::{self, ResourceChoice};
use crate::instructions::{self, InstructionFile};
use crate::reader::{Reader, SuppliedResource};
use crate::skills::Skill;
use crate::templates::Template;

/// The sources of a session's resources.
#[derive(Clone)]
pub struct ResourceOptions {
    /// Replaces pinion's own prompt and `SYSTEM.md`.
    pub system_prompt: Option<String>,
    /// Replaces `APPEND_SYSTEM.md`.
    pub append_system_prompt: Vec<String>,
    /// Whether to read `AGENTS.md` and `CLAUDE.md`.
    pub instruction_files: bool,
    /// The sources of skills.
    pub skills: ResourceChoice,
    /// The sources of prompt templates.
    pub templates: ResourceChoice,
    /// The sources of named agents.
    pub agents: ResourceChoice,
    /// The resources that the embedding program gives as text.
    pub in_memory: Vec<SuppliedResource>,
    /// The folder with `extensions.md`.
    pub manual: Option<PathBuf>,
}

/// The resources of one session.
pub struct Resources {
    /// The instruction files, the weakest first.
    pub instruction_files: Vec<InstructionFile>,
    /// The text that replaces pinion's own prompt.
    pub(crate) system_prompt: Option<String>,
    pub(crate) appended_prompt: String,
    pub(crate) manual: Option<PathBuf>,
    /// The skills.
    pub skills: Vec<Skill>,
    /// The prompt templates.
    pub templates: Vec<Template>,
    /// The named agents.
    pub agents: Vec<AgentProfile>,
    mirror: Option<Mirror>,
}

impl Resources {
    /// Reads the resources. `packages` are the folders of the installed packages. `find_model` gives the full name
    /// of a model, if the user can ask it.
    pub fn load(
        reader: &Reader,
        options: &ResourceOptions,
        config: &Config,
        packages: &[PathBuf],
        find_model: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self> {
        // The project's file wins over the user's. To go on without it would be to run another agent.
        let prompt_file = |name: &str| {
            let path = config.layers.iter().rev().map(|layer| layer.folder.join(name)).find(|path| path.is_file());
            let text = path.map(|path| reader.text(&path)).transpose()?;
            Ok::<_, Error>(text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty()))
        };
        Ok(Self {
            instruction_files: instructions::load(reader, options.instruction_files, config),
            system_prompt: match &options.system_prompt {
                None => prompt_file("SYSTEM.md")?,
                given => given.clone(),
            },
            appended_prompt: match &options.append_system_prompt[..] {
                [] => prompt_file("APPEND_SYSTEM.md")?.unwrap_or_default(),
                given => given.join("\n\n"),
            },
            manual: options.manual.clone(),
            skills: discovery::load(reader, config, packages, &options.skills)?,
            templates: discovery::load(reader, config, packages, &options.templates)?,
            agents: agents::profiles(discovery::load(reader, config, packages, &options.agents)?, find_model),
            mirror: config.mirror.clone(),
        })
    }

    /// Expands `/skill:name …` or `/template …`. Returns `None` for any other text.
    pub fn expand(&self, reader: &Reader, text: &str) -> Result<Option<String>> {
        let Some(command) = text.strip_prefix('/') else { return Ok(None) };
        let (name, rest) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
        let Some(name) = name.strip_prefix("skill:") else {
            return Ok(discovery::named(&self.templates, name).map(|template| template.expand(rest)));
        };
        let Some(skill) = discovery::named(&self.skills, name) else {
            let known: Vec<_> = self.skills.iter().map(|skill| skill.name.as_str()).collect();
            let known = if known.is_empty() { "none".into() } else { known.join(", ") };
            let warning = format!("There is no skill {name:?}, so the prompt is sent unchanged. Skills: {known}.");
            reader.context.warn(warning);
            return Ok(None);
        };
        skill.expand(reader, rest.trim()).map(|text| Some(self.for_model(text)))
    }

    /// The model's tools find a remote project's files under the paths that they have there.
    pub(crate) fn for_model(&self, text: String) -> String {
        self.mirror.as_ref().map(|mirror| mirror.with_remote_paths(&text)).unwrap_or(text)
    }
}
