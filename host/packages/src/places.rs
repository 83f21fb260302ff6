//! Where packages and their records are kept.

use std::path::PathBuf;

use serde::Serialize;

use crate::Result;
use crate::error::fail;

const LOCK_FILE: &str = "plugins.lock.json";

/// The folders that decide which packages there are.
#[derive(Clone, Debug)]
pub struct Places {
    /// Holds the packages and the user's consent. Plugins and confined commands must not be able to write here.
    pub agent_dir: PathBuf,
    /// Holds an index that only saves time. They must not be able to write here either.
    pub cache_dir: Option<PathBuf>,
    /// With its links resolved.
    pub workspace: PathBuf,
    /// `.pinion` or `.pi`, which need not exist. `None` leaves the project's packages out.
    pub project_folder: Option<PathBuf>,
    /// The npm registry, if the environment names one.
    pub npm_registry: Option<String>,
    /// The user's `.npmrc`, which can name registries too.
    pub npm_config: Option<PathBuf>,
    /// The files in which Docker and podman keep their logins to OCI registries. The first that has one counts.
    pub registry_logins: Vec<PathBuf>,
}

/// Whose a package is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    /// Part of pinion.
    Builtin,
    /// The user's, in every workspace.
    User,
    /// This workspace's.
    Project,
}

impl Places {
    pub(crate) fn user_lock(&self) -> PathBuf {
        self.agent_dir.join(LOCK_FILE)
    }

    pub(crate) fn store(&self) -> PathBuf {
        self.agent_dir.join("packages")
    }

    pub(crate) fn project_key(&self) -> String {
        self.workspace.to_string_lossy().into()
    }

    /// In the home folder, `.pinion` is the agent directory and no project's.
    pub(crate) fn project_lock(&self) -> Option<PathBuf> {
        let folder = self.project_folder.as_ref()?;
        let is_users_own = *folder == self.agent_dir
            || folder.canonicalize().is_ok_and(|real| self.agent_dir.canonicalize().is_ok_and(|own| own == real));
        (!is_users_own).then(|| folder.join(LOCK_FILE))
    }

    pub(crate) fn writable_project_lock(&self) -> Result<PathBuf> {
        let (Some(folder), Some(file)) = (&self.project_folder, self.project_lock()) else {
            fail!("There is no project here, or it is left out. Use -l in a project's folder, without --no-approve.");
        };
        if folder.canonicalize().is_ok_and(|real| !real.starts_with(&self.workspace)) {
            fail!("{} is a link out of the project. Make it a folder.", folder.display());
        }
        Ok(file)
    }
}
