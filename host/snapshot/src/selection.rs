//! The paths that a partial snapshot covers.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::tree::{Node, REST, Tree};

/// Paths below the workspace, with the folders on the way to them. One that the snapshot lacks did not exist.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Selection(BTreeSet<OsString>);

impl Selection {
    /// `None` for the root of a whole snapshot.
    pub(crate) fn of(root: &Tree) -> Option<Selection> {
        if let Node::Selection(selection) = root.get(OsStr::new(REST))? { Some(selection.clone()) } else { None }
    }

    pub(crate) fn add(&mut self, path: &Path) {
        self.0.extend(path.ancestors().map(Path::as_os_str).filter(|path| !path.is_empty()).map(Into::into));
    }

    pub(crate) fn union(mut self, other: &Selection) -> Selection {
        self.0.extend(other.0.iter().cloned());
        self
    }

    pub(crate) fn covers(&self, path: &Path) -> bool {
        self.0.contains(path.as_os_str())
    }

    /// Makes `root` that of a partial snapshot.
    pub(crate) fn mark(self, root: &mut Tree) {
        root.insert(REST.into(), Node::Selection(self));
    }
}
