//! Finds theme files. What their colours mean is a front end's business.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Reader;
use super::discovery::{self, Resource};
use crate::config::{Config, Layer};
use crate::files::JsonFile;
use crate::{ResourceChoice, Result};

/// A theme in pi's format.
#[derive(Clone, Debug, PartialEq)]
pub struct ThemeFile {
    /// What the `theme` setting calls it.
    pub name: String,
    /// Where it is.
    pub path: PathBuf,
    /// All of it.
    pub content: Value,
}

pub(crate) fn load(
    reader: &Reader,
    config: &Config,
    packages: &[PathBuf],
    choice: &ResourceChoice,
) -> Result<Vec<ThemeFile>> {
    discovery::load(reader, config, packages, choice)
}

impl Resource for ThemeFile {
    const KIND: &str = "theme";
    const FOLDER: &str = "themes";

    fn sources(layer: &Layer) -> (Vec<PathBuf>, &[String]) {
        (vec![layer.folder.join(Self::FOLDER)], &layer.settings.themes)
    }

    fn files_in(folder: &Path) -> Vec<PathBuf> {
        discovery::files_ending(folder, "json")
    }

    fn read(path: &Path, text: &str) -> Result<Option<Self>> {
        let content: Value = JsonFile::from_text(path, text.into())?.parse()?;
        let stem = || path.file_stem().unwrap_or_default().to_string_lossy().into();
        Ok(Some(Self { name: content["name"].as_str().map_or_else(stem, Into::into), path: path.into(), content }))
    }

    fn name(&self) -> &str {
        &self.name
    }
}
