//! Both lock files on disk, and which packages they put in effect.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::fail;
use crate::lock::{Lock, Package, Pin, ProjectLock, VERSION};
use crate::{Error, Places, Result, Scope};

const MAX_USER_BYTES: u64 = 64 << 20;
const MAX_PROJECT_BYTES: u64 = 256 << 10;

/// Whether a package is loaded, and if not, why.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "PackageState")]
pub enum State {
    /// It is loaded.
    #[default]
    Enabled,
    /// The user turned it off.
    Disabled,
    /// A plugin's file is missing, broken or not as it was installed.
    Changed,
    /// The project has a package of this name.
    Overridden,
    /// The project lists it, and the user has not agreed to this version.
    NeedsConsent,
    /// The user agreed to it, and the project no longer lists it.
    Unlisted,
}

pub(crate) struct Records<'a> {
    pub places: &'a Places,
    pub lock: Lock,
    /// The project's lock file, or `None` if there is no project.
    pub project_file: Option<PathBuf>,
    pub project: ProjectLock,
    /// A file that cannot be read counts as empty, and must not be written.
    pub user_problem: Option<Error>,
    pub project_problem: Option<Error>,
}

impl<'a> Records<'a> {
    pub fn read(places: &'a Places) -> Self {
        let (user_file, project_file) = (places.user_lock(), places.project_lock());
        let lock = read_lock(&user_file, user_file.metadata(), MAX_USER_BYTES);
        // A link is not followed, since a project could aim it at any file.
        let read_project = |file: &Path| read_lock(file, file.symlink_metadata(), MAX_PROJECT_BYTES);
        let project = project_file.as_deref().map_or_else(|| Ok(ProjectLock::default()), read_project);
        let (user_problem, project_problem) = (lock.as_ref().err().cloned(), project.as_ref().err().cloned());
        let (lock, project) = (lock.unwrap_or_default(), project.unwrap_or_default());
        Self { places, lock, project_file, project, user_problem, project_problem }
    }

    /// Reads the records for a change in `scope`, and fails if a file that it needs is damaged.
    pub fn read_intact(places: &'a Places, scope: Scope) -> Result<Self> {
        let records = Self::read(places);
        let project_problem = records.project_problem.clone().filter(|_| scope == Scope::Project);
        records.user_problem.clone().or(project_problem).map_or(Ok(records), Err)
    }

    pub fn packages(&self, scope: Scope) -> &[Package] {
        if scope != Scope::Project {
            return &self.lock.packages;
        }
        let project = self.project_file.as_ref().and_then(|_| self.lock.projects.get(&self.places.project_key()));
        project.map_or(&[], |project| &project.packages)
    }

    pub fn named(&self, scope: Scope, name: &str) -> Option<&Package> {
        self.packages(scope).iter().find(|package| package.is_named(name))
    }

    /// All packages, in load order.
    pub fn all(&self) -> impl Iterator<Item = (Scope, &Package)> {
        let of = |scope| self.packages(scope).iter().map(move |package| (scope, package));
        of(Scope::User).chain(of(Scope::Project))
    }

    pub fn pin(&self, name: &str) -> Option<&Pin> {
        self.project.packages.iter().find(|pin| pin.name.eq_ignore_ascii_case(name))
    }

    /// Whether this package of the project's is the one that the project asks for. A link is the user's own affair.
    pub fn is_current(&self, package: &Package) -> bool {
        package.linked || self.pin(&package.name).is_some_and(|pin| Some(&pin.hash) == package.hash.as_ref())
    }

    /// The package's state as far as the lock files can tell, so never `Changed`.
    pub fn state(&self, scope: Scope, package: &Package) -> State {
        let is_in_effect = |package: &Package| package.enabled && self.is_current(package);
        match scope {
            _ if !package.enabled => State::Disabled,
            Scope::Project if self.is_current(package) => State::Enabled,
            Scope::Project if self.pin(&package.name).is_some() => State::NeedsConsent,
            Scope::Project => State::Unlisted,
            _ if self.named(Scope::Project, &package.name).is_some_and(is_in_effect) => State::Overridden,
            _ => State::Enabled,
        }
    }

    /// What the project lists, and the user has neither agreed to nor turned off.
    pub fn awaiting_consent(&self) -> impl Iterator<Item = &Pin> {
        let is_settled = |package: &Package| !package.enabled || self.is_current(package);
        self.project.packages.iter().filter(move |pin| !self.named(Scope::Project, &pin.name).is_some_and(is_settled))
    }
}

/// Keeps other writers out until it is dropped. Readers need none, since files are replaced whole.
pub(crate) fn exclude_writers(places: &Places) -> Result<File> {
    let folder = &places.agent_dir;
    let handle = fs::create_dir_all(folder).and_then(|()| File::open(folder));
    let handle = handle.map_err(|cause| Error::unwritable(folder, cause))?;
    // A file system without locks still has to hold packages.
    _ = handle.lock();
    Ok(handle)
}

fn read_lock<T: Default + DeserializeOwned>(path: &Path, found: io::Result<fs::Metadata>, max_bytes: u64) -> Result<T> {
    let broken = |cause: &dyn std::fmt::Display| {
        Error::new(format!("{} cannot be used: {cause}; fix it, or delete it and reinstall.", path.display()))
    };
    let bytes = match found {
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(T::default()),
        Ok(found) if !found.is_file() => return Err(broken(&"it is not a regular file")),
        Ok(found) if found.len() > max_bytes => return Err(broken(&format!("it is over {} KiB", max_bytes >> 10))),
        found => found.and_then(|_| fs::read(path)).map_err(|cause| broken(&cause))?,
    };
    let json = crate::scripts::without_bom(&bytes);
    serde_json::from_slice(json).or_else(|cause| {
        let version = serde_json::from_slice::<serde_json::Value>(json).ok().and_then(|lock| lock["version"].as_u64());
        if let Some(version) = version.filter(|version| *version > VERSION) {
            fail!("{} has format {version}, and this pinion reads {VERSION}; upgrade pinion.", path.display());
        }
        Err(broken(&cause))
    })
}

pub(crate) fn write_lock(path: &Path, lock: &impl Serialize, mode: u32) -> Result<()> {
    let write = || {
        // A repository can put a link in the place of its lock file, so none is followed.
        let text = serde_json::to_string_pretty(lock)? + "\n";
        pinion_files::Draft::holding(path, mode, text.as_bytes())?.replace().map(drop)
    };
    write().map_err(|cause| Error::unwritable(path, cause))
}
