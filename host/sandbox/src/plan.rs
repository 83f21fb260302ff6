//! Turns the policy into the paths that the kernel must be told about.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustix::fs::Mode as Permissions;
use serde::{Deserialize, Serialize};

use crate::rules::Access;
use crate::wire::AnyPath;
use crate::{Policy, nofollow};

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
    /// Guarded paths that are missing, in a place where a command could make them.
    pub unguarded: Vec<AnyPath>,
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
        let mut rules = policy.rules.clone();
        for folder in SHARED_MEMORY.iter().filter_map(|folder| Path::new(folder).canonicalize().ok()) {
            rules.allow(folder);
        }
        let exists = |path: &Path| path.symlink_metadata().is_ok();

        let mut boundaries = Vec::new();
        let mut unguarded = Vec::new();
        for (path, access) in rules.boundaries() {
            if !exists(path) && path != policy.workspace() {
                let _ = nofollow::make_folder(path, Permissions::RWXU);
            }
            // A link here was swapped in after the policy was made.
            if path.canonicalize().is_ok_and(|real| real == path) {
                boundaries.push(Boundary { path: path.into(), writable: access == Access::Writable });
            } else if access == Access::Protected {
                unguarded.push(path.into());
            }
        }

        let (hidden, missing): (Vec<&Path>, _) = policy.hidden.iter().map(PathBuf::as_path).partition(|p| exists(p));
        // Masking a missing file would mean leaving an empty one behind.
        unguarded.extend(missing.into_iter().filter(|path| rules.is_writable(path)).map(AnyPath::from));
        let pinned = policy.approaches.iter().filter(|path| rules.is_replaceable(path) && exists(path));
        Plan {
            namespaces: true,
            workspace: policy.workspace().into(),
            boundaries,
            hidden: hidden.into_iter().map(AnyPath::from).collect(),
            pinned: pinned.cloned().map(AnyPath::from).collect(),
            unguarded,
        }
    }
}

/// Which files the policy's paths lead to.
///
/// A rule sticks to a file, not to its name. When one is made or replaced from outside, the
/// supervisor's rules no longer cover it.
#[derive(PartialEq)]
pub(crate) struct Identities(Vec<Option<(u64, u64, Option<SystemTime>)>>);

impl Identities {
    pub fn of(policy: &Policy) -> Identities {
        let boundaries = policy.rules.boundaries().into_iter().map(|(path, _)| path);
        let paths = boundaries.chain(policy.hidden.iter().map(PathBuf::as_path));
        // The time of birth tells files apart when an inode number is used again.
        Identities(paths.map(|p| p.symlink_metadata().ok().map(|m| (m.dev(), m.ino(), m.created().ok()))).collect())
    }
}
