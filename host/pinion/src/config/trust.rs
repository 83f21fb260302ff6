//! `trust.json`: the folders whose own settings and resources count, and those whose never do.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{Settings, edit, pins, project_folder, real_workspace, settings_text};
use crate::files::JsonFile;
use crate::{Options, Result};

pub(super) const TRUST_FILE: &str = "trust.json";

type Decisions = BTreeMap<PathBuf, Option<bool>>;

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum DefaultTrust {
    #[default]
    Ask,
    Always,
    Never,
}

/// The decision for the nearest folder that has one. `None` if the user is to be asked.
pub(super) fn decide(agent_dir: &Path, workspace: &Path, user: &Settings) -> Result<Option<bool>> {
    let saved: Decisions = JsonFile::read(&agent_dir.join(TRUST_FILE))?.parse()?;
    Ok(workspace.ancestors().find_map(|folder| *saved.get(folder)?).or(match user.default_project_trust {
        DefaultTrust::Ask => None,
        DefaultTrust::Always => Some(true),
        DefaultTrust::Never => Some(false),
    }))
}

/// Saves whether the workspace and the folders in it are trusted, or forgets the decision. Returns its real path.
pub fn save_trust(options: &Options, trusted: Option<bool>) -> Result<PathBuf> {
    let workspace = real_workspace(&options.workspace)?;
    let agent_dir = options.agent_dir()?;
    let folder = project_folder(&workspace, &agent_dir).filter(|_| trusted == Some(true));
    pins::pin(&agent_dir, &workspace, folder.as_deref().map(settings_text).transpose()?)?;
    pins::pin_lists(&agent_dir, &workspace, folder.as_deref())?;
    let file = agent_dir.join(TRUST_FILE);
    edit::set::<Decisions>(&file, &[&workspace.to_string_lossy()], trusted.map(Into::into))?;
    Ok(workspace)
}
