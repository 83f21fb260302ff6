//! What a policy is made from.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::sync::Arc;

use crate::{Mode, Network};

/// What a [`Policy`](super::Policy) is made from. Relative paths start at the workspace, and no path need exist.
#[derive(Clone, Default)]
pub struct PolicyConfig {
    /// How much is forbidden at first.
    pub mode: Mode,
    /// The folder that the agent works in, which must exist. It is writable even inside a protected folder.
    pub workspace: PathBuf,
    /// What `~` stands for.
    pub home: Option<PathBuf>,
    /// A real, writable folder that commands find in place of the home. With one, the user's answers for the project
    /// do not hold, since they were for the agent's commands.
    pub own_home: Option<PathBuf>,
    /// The user's whole environment, which says where toolchains, caches and indexes are. Commands do not get it.
    pub variables: BTreeMap<OsString, OsString>,
    /// Where the user's answers and the records of the checks for planted files are kept. It has to be protected.
    pub state_dir: Option<PathBuf>,
    /// Where the layers over the user's caches are kept. It has to be protected.
    pub cache_dir: Option<PathBuf>,
    /// Policies of one workspace share their temp folder and their layers only if their labels are the same.
    pub label: String,
    /// What commands can reach.
    pub network: Network,
    /// Tells the ports of this machine that commands can neither reach nor serve on, whatever the user has allowed.
    pub is_reserved_port: Option<Arc<dyn Fn(u16) -> bool + Send + Sync>>,
    /// The `sandbox.allowWrite` setting. In this and the next two, an entry may start with `~`.
    pub allow_write: Vec<String>,
    /// The `sandbox.allowRead` setting, which also opens secrets.
    pub allow_read: Vec<String>,
    /// The `sandbox.allowSockets` setting.
    pub allow_sockets: Vec<String>,
    /// The `sandbox.allowPush` setting: the URLs of git repositories, or the names of remotes.
    pub allow_push: Vec<String>,
    /// Folders that are never writable, even inside a writable one.
    pub protected: Vec<PathBuf>,
    /// Paths that are neither readable nor writable.
    pub hidden: Vec<PathBuf>,
    /// Paths that are hidden unless `allow_read` names them. The usual places of secrets need not be listed.
    pub secrets: Vec<PathBuf>,
    /// More paths that can be read, except for the secrets in it.
    pub readable: Vec<PathBuf>,
    /// More folders that can be read and written, as the workspace can.
    pub more_folders: Vec<PathBuf>,
}

impl PolicyConfig {
    /// The value of one of the user's variables, unless it is empty.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(OsStr::new(name))?.to_str().filter(|value| !value.is_empty())
    }

    /// The absolute folders that a variable such as `PATH` lists.
    pub fn listed_folders(&self, variable: &str) -> impl Iterator<Item = PathBuf> {
        std::env::split_paths(self.variable(variable).unwrap_or_default()).filter(|folder| folder.is_absolute())
    }

    /// Whether a program is on the user's `PATH`.
    pub fn is_installed(&self, program: &str) -> bool {
        !program.is_empty() && self.listed_folders("PATH").any(|folder| folder.join(program).exists())
    }
}
