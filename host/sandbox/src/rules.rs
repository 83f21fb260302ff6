//! Where writing is allowed. File tools and commands both get their answer here.

use std::path::{Path, PathBuf};

/// Whether a path can be written. The variants go from the loosest to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// Commands and file tools can write.
    Writable,
    /// Commands write to a layer in its place, and file tools cannot write.
    Cache,
    /// Nothing can write until the user names the path, or one in it.
    Guarded,
    /// Nothing can write, whatever the user names.
    Protected,
}

/// Real paths with the access to all beneath them. The longest match wins; in a tie, the stricter does.
#[derive(Clone, Debug, Default)]
pub struct Rules(Vec<(PathBuf, Access)>);

/// Does what `Path::starts_with` does for real paths, at a tenth of the cost. A search asks this of every file.
pub fn is_under(real: &Path, root: &Path) -> bool {
    let (path, root) = (real.as_os_str().as_encoded_bytes(), root.as_os_str().as_encoded_bytes());
    path.strip_prefix(root).is_some_and(|rest| rest.is_empty() || rest[0] == b'/' || root == b"/")
}

impl Rules {
    pub(crate) fn add(&mut self, real: PathBuf, access: Access) {
        // A folder comes before its contents, so the last match is the one that wins.
        let rank = (real.as_os_str().len(), access);
        let place = self.0.partition_point(|(path, known)| (path.as_os_str().len(), *known) <= rank);
        self.0.insert(place, (real, access));
    }

    /// Makes `real` writable, unless a rule forbids that.
    pub(crate) fn offer(&mut self, real: PathBuf) {
        if self.access(&real).is_none() {
            self.add(real, Access::Writable);
        }
    }

    /// Makes `real` writable, unless it is protected. What is guarded inside it stays so.
    pub(crate) fn allow(&mut self, real: PathBuf) {
        if self.access(&real) != Some(Access::Protected) {
            self.0.retain(|(path, _)| *path != real);
            self.add(real, Access::Writable);
        }
    }

    pub(crate) fn guard(&mut self, real: PathBuf) {
        if self.access(&real) != Some(Access::Protected) {
            self.add(real, Access::Guarded);
        }
    }

    /// Every rule, with the shortest path first.
    pub fn roots(&self) -> impl Iterator<Item = (&Path, Access)> {
        self.0.iter().map(|(root, access)| (root.as_path(), *access))
    }

    /// The rule that decides on a real path.
    pub(crate) fn find(&self, real: &Path) -> Option<(&Path, Access)> {
        self.0.iter().rev().find(|(root, _)| is_under(real, root)).map(|(root, access)| (root.as_path(), *access))
    }

    pub(crate) fn access(&self, real: &Path) -> Option<Access> {
        self.find(real).map(|(_, access)| access)
    }

    /// Whether a real path can be written.
    pub fn is_writable(&self, real: &Path) -> bool {
        self.access(real) == Some(Access::Writable)
    }

    /// Whether the entry can be renamed or removed, which depends on its folder.
    pub(crate) fn is_replaceable(&self, real: &Path) -> bool {
        real.parent().is_some_and(|folder| self.is_writable(folder))
    }

    /// The paths at which writing starts or stops being allowed, outermost first.
    pub fn boundaries(&self) -> Vec<(&Path, Access)> {
        let mut found: Vec<_> = self.0.iter().filter_map(|(path, _)| self.find(path)).collect();
        found.retain(|(path, _)| self.is_writable(path) != self.is_replaceable(path));
        found.sort();
        found.dedup();
        found
    }

    /// The boundaries at which this access begins.
    pub fn boundaries_of(&self, access: Access) -> impl Iterator<Item = &Path> {
        self.boundaries().into_iter().filter(move |(_, own)| *own == access).map(|(path, _)| path)
    }
}
