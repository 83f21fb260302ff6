//! Each trusted project's settings as they stood when it was trusted.
//!
//! A command can write a project's files. The text is kept, and not a hash of it, because to drop
//! settings that have changed would also drop what they forbid.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::edit;
use crate::Result;
use crate::files::JsonFile;

pub(super) const PINS_FILE: &str = "trusted-settings.json";

type Pins = BTreeMap<PathBuf, String>;

pub(super) fn pinned(agent_dir: &Path, workspace: &Path) -> Result<Option<String>> {
    Ok(JsonFile::read(&agent_dir.join(PINS_FILE))?.parse::<Pins>()?.remove(workspace))
}

pub(super) fn pin(agent_dir: &Path, workspace: &Path, settings: Option<String>) -> Result<()> {
    edit::set::<Pins>(&agent_dir.join(PINS_FILE), &[&workspace.to_string_lossy()], settings.map(Into::into))
}

/// Trust can come from pi's file, a folder above or a default. Then what the first session finds is what was meant.
pub(super) fn trusted_version(agent_dir: &Path, workspace: &Path, current: &str) -> Result<String> {
    Ok(pinned(agent_dir, workspace)?.unwrap_or_else(|| {
        // An agent directory that cannot be written must not keep pinion from starting.
        _ = pin(agent_dir, workspace, Some(current.into()));
        current.into()
    }))
}
