//! Turns the policy into the paths that the kernel must be told about.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustix::fs::Mode as Permissions;
use serde::{Deserialize, Serialize};

use crate::rules::Access;
use crate::wire::AnyPath;
use crate::{Network, Policy, nofollow};

/// Commands need these for shared memory and semaphores. File tools do not.
const SHARED_MEMORY: [&str; 2] = ["/dev/shm", "/dev/mqueue"];

/// Every path in it is real, and existed when the plan was made.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Plan {
    /// Whether to use namespaces. If so, failing to get them is an error.
    pub namespaces: bool,
    pub workspace: AnyPath,
    /// Outermost first.
    pub boundaries: Vec<Boundary>,
    pub hidden: Vec<AnyPath>,
    /// Folders and links that must stay where they are, or a guarded path could be swapped.
    pub pinned: Vec<AnyPath>,
    /// Protected paths that are missing, in a place where a command could make them.
    pub unguarded: Vec<AnyPath>,
    /// If there is a list, only it and what is writable can be read.
    pub readable: Option<Vec<AnyPath>>,
    /// The Unix sockets outside that can be reached.
    pub sockets: Vec<AnyPath>,
    /// Whether the proxy is the only way to the network.
    pub closed_network: bool,
    /// Read-only to commands. The host makes harmless changes for them.
    pub git_configs: Vec<AnyPath>,
}

/// A path beneath which writing starts or stops being allowed.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Boundary {
    pub path: AnyPath,
    pub writable: bool,
}

impl Plan {
    /// Makes the folders that need a rule, since the kernel attaches rules only to what exists.
    pub fn prepare(policy: &Policy) -> Plan {
        let mut rules = policy.rules().clone();
        for folder in SHARED_MEMORY.iter().filter_map(|folder| Path::new(folder).canonicalize().ok()) {
            rules.offer(folder);
        }
        let exists = |path: &Path| path.symlink_metadata().is_ok();
        let is_installed = |program: &str| policy.search_path.iter().any(|folder| folder.join(program).exists());
        let is_wanted = |path: &Path, access| match access {
            Access::Writable => policy.caches.iter().all(|cache| cache.path != path || is_installed(cache.program)),
            // Anything else would be a stray file. Those paths are checked afterwards.
            Access::Guarded => path.ends_with("hooks") && path.with_file_name("HEAD").exists(),
            Access::Protected => true,
        };

        let mut boundaries = Vec::new();
        let mut unguarded = Vec::new();
        for (path, access) in rules.boundaries() {
            if !exists(path) && path != policy.workspace() && is_wanted(path, access) {
                let _ = nofollow::make_folder(path, Permissions::RWXU);
            }
            // A link here was swapped in after the policy was made.
            if path.canonicalize().is_ok_and(|real| real == path) {
                boundaries.push(Boundary { path: path.into(), writable: access == Access::Writable });
            } else if access == Access::Protected {
                unguarded.push(path.into());
            }
        }

        let existing = |paths: &[PathBuf]| {
            paths.iter().filter(|path| exists(path)).cloned().map(AnyPath::from).collect::<Vec<_>>()
        };
        let leads_somewhere = |way: &&PathBuf| {
            let ends = boundaries.iter().filter(|boundary| !boundary.writable).map(|boundary| &*boundary.path);
            way.is_symlink()
                || ends.chain(policy.hidden.iter().map(PathBuf::as_path)).any(|end| end.starts_with(way) && exists(end))
        };
        let pinned = policy.approaches.iter().filter(|path| rules.is_replaceable(path)).filter(leads_somewhere);
        let configs = policy.repository.iter().flat_map(|repository| &repository.configs).map(|(path, _)| path);
        Plan {
            namespaces: true,
            workspace: policy.workspace().into(),
            hidden: existing(&policy.hidden),
            pinned: pinned.cloned().map(AnyPath::from).collect(),
            unguarded,
            readable: policy.readable.as_deref().map(existing),
            sockets: existing(&policy.sockets),
            closed_network: policy.network() != Network::On,
            git_configs: configs
                .filter(|path| rules.is_replaceable(path) && !rules.is_writable(path))
                .cloned()
                .map(AnyPath::from)
                .collect(),
            boundaries,
        }
    }
}

/// Which files the policy's paths lead to.
///
/// A rule sticks to a file, not to its name. When one is made or replaced from outside, or the user
/// allows another, the supervisor's rules no longer fit.
#[derive(PartialEq)]
pub(crate) struct Identities(Vec<(Access, Option<Identity>)>);

/// The time of birth tells files apart when an inode number is used again.
type Identity = (u64, u64, Option<SystemTime>);

impl Identities {
    pub fn of(policy: &Policy) -> Identities {
        let rules = policy.rules();
        let others = policy.hidden.iter().chain(&policy.sockets).map(|path| (path.as_path(), Access::Protected));
        let identity = |(path, access): (&Path, _)| {
            (access, path.symlink_metadata().ok().map(|found| (found.dev(), found.ino(), found.created().ok())))
        };
        Identities(rules.boundaries().into_iter().chain(others).map(identity).collect())
    }
}
