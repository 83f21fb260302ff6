//! Named agents: Markdown files that set a child agent's prompt, model and tools.

use std::path::{Path, PathBuf};

use pinion_runtime::access::AgentProfile;

use super::discovery::{Resource, files_ending};
use super::front_matter::Document;
use crate::config::Layer;
use crate::files::problem;
use crate::{ResourceKind, Result};

impl Resource for AgentProfile {
    const KIND: &str = "agent";
    const FOLDER: &str = "agents";
    const SUPPLIED_AS: Option<ResourceKind> = Some(ResourceKind::Agent);

    fn sources(layer: &Layer) -> (Vec<PathBuf>, &[String]) {
        (vec![layer.folder.join(Self::FOLDER)], &[])
    }

    fn files_in(folder: &Path) -> Vec<PathBuf> {
        files_ending(folder, "md")
    }

    fn read(path: &Path, text: &str) -> Result<Option<Self>> {
        let document = Document::parse(path, text)?;
        let Some(description) = document.description() else {
            return Err(problem(path, "its front matter has no description. Add one that says what the agent is for."));
        };
        let tools = match document.text("tools") {
            Some(list) => Some(
                list.split([',', ' ', '\t', '\n', '[', ']', '"', '\''])
                    .filter(|name| !name.is_empty())
                    .map(Into::into)
                    .collect(),
            ),
            // To go on would give it every tool.
            None if document.has("tools") => {
                return Err(problem(path, "its tools are no list. Write them like `tools: read, bash`."));
            }
            None => None,
        };
        Ok(Some(Self {
            name: document.name(path.file_stem()),
            description,
            instructions: document.body.into(),
            model: document.text("model").filter(|model| !model.eq_ignore_ascii_case("inherit")),
            tools,
            extra: None,
        }))
    }

    fn name(&self) -> &str {
        &self.name
    }
}
