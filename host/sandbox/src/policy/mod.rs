//! The one decision on what may be read and written.

mod config;
mod explanation;

use std::fs::File;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::{RwLock, RwLockReadGuard};

pub use config::PolicyConfig;

use crate::error::{ALLOW_WRITE, TURN_OFF};
use crate::git::{self, Repository};
use crate::places::Cache;
use crate::rules::{Access, Rules, is_under};
use crate::{Error, HostPattern, Mode, Network, ReadablePath, WritablePath, resolve};

/// What file tools and commands may read, write and reach.
///
/// The configured paths are resolved once, so a link that changes later does not move a rule.
#[derive(Debug)]
pub struct Policy {
    mode: Mode,
    workspace: PathBuf,
    home: Option<PathBuf>,
    temp_dir: PathBuf,
    system_temp: PathBuf,
    rules: RwLock<Rules>,
    network: RwLock<Network>,
    pub(crate) hidden: Vec<PathBuf>,
    /// If there is a list, only it and what is writable can be read.
    pub(crate) readable: Option<Vec<PathBuf>>,
    /// Every folder and link on the way to a guarded, protected or hidden path.
    pub(crate) approaches: Vec<PathBuf>,
    pub(crate) caches: Vec<Cache>,
    pub(crate) search_path: Vec<PathBuf>,
    pub(crate) sockets: Vec<PathBuf>,
    pub(crate) repository: Option<Repository>,
}

