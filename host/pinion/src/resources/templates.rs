//! Prompt templates: Markdown files that `/name arguments` stands for.

use std::path::{Path, PathBuf};

use super::arguments;
use super::discovery::{Resource, files_ending};
use super::front_matter::Document;
use crate::config::Layer;
use crate::{ResourceKind, Result};

/// A prompt template.
#[derive(Clone, Debug, PartialEq)]
pub struct Template {
    /// What follows `/`.
    pub name: String,
    /// What it is for.
    pub description: String,
    /// What arguments it takes, for people.
    pub argument_hint: Option<String>,
    /// Its file.
    pub path: PathBuf,
    body: String,
}

impl Template {
    pub(super) fn expand(&self, arguments: &str) -> String {
        arguments::substitute(&self.body, &arguments::split(arguments))
    }
}

impl Resource for Template {
    const KIND: &str = "prompt template";
    const FOLDER: &str = "prompts";
    const SUPPLIED_AS: Option<ResourceKind> = Some(ResourceKind::Template);

    fn sources(layer: &Layer) -> (Vec<PathBuf>, &[String]) {
        (vec![layer.folder.join(Self::FOLDER)], &layer.settings.prompts)
    }

    fn files_in(folder: &Path) -> Vec<PathBuf> {
        files_ending(folder, "md")
    }

    fn read(path: &Path, text: &str) -> Result<Option<Self>> {
        let document = Document::parse(path, text)?;
        Ok(Some(Self {
            name: path.file_stem().unwrap_or_default().to_string_lossy().into(),
            description: document
                .prose("description")
                .unwrap_or_else(|| document.body.lines().next().unwrap_or_default().into()),
            argument_hint: document.prose("argument-hint"),
            path: path.into(),
            body: document.body.into(),
        }))
    }

    fn name(&self) -> &str {
        &self.name
    }
}
