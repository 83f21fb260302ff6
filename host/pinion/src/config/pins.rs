//! Each trusted project's settings and lists of endpoints, as they stood when it was trusted.
//!
//! A command can write a project's files. The text is kept, and not a hash of it, because to drop
//! settings that have changed would also drop what they forbid. The key is the workspace for its
//! settings, and the workspace with the file's name after it for a list.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::edit;
use crate::Result;
use crate::endpoints::{USUAL_FILE, file_name};
use crate::files::{JsonFile, read_text};

pub(super) const PINS_FILE: &str = "trusted-settings.json";

type Pins = BTreeMap<PathBuf, String>;

fn all(agent_dir: &Path) -> Result<Pins> {
    JsonFile::read(&agent_dir.join(PINS_FILE))?.parse()
}

pub(super) fn pin(agent_dir: &Path, key: &Path, text: Option<String>) -> Result<()> {
    edit::set::<Pins>(&agent_dir.join(PINS_FILE), &[&key.to_string_lossy()], text.map(Into::into))
}

/// Pins a workspace's lists as they are in `folder`, or forgets them.
pub(super) fn pin_lists(agent_dir: &Path, workspace: &Path, folder: Option<&Path>) -> Result<()> {
    let is_list = |key: &PathBuf| key.parent() == Some(workspace) && !key.is_dir();
    for key in all(agent_dir)?.into_keys().filter(is_list).chain([workspace.join(USUAL_FILE)]) {
        let name = file_name(&key.file_stem().unwrap_or_default().to_string_lossy());
        let text = folder.map(|folder| read_text(&folder.join(name))).transpose()?;
        pin(agent_dir, &key, text.map(Option::unwrap_or_default))?;
    }
    Ok(())
}

/// Trust can come from pi's file, a folder above or a default. Then what the first session finds is what was meant.
pub(crate) fn trusted_version(agent_dir: &Path, key: &Path, current: &str) -> Result<String> {
    Ok(all(agent_dir)?.remove(key).unwrap_or_else(|| {
        // An agent directory that cannot be written must not keep pinion from starting.
        _ = pin(agent_dir, key, Some(current.into()));
        current.into()
    }))
}

/// The user's own change to `file` needs no new trust, and does not stand for anyone else's.
pub(crate) fn keeping(agent_dir: &Path, key: &Path, file: &Path, change: impl FnOnce() -> Result<()>) -> Result<()> {
    let before = read_text(file)?.unwrap_or_default();
    change()?;
    if all(agent_dir)?.remove(key) == Some(before) {
        pin(agent_dir, key, Some(read_text(file)?.unwrap_or_default()))?;
    }
    Ok(())
}
