//! What a policy leaves to other crates.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::net::TcpStream;

use super::{Layout, Policy};
use crate::resolve::Resolver;

/// Opens a file as a command sees it.
pub type OpenFile<'a> = dyn Fn() -> io::Result<File> + 'a;
type MakeProxy = dyn Fn(Arc<Policy>) -> io::Result<Arc<dyn Proxy>> + Send + Sync;

/// The parts of a sandbox that know particular programs and protocols.
pub struct Extensions {
    /// Knows where the user's programs keep their files.
    pub toolchains: Arc<dyn Toolchains>,
    /// Keeps the agent from changing what the user's version control runs.
    pub repository: Box<dyn RepositoryGuard>,
    /// The paths of the repository that the workspace lies in. They are empty if there is none.
    pub repository_paths: RepositoryPaths,
    /// Makes a proxy. It is called when a launcher first needs one.
    pub proxy: Box<MakeProxy>,
}

/// Knows where the user's programs keep their files, and what they need to work in the sandbox.
pub trait Toolchains: Send + Sync {
    /// Finds the user's files, once. `private` are the folders that commands find empty, and `opened` the real paths
    /// of `allow_read`. The policy's layout depends on the answer, so the method must not ask for that.
    fn locate(&self, policy: &Policy, resolver: &mut Resolver, private: &[PathBuf], opened: &[PathBuf]) -> Locations;

    /// Points programs to their caches and to the copies of their settings.
    fn configure(&self, policy: &Policy, environment: &mut Environment) -> io::Result<()>;

    /// The layer's copy of the cached file `path`, for the project to link to. `open` is called if it is out of date.
    fn linkable_copy(&self, policy: &Policy, path: &Path, found: &Metadata, open: &OpenFile) -> io::Result<PathBuf>;
}

/// The real paths of the user's files that need a rule of their own.
#[derive(Default)]
pub struct Locations {
    /// What is hidden unless the user names it.
    pub secrets: Vec<PathBuf>,
    /// What can be read even in a private folder.
    pub readable: Vec<PathBuf>,
    /// What `strict` can read of the rest of the machine.
    pub system: Vec<PathBuf>,
    /// What other programs run, and so stays read-only even in a writable folder.
    pub guarded: Vec<PathBuf>,
    /// The folders whose writes go to the workspace's layer.
    pub caches: Vec<Cache>,
}

/// A folder that programs download into.
pub struct Cache {
    /// Its usual path below the home, which is also its path in the layer.
    pub place: &'static str,
    /// Its real path.
    pub path: PathBuf,
    /// Whether commands see the user's files there.
    pub is_shared: bool,
}

/// Guards what the user's version control runs. Mounts can guard only paths that exist, so it also checks afterwards.
#[async_trait::async_trait]
pub trait RepositoryGuard: Send + Sync {
    /// Whether a relative path leads into what is run, in any repository on the way.
    fn is_executed(&self, path: &Path) -> bool;

    /// Notes that the user has let the agent write to this real path.
    fn trust(&self, path: PathBuf);

    /// Notes that no mount guards anything on this machine.
    fn note_lack_of_mounts(&self, policy: &Policy) -> io::Result<()>;

    /// Whether the baseline covers every writable folder. It must not block.
    fn has_baseline(&self, policy: &Policy) -> bool;

    /// Records what is run in the writable folders, before the agent changes them. It may block.
    fn take_baseline(&self, policy: &Policy) -> io::Result<()>;

    /// Whether the agent may have changed something since the last check.
    fn has_unchecked_changes(&self) -> bool;

    /// Undoes what the agent has planted since the baseline, and returns a warning if there was anything.
    fn set_aside_planted(&self, policy: &Policy) -> Option<String>;

    /// Adds the copies that keep the repository working in spite of its hidden and guarded paths.
    async fn configure(&self, policy: &Policy, layout: &Layout, environment: &mut Environment) -> io::Result<()>;

    /// The guarded settings files that a rename between these paths may be meant to replace.
    fn configs_replaced_by(&self, from: &Path, to: &Path) -> Vec<PathBuf>;

    /// Carries out such a rename, if its change is harmless or the user agrees. The command waits meanwhile.
    async fn replace_config(&self, policy: &Policy, config: &Path) -> io::Result<()>;
}

/// The paths of a repository that the policy has rules for.
#[derive(Clone, Default)]
pub struct RepositoryPaths {
    /// The top of its working tree, if that may be writable as a whole.
    pub top: Option<PathBuf>,
    /// The folders that a commit has to write to.
    pub writable: Vec<PathBuf>,
    /// The folders that a fetch from this machine has to read.
    pub readable: Vec<PathBuf>,
    /// Its hooks and settings, which stay read-only.
    pub executed: Vec<PathBuf>,
}

/// The surroundings of one supervisor's commands, which each extension adds to.
#[derive(Default)]
pub struct Environment {
    /// Whether the sandbox has mounts. Without them no path can be replaced, so only variables lead to a copy.
    pub has_mounts: bool,
    /// The variables of every command.
    pub variables: BTreeMap<OsString, OsString>,
    /// Files of the user's, each with the read-only file that commands find in its place.
    pub replaced_files: Vec<(PathBuf, PathBuf)>,
    /// Guarded folders, each with the writable folder that commands find in its place.
    pub replaced_folders: Vec<(PathBuf, PathBuf)>,
    /// More folders of the layer that commands can read.
    pub readable: Vec<PathBuf>,
}

impl Environment {
    /// Sets a variable.
    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.insert(name.into(), value.into());
    }

    /// Adds to a variable that holds a list of options.
    pub fn add_options(&mut self, name: &str, options: &str) {
        let known = self.variables.get(OsStr::new(name)).map(OsString::as_os_str);
        self.set(name, Vec::from_iter(known.into_iter().chain([OsStr::new(options)])).join(OsStr::new(" ")));
    }
}

/// Serves the connections of commands that have no network of their own. It decides which hosts they reach.
#[async_trait::async_trait]
pub trait Proxy: Send + Sync {
    /// Points commands to the proxy at this port of their loopback.
    fn configure(&self, port: u16, environment: &mut Environment) -> io::Result<()>;

    /// Waits until the proxy has room for another client.
    async fn ready(&self);

    /// Serves a client of the proxy's own port.
    async fn serve(self: Arc<Self>, client: TcpStream);

    /// Serves a client that has connected to a port of the user's loopback.
    async fn serve_port(self: Arc<Self>, client: TcpStream, port: u16);

    /// Whether commands may connect to this port of the user's loopback. It may ask the user.
    async fn allows_port(&self, port: u16) -> bool;

    /// The ports of the user's loopback that their settings name, and that need no question.
    fn named_ports(&self) -> Vec<u16>;
}
