//! Where packages and their records are kept.

use std::path::PathBuf;

use serde::Serialize;

use crate::Result;
use crate::error::fail;

/// The file that lists the installed packages, in the agent directory or a project's folder.
pub const LOCK_FILE: &str = "plugins.lock.json";

/// The folders that decide which packages there are.
#[derive(Clone, Debug)]
pub struct Places {
    /// The folder of the packages and the user's consent. Plugins and confined commands must not be able to write here.
    pub agent_dir: PathBuf,
    /// The folder of an index that only saves time. They must not be able to write here either.
    pub cache_dir: Option<PathBuf>,
    /// The workspace, with its links resolved.
    pub workspace: PathBuf,
    /// The project's `.pinion` or `.pi`, which need not exist. `None` leaves the project's packages out.
    pub project_folder: Option<PathBuf>,
    /// The npm registry, if the environment names one.
    pub npm_registry: Option<String>,
    /// The user's `.npmrc`, which can name registries too.
    pub npm_config: Option<PathBuf>,
    /// The files in which Docker and podman keep their logins to OCI registries. The first that has one counts.
    pub registry_logins: Vec<PathBuf>,
}

/// Whose a package is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "PackageScope")]
pub enum Scope {
    /// It is part of pinion.
    Builtin,
    /// It is the user's, in every workspace.
    #[default]
    User,
    /// It belongs to this workspace.
    Project,
}

impl Scope {
    /// What selects this scope in a command that a message suggests.
    pub(crate) fn flag(self) -> &'static str {
        if self == Self::Project { " -l" } else { "" }
    }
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

    /// The project's lock file. In the home folder, `.pinion` is the agent directory and no project's.
    pub(crate) fn project_lock(&self) -> Option<PathBuf> {
        let folder = self.project_folder.as_ref()?;
        let is_users_own = *folder == self.agent_dir
            || folder.canonicalize().is_ok_and(|real| self.agent_dir.canonicalize().is_ok_and(|own| own == real));
        (!is_users_own).then(|| folder.join(LOCK_FILE))
    }

    pub(crate) fn writable_project_lock(&self) -> Result<PathBuf> {
        let (Some(folder), Some(file)) = (&self.project_folder, self.project_lock()) else {
            fail!("Not in a project, or the project is ignored. Use -l in a project folder, without --no-approve.");
        };
        if folder.canonicalize().is_ok_and(|real| !real.starts_with(&self.workspace)) {
            fail!("{} is a symlink that points outside the project. Replace it with a folder.", folder.display());
        }
        Ok(file)
    }
}
