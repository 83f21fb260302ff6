//! Named agents: Markdown files that set a subagent's prompt, model and tools.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use pinion_config::Layer;
use pinion_error::{Error, Result};
use pinion_runtime::access::AgentProfile;

use crate::claude;
use crate::discovery::Resource;
use crate::front_matter::Document;
use crate::reader::ResourceKind;

pub(crate) struct NamedAgent {
    profile: AgentProfile,
    /// A file for Claude Code names one of Anthropic's models, which the user need not have.
    is_model_optional: bool,
}

/// The agents' profiles. One whose optional model the user lacks gets its parent's.
pub(crate) fn profiles(agents: Vec<NamedAgent>, find_model: &dyn Fn(&str) -> Option<String>) -> Vec<AgentProfile> {
    let mut known = HashMap::new();
    let settle = |NamedAgent { mut profile, is_model_optional }| {
        if is_model_optional {
            profile.model =
                profile.model.and_then(|name| known.entry(name).or_insert_with_key(|name| find_model(name)).clone());
        }
        profile
    };
    agents.into_iter().map(settle).collect()
}

impl Resource for NamedAgent {
    const KIND: &str = "agent";
    const FOLDER: &str = "agents";
    const CLAUDE_FOLDER: Option<&str> = Some("agents");
    const IN_MEMORY_KIND: Option<ResourceKind> = Some(ResourceKind::Agent);

    fn sources(_: &Layer) -> (&[PathBuf], &[String]) {
        (&[], &[])
    }

    fn read(path: &Path, text: &str) -> Result<Option<Self>> {
        let document = Document::parse(path, text)?;
        let tools = tool_list(path, &document, "tools")?.map(|list| {
            let names = list.split([',', ' ', '\t', '\n', '[', ']', '"', '\'']);
            names.filter(|name| !name.is_empty()).map(Into::into).collect()
        });
        Ok(Some(Self { profile: profile(path, &document, tools)?, is_model_optional: false }))
    }

    fn claude_files_in(folder: &Path) -> Vec<PathBuf> {
        claude::files_below(folder)
    }

    fn read_claude(_: &Path, path: &Path, text: &str) -> Result<Option<Self>> {
        let document = Document::parse(path, text)?;
        // Such folders often hold a README too.
        if !document.has("name") && !document.has("description") {
            return Ok(None);
        }
        let (allowed, denied) = (tool_list(path, &document, "tools")?, tool_list(path, &document, "disallowedTools")?);
        let tools = claude::tools::granted(allowed.as_deref(), denied.as_deref());
        Ok(Some(Self { profile: profile(path, &document, tools)?, is_model_optional: true }))
    }

    fn name(&self) -> &str {
        &self.profile.name
    }
}

fn tool_list(path: &Path, document: &Document, key: &str) -> Result<Option<String>> {
    match document.text(key) {
        // To go on would give it every tool.
        None if document.has(key) => {
            Err(Error::file(path, format!("{key} must be a list, such as `{key}: read, bash`.")))
        }
        list => Ok(list),
    }
}

fn profile(path: &Path, document: &Document, tools: Option<Vec<String>>) -> Result<AgentProfile> {
    let missing = "its front matter has no description. Add one that says what the agent is for.";
    Ok(AgentProfile {
        name: document.name(path.file_stem()),
        description: document.description().ok_or_else(|| Error::file(path, missing))?,
        instructions: document.body.into(),
        model: document.text("model").filter(|model| !model.eq_ignore_ascii_case("inherit")),
        tools,
        extra: None,
    })
}
