//! The paths that the kernel must be told about, as the host sends them to a supervisor.

use std::ffi::OsString;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// The rules of one supervisor. Every path in it is real, and existed when the plan was made.
#[derive(Serialize, Deserialize)]
pub(crate) struct Plan {
    /// The id of the process that made the plan.
    pub host: u32,
    pub namespaces: bool,
    pub network: Isolation,
    pub workspace: AnyPath,
    pub temp: AnyPath,
    /// The regions, with the outermost first.
    pub regions: Vec<Region>,
    pub hidden: Vec<AnyPath>,
    /// The links in private folders that lead to what can be read, each with its target.
    pub links: Vec<(AnyPath, AnyPath)>,
    /// Folders and links that must stay where they are, or a guarded path could be swapped.
    pub pinned: Vec<AnyPath>,
    /// If there is a list, only it and the regions can be read.
    pub readable: Option<Vec<AnyPath>>,
    /// The Unix sockets outside that can be reached.
    pub sockets: Vec<AnyPath>,
    /// The ports that can be reached where commands share the machine's loopback. `None` stands for all of them.
    pub local_ports: Vec<Option<u16>>,
}

/// What keeps commands from the network.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Isolation {
    None,
    Namespace,
    /// The host makes each connection for the commands. On macOS, they reach only the plan's local ports.
    Intercepted,
    /// Commands have no Internet sockets, because the kernel offers neither a namespace nor interception.
    NoSockets,
}

/// A path beneath which commands have other rights than around it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Region {
    pub path: AnyPath,
    pub rights: Rights,
    /// What a mount shows there in place of the path's own content.
    pub source: Option<AnyPath>,
    /// Whether the region only adds to what commands can do, so that it is no fault if it cannot be mounted.
    pub is_optional: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Rights {
    None,
    Read,
    Write,
}

impl Plan {
    /// The outermost folders that commands can write to.
    #[cfg(target_os = "linux")]
    pub fn writable(&self) -> impl Iterator<Item = &Path> {
        self.regions.iter().filter(|region| region.rights == Rights::Write).map(|region| &*region.path)
    }
}

/// A path that serialises even if it is not UTF-8.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct AnyPath(OsString);

impl<P: Into<PathBuf>> From<P> for AnyPath {
    fn from(path: P) -> AnyPath {
        AnyPath(path.into().into_os_string())
    }
}

impl Deref for AnyPath {
    type Target = Path;

    fn deref(&self) -> &Path {
        Path::new(&self.0)
    }
}
