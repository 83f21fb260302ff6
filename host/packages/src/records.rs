//! Both lock files together, and which packages they put in effect.

use std::path::PathBuf;

use serde::Serialize;

use crate::lock::{Lock, Package, Pin, ProjectLock};
use crate::{Error, Places, Scope, lock_file};

/// Whether a package is loaded, and if not, why.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    /// It is loaded.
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
    /// `None` if there is no project.
    pub project_file: Option<PathBuf>,
    pub project: ProjectLock,
    /// A file that cannot be read counts as empty, and must not be written.
    pub user_problem: Option<Error>,
    pub project_problem: Option<Error>,
}

impl<'a> Records<'a> {
    pub fn read(places: &'a Places) -> Self {
        let project_file = places.project_lock();
        let lock = lock_file::read_user(places);
        let project = project_file.as_deref().map_or_else(|| Ok(ProjectLock::default()), lock_file::read_project);
        let (user_problem, project_problem) = (lock.as_ref().err().cloned(), project.as_ref().err().cloned());
        let (lock, project) = (lock.unwrap_or_default(), project.unwrap_or_default());
        Self { places, lock, project_file, project, user_problem, project_problem }
    }

    /// For a change in `scope`.
    pub fn read_intact(places: &'a Places, scope: Scope) -> crate::Result<Self> {
        let records = Self::read(places);
        let project_problem = records.project_problem.clone().filter(|_| scope == Scope::Project);
        records.user_problem.clone().or(project_problem).map_or(Ok(records), Err)
    }

    pub fn packages(&self, scope: Scope) -> &[Package] {
        let is_left_out = scope == Scope::Project && self.project_file.is_none();
        if is_left_out { &[] } else { self.lock.packages(scope, self.places) }
    }

    pub fn named(&self, scope: Scope, name: &str) -> Option<&Package> {
        self.packages(scope).iter().find(|package| package.is_named(name))
    }

    /// In load order.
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

    /// As far as the lock files can tell, so never `Changed`.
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
