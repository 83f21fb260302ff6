//! What the user's toolchains and package managers need in order to work in the sandbox.
//!
//! It says where their files are, reads their indexes and credentials for the proxy, and gives commands copies of
//! their settings without those. All of it is knowledge of particular programs, which the host does not have.

mod environment;
pub mod git_config;
mod hard_links;
mod locations;
mod places;
mod registries;

use std::fs::Metadata;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

pub use hard_links::detach_hard_links;
use pinion_sandbox::extension::{Environment, Locations, OpenFile, Resolver, Toolchains};
use pinion_sandbox::{Policy, PolicyConfig};
use registries::SettingsFile;
pub use registries::{Registries, basic_auth};

/// The user's toolchains. Their settings are read at the first use, so that starting costs little.
#[derive(Default)]
pub struct UserToolchains {
    registries: OnceLock<Registries>,
    /// The settings files of which commands get a copy, by their real paths.
    copied: OnceLock<Vec<SettingsFile>>,
}

impl UserToolchains {
    /// What the package managers and git were set to at the first call.
    pub fn registries(&self, config: &PolicyConfig) -> &Registries {
        self.registries.get_or_init(|| Registries::read(config))
    }
}

impl Toolchains for UserToolchains {
    fn locate(&self, policy: &Policy, resolver: &mut Resolver, private: &[PathBuf], opened: &[PathBuf]) -> Locations {
        let registries = self.registries(&policy.config);
        let mut files = registries.files.clone();
        files.iter_mut().for_each(|file| file.path = resolver.pin(&file.path));
        let mut found = locations::find(policy, resolver, private, registries);
        found.readable.extend(files.iter().map(|file| file.path.clone()));
        found.guarded.extend(files.iter().map(|file| file.path.clone()));
        files.retain(|file| file.text.is_some() && !opened.contains(&file.path));
        found.secrets.extend(files.iter().filter(|file| file.has_credential).map(|file| file.path.clone()));
        self.copied.get_or_init(|| files);
        found
    }

    fn configure(&self, policy: &Policy, environment: &mut Environment) -> io::Result<()> {
        let files = self.copied.get().map_or(&[][..], Vec::as_slice);
        environment::configure(policy, files, &self.registries(&policy.config).variables, environment)
    }

    fn linkable_copy(&self, policy: &Policy, path: &Path, found: &Metadata, open: &OpenFile) -> io::Result<PathBuf> {
        hard_links::linkable_copy(policy.layer()?, path, found, open)
    }
}
