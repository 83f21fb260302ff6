//! Named agents: Markdown files that set a subagent's prompt, model and tools.

use std::path::{Path, PathBuf};

use pinion_config::Layer;
use pinion_error::{Error, Result};
use pinion_runtime::access::AgentProfile;

use crate::discovery::Resource;
use crate::front_matter::Document;
use crate::reader::ResourceKind;

impl Resource for AgentProfile {
    const KIND: &str = "agent";
    const FOLDER: &str = "agents";
    const IN_MEMORY_KIND: Option<ResourceKind> = Some(ResourceKind::Agent);

    fn sources(_: &Layer) -> (&[PathBuf], &[String]) {
        (&[], &[])
    }

    fn read(path: &Path, text: &str) -> Result<Option<Self>> {
        let document = Document::parse(path, text)?;
        let missing = "its front matter has no description. Add one that says what the agent is for.";
        let description = document.description().ok_or_else(|| Error::file(path, missing))?;
        let tools = document.text("tools").map(|list| {
            let names = list.split([',', ' ', '\t', '\n', '[', ']', '"', '\'']);
            names.filter(|name| !name.is_empty()).map(Into::into).collect()
        });
        // To go on would give it every tool.
        if tools.is_none() && document.has("tools") {
            return Err(Error::file(path, "tools must be a list, such as `tools: read, bash`."));
        }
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
