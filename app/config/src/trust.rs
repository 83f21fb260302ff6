//! Trust in projects: the user's decisions, and each project's settings and lists of endpoints as they stood then.
//!
//! A command can write a project's files. The text is pinned, and not a hash of it, because to drop
//! settings that have changed would also drop what they forbid. The key is the workspace for its
//! settings, and the workspace with the file's name after it for a list. Claude Code's files go by their paths.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use pinion_error::{Error, Result};

use crate::context::Context;
use crate::files::{read_json, read_text};
use crate::mirror::Mirror;
use crate::names::{MCP_FILE, endpoints_file};
use crate::project::{project_folder, real_workspace, settings_text};
use crate::settings::{DefaultTrust, Settings};
use crate::{claude, edit};

pub(crate) const TRUST_FILE: &str = "trust.json";
pub(crate) const PINS_FILE: &str = "trusted-settings.json";

type Decisions = BTreeMap<PathBuf, Option<bool>>;
pub(crate) type Pins = BTreeMap<PathBuf, String>;

/// The decision for the nearest folder that has one. `None` if the user is to be asked.
pub(crate) fn decide(agent_dir: &Path, workspace: &Path, user: &Settings) -> Result<Option<bool>> {
    let saved: Decisions = read_json(&agent_dir.join(TRUST_FILE))?;
    // Trust in a folder of this machine says nothing of another machine.
    let root = Mirror::of(agent_dir, workspace).map(|mirror| mirror.root()).unwrap_or_default();
    Ok(workspace.ancestors().take_while(|folder| folder.starts_with(&root)).find_map(|folder| *saved.get(folder)?).or(
        match user.default_project_trust {
            DefaultTrust::Ask => None,
            DefaultTrust::Always => Some(true),
            DefaultTrust::Never => Some(false),
        },
    ))
}

/// Saves whether the workspace and the folders in it are trusted, or forgets the decision. Returns its real path.
pub fn save_trust(context: &Context, trusted: Option<bool>) -> Result<PathBuf> {
    let (agent_dir, workspace) = (&context.agent_dir, real_workspace(&context.cwd)?);
    let folder = project_folder(&workspace, agent_dir).filter(|_| trusted == Some(true));
    pin(agent_dir, &workspace, folder.as_deref().map(settings_text).transpose()?)?;
    pin_lists(agent_dir, &workspace, folder.as_deref())?;
    for file in claude::pinned_files(&workspace) {
        match folder.as_ref().map_or(Ok(None), |_| claude::used_text(&file)) {
            Ok(text) => pin(agent_dir, &file, text)?,
            Err(cause) => context.warn(format!("Skipped {cause}")),
        }
    }
    let file = agent_dir.join(TRUST_FILE);
    edit::set::<Decisions>(&file, &[&workspace.to_string_lossy()], trusted.map(Into::into))?;
    Ok(workspace)
}

fn pin(agent_dir: &Path, key: &Path, text: Option<String>) -> Result<()> {
    edit::set::<Pins>(&agent_dir.join(PINS_FILE), &[&key.to_string_lossy()], text.map(Into::into))
}

/// Pins a workspace's lists as they are in `folder`, or forgets them.
fn pin_lists(agent_dir: &Path, workspace: &Path, folder: Option<&Path>) -> Result<()> {
    let is_list = |key: &PathBuf| key.parent() == Some(workspace) && !key.ends_with(claude::MCP_FILE) && !key.is_dir();
    let pins: Pins = read_json(&agent_dir.join(PINS_FILE))?;
    for key in pins.into_keys().filter(is_list).chain([workspace.join(MCP_FILE)]) {
        let name = endpoints_file(&key.file_stem().unwrap_or_default().to_string_lossy());
        let text = folder.map(|folder| read_text(&folder.join(name))).transpose()?;
        pin(agent_dir, &key, text.map(Option::unwrap_or_default))?;
    }
    Ok(())
}

/// Trust can come from pi's file, a folder above or a default. Then what the first session finds is what was meant.
pub fn trusted_version(agent_dir: &Path, key: &Path, current: &str) -> Result<String> {
    Ok(read_json::<Pins>(&agent_dir.join(PINS_FILE))?.remove(key).unwrap_or_else(|| {
        // An agent directory that cannot be written must not keep pinion from starting.
        _ = pin(agent_dir, key, Some(current.into()));
        current.into()
    }))
}

/// The trusted versions of a project's settings and of its files for Claude Code. `current` has them as they are now.
///
/// They are pinned together, so a file with no pin has appeared since, and is not trusted.
pub(crate) fn trusted_versions(agent_dir: &Path, workspace: &Path, current: &Pins) -> Result<Pins> {
    let mut pins: Pins = read_json(&agent_dir.join(PINS_FILE))?;
    if pins.contains_key(workspace) {
        let keys = claude::pinned_files(workspace).chain([workspace.into()]);
        return Ok(keys.filter_map(|key| pins.remove_entry(&key)).collect());
    }
    // The workspace's own key comes last, since it says that the others are saved.
    for (key, text) in current.iter().rev() {
        // An agent directory that cannot be written must not keep pinion from starting.
        _ = pin(agent_dir, key, Some(text.clone()));
    }
    Ok(current.clone())
}

/// The user's own change to `file` needs no new trust, and does not stand for anyone else's.
pub fn change_pinned(agent_dir: &Path, key: &Path, file: &Path, change: impl FnOnce() -> Result<()>) -> Result<()> {
    if Mirror::of(agent_dir, file).is_some() {
        let file = Mirror::shown(file);
        return Err(Error::Invalid(format!("{file} is on another machine. Edit it there, or ask the agent to.")));
    }
    let before = read_text(file)?.unwrap_or_default();
    change()?;
    if read_json::<Pins>(&agent_dir.join(PINS_FILE))?.remove(key) == Some(before) {
        pin(agent_dir, key, Some(read_text(file)?.unwrap_or_default()))?;
    }
    Ok(())
}