impl Policy {
    pub(crate) fn rules(&self) -> RwLockReadGuard<'_, Rules> {
        self.rules.read().unwrap()
    }

    /// What can be reached.
    pub fn network(&self) -> Network {
        self.network.read().unwrap().clone()
    }

    /// Checks that the user could make `path` writable. Returns its real path, which is what to ask them about.
    pub fn openable(&self, path: &str) -> Result<PathBuf, Error> {
        let real = self.resolve(path)?;
        if self.is_secret(&real) || self.rules().access(&real) == Some(Access::Protected) {
            return Err(Error::Refused(format!(
                "{} is hidden or protected, and cannot be added to the sandbox.",
                real.display()
            )));
        }
        if !real.exists() && !path.ends_with('/') {
            let reason =
                "does not exist. Ask for the folder that is to hold it, or end the path with / to have a folder made";
            return Err(Error::Refused(format!("{} {reason}.", real.display())));
        }
        Ok(real)
    }

    /// Makes a path from [`openable`](Self::openable) writable from now on.
    pub fn allow_write(&self, real: PathBuf) {
        self.rules.write().unwrap().allow(real);
    }

    /// Makes a host reachable from now on.
    pub fn allow_host(&self, host: HostPattern) {
        if let Network::Only(hosts) = &mut *self.network.write().unwrap() {
            hosts.push(host);
        }
    }

    /// How much is forbidden.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// The workspace's real path.
    pub fn workspace(&self) -> &Path {
        &self.workspace
    }

    /// The real path of the folder for temporary files.
    pub fn temp_dir(&self) -> &Path {
        &self.temp_dir
    }

    /// Whether a real path lies in [`temp_dir`](Self::temp_dir) or `/tmp`.
    pub fn in_temp(&self, real: &Path) -> bool {
        real.starts_with(&self.temp_dir) || real.starts_with(&self.system_temp)
    }

    /// The real path for one that is absolute, starts with `~`, or is relative to the workspace.
    ///
    /// Links, dangling ones too, and `..` are followed as the kernel would. The end need not exist.
    pub fn resolve(&self, path: &str) -> io::Result<PathBuf> {
        resolve::real(&resolve::absolute(path, &self.workspace, self.home.as_deref())?)
    }

    /// Checks that `path` may be read.
    pub fn readable(&self, path: &str) -> Result<ReadablePath, Error> {
        let real = self.resolve(path)?;
        self.check_visible(Path::new(path), &real)?;
        Ok(ReadablePath::new(real, self.mode))
    }

    /// Checks that `path` may be written.
    pub fn writable(&self, path: &str) -> Result<WritablePath, Error> {
        let real = self.resolve(path)?;
        self.check_writable(Path::new(path), &real)?;
        // Resolving drops the slash, and a file would appear where a folder was meant.
        if path.ends_with('/') || path.ends_with("/.") {
            return Err(io::Error::from(rustix::io::Errno::ISDIR).into());
        }
        Ok(WritablePath::new(real))
    }

    /// Writes as [`WritablePath::write`] does. It fails if `real` has a link in it.
    pub fn write_real(&self, real: &Path, data: &[u8]) -> Result<(), Error> {
        Ok(self.writable_real(real)?.write(data)?)
    }

    /// Checks that a real path may be written. What is then done to it follows no link.
    pub fn writable_real(&self, real: &Path) -> Result<WritablePath, Error> {
        self.check_writable(real, real)?;
        // A link that leads to what is guarded must not give way to a folder of the agent's making.
        if self.mode != Mode::Off && real.is_symlink() && self.approaches.iter().any(|approach| approach == real) {
            return Err(Error::Refused(format!("{} leads to what the sandbox protects.", real.display())));
        }
        Ok(WritablePath::new(real.to_owned()))
    }

    fn check_writable(&self, given: &Path, real: &Path) -> Result<(), Error> {
        self.check_visible(given, real)?;
        match self.why_not_writable(real).filter(|_| self.mode != Mode::Off) {
            Some(reason) => {
                Err(Error::Refused(format!("The sandbox forbids writing {}: {reason}.", describe(given, real))))
            }
            None => Ok(()),
        }
    }

    fn why_not_writable(&self, real: &Path) -> Option<String> {
        Some(match self.rules().find(real) {
            Some((root, Access::Writable)) if !real.strip_prefix(root).is_ok_and(git::is_executed) => return None,
            Some((_, Access::Protected)) => {
                format!(
                    "it is in a protected folder, which `sandbox.allowWrite` cannot open. To allow it, the user can {TURN_OFF}"
                )
            }
            _ if self.mode == Mode::ReadOnly => {
                "its mode is read-only. To allow it, the user can run pinion with `--sandbox workspace`".into()
            }
            Some(_) => format!(
                "other programs run what is there, outside the sandbox. To allow it, the user can add it to `sandbox.allowWrite`, or {TURN_OFF}"
            ),
            None => format!(
                "it is outside the workspace and the temp folders. To allow it, the user can {ALLOW_WRITE}, or {TURN_OFF}"
            ),
        })
    }

    /// Whether a real path must not be read. It touches no file, so a walk can ask for each entry.
    pub fn hides(&self, real: &Path) -> bool {
        let is_outside = |readable: &Vec<PathBuf>| {
            !is_under(real, &self.workspace)
                && !readable.iter().any(|root| is_under(real, root))
                && !self.rules().is_writable(real)
        };
        self.is_secret(real) || self.readable.as_ref().is_some_and(is_outside)
    }

    /// Whether a real path is hidden for what it holds, and not just for where it is.
    pub fn is_secret(&self, real: &Path) -> bool {
        self.mode != Mode::Off && (shows_a_process(real) || self.hidden.iter().any(|hidden| is_under(real, hidden)))
    }

    /// Opens a file that a walk found, as [`ReadablePath::open`] does. It fails if `real` has a link in it.
    pub fn open_real(&self, real: &Path) -> Result<File, Error> {
        self.check_visible(real, real)?;
        Ok(ReadablePath::new(real.to_owned(), self.mode).open()?)
    }

    fn check_visible(&self, given: &Path, real: &Path) -> Result<(), Error> {
        if !self.hides(real) {
            return Ok(());
        }
        let name = describe(given, real);
        Err(Error::Refused(match self.is_secret(real) {
            true => format!(
                "The sandbox hides {name}, because it can hold secrets. To allow it, the user can change `sandbox.allowRead` or `sandbox.denyRead`, or {TURN_OFF}."
            ),
            false => format!(
                "The sandbox is strict, and hides {name}. To allow it, the user can add it to `sandbox.allowRead`."
            ),
        }))
    }
}

/// File tools run in the host, whose environment and memory hold the keys.
fn shows_a_process(real: &Path) -> bool {
    match real.strip_prefix("/proc").ok().and_then(|rest| rest.components().next()) {
        Some(Component::Normal(name)) => name == "kcore" || name.as_encoded_bytes().iter().all(u8::is_ascii_digit),
        _ => false,
    }
}

fn describe(given: &Path, real: &Path) -> String {
    if given == real { real.display().to_string() } else { format!("{} ({})", given.display(), real.display()) }
}
