//! The plugin files that were named for this run, at its start or since.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use crate::plugins::gather::Candidate;
use crate::{Options, ResourceChoice};

/// Each with the version to begin with, if it was named after the start. That version holds its grants.
#[derive(Clone)]
pub(crate) struct NamedFiles(IndexMap<PathBuf, Vec<Candidate>>);

impl NamedFiles {
    pub fn of(options: &Options) -> Self {
        Self(options.plugins.paths.iter().map(|path| (options.resolve(path), Vec::new())).collect())
    }

    pub fn add(&mut self, path: PathBuf, candidates: Vec<Candidate>) {
        self.0.insert(path, candidates);
    }

    pub fn remove(&mut self, path: &Path) {
        self.0.shift_remove(path);
    }

    pub fn has(&self, path: &Path) -> bool {
        self.0.contains_key(path)
    }

    /// The path by which the user has named this plugin, if they have.
    pub fn naming(&self, candidate: &Candidate) -> Option<&PathBuf> {
        let holds = |named: &Path| named.canonicalize().is_ok_and(|real| candidate.path.starts_with(real));
        self.0.keys().rfind(|named| **named == candidate.path || candidate.plugin.script().is_some() && holds(named))
    }

    pub fn applied_to(&self, options: &Options) -> Options {
        let plugins = ResourceChoice { paths: self.0.keys().cloned().collect(), ..options.plugins };
        Options { plugins, ..options.clone() }
    }

    /// `running`, and then the versions that are to begin.
    pub fn with_versions(&self, running: &[Candidate]) -> Vec<Candidate> {
        running.iter().chain(self.0.values().flatten()).cloned().collect()
    }
}
