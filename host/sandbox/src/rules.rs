//! Where writing is allowed. File tools and commands both get their answer here.

use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    Writable,
    Protected,
}

/// Real paths with the access to all beneath them. The longest match wins; in a tie, protection does.
#[derive(Clone, Debug, Default)]
pub(crate) struct Rules(Vec<(PathBuf, Access)>);

impl Rules {
    pub fn add(&mut self, real: PathBuf, access: Access) {
        self.0.push((real, access));
        // Puts a folder before its contents, so the last match is the one that wins.
        self.0.sort();
        self.0.dedup();
    }

    /// Makes `real` writable, unless it is protected.
    pub fn allow(&mut self, real: PathBuf) {
        if self.access(&real) != Some(Access::Protected) {
            self.add(real, Access::Writable);
        }
    }

    pub fn access(&self, real: &Path) -> Option<Access> {
        self.0.iter().rev().find(|(root, _)| real.starts_with(root)).map(|&(_, access)| access)
    }

    pub fn is_writable(&self, real: &Path) -> bool {
        self.access(real) == Some(Access::Writable)
    }

    /// Whether the entry can be renamed or removed, which depends on its folder.
    pub fn is_replaceable(&self, real: &Path) -> bool {
        real.parent().is_some_and(|folder| self.is_writable(folder))
    }

    /// The paths at which writing starts or stops being allowed, outermost first.
    pub fn boundaries(&self) -> Vec<(&Path, Access)> {
        let mut found: Vec<_> = (self.0.iter())
            .filter(|(path, _)| self.is_writable(path) != self.is_replaceable(path))
            .map(|(path, _)| {
                (path.as_path(), if self.is_writable(path) { Access::Writable } else { Access::Protected })
            })
            .collect();
        found.dedup();
        found
    }
}
