//! Finds theme files. What their colours mean is a front end's business.

use std::path::{Path, PathBuf};

use pinion_config::{Config, Layer, parse_json};
use pinion_error::Result;
use serde_json::Value;

use crate::discovery::{self, Resource, ResourceChoice};
use crate::reader::Reader;

/// A theme in pi's format.
#[derive(Clone, Debug, PartialEq)]
pub struct ThemeFile {
    /// The name that the `theme` setting takes.
    pub name: String,
    /// The theme's file.
    pub path: PathBuf,
    /// The file's whole JSON.
    pub content: Value,
}

impl ThemeFile {
    /// Reads the themes. `packages` are the folders of the installed packages.
    pub fn load(reader: &Reader, config: &Config, packages: &[PathBuf], choice: &ResourceChoice) -> Result<Vec<Self>> {
        discovery::load(reader, config, packages, choice)
    }
}

impl Resource for ThemeFile {
    const KIND: &str = "theme";
    const FOLDER: &str = "themes";

    fn sources(layer: &Layer) -> (&[PathBuf], &[String]) {
        (&[], &layer.settings.themes)
    }

    fn files_in(folder: &Path) -> Vec<PathBuf> {
        discovery::files_ending(folder, "json")
    }

    fn read(path: &Path, text: &str) -> Result<Option<Self>> {
        let content: Value = parse_json(path, text.into())?;
        let stem = || path.file_stem().unwrap_or_default().to_string_lossy().into();
        Ok(Some(Self { name: content["name"].as_str().map_or_else(stem, Into::into), path: path.into(), content }))
    }

    fn name(&self) -> &str {
        &self.name
    }
}
