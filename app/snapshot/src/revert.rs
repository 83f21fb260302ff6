//! Works out what the workspace would be without the part of a restore that was done before it was cut short.
//!
//! That is the state which the restore began at, unless somebody has changed a file since. Such a change is kept, or
//! the next try would overwrite it with no way back.

use std::collections::BTreeSet;
use std::path::Path;

use crate::Error;
use crate::diff::states;
use crate::id::Digest;
use crate::objects::Objects;
use crate::plan::State;
use crate::tree::{Node, REST, Selection, Tree, selection_of, subtree};

/// The root of the snapshot `now`, with each step from `before` to `target` taken back that it shows.
pub(crate) fn revert(objects: &Objects, workspace: &Path, [now, before, target]: [Digest; 3]) -> Result<Digest, Error> {
    let mut reverter = Reverter { objects, workspace, visited: Selection::default() };
    let mut root = reverter.folder(Path::new(""), [now, before, target].map(Some))?;
    if let Some(selection) = selection_of(&root) {
        root.insert(REST.into(), Node::Selection(selection.union(&reverter.visited)));
    }
    objects.put_tree(&root, None)
}

struct Reverter<'a> {
    objects: &'a Objects,
    workspace: &'a Path,
    visited: Selection,
}

impl Reverter<'_> {
    fn folder(&mut self, path: &Path, listings: [Option<Digest>; 3]) -> Result<Tree, Error> {
        let [now, before, target] = listings.map(|tree| self.objects.tree_or_empty(tree, &self.workspace.join(path)));
        let (mut now, before, target) = (now?, before?, target?);
        for name in before.keys().chain(target.keys()).filter(|name| *name != REST).collect::<BTreeSet<_>>() {
            let (found, ends) = (now.remove(name), [before.get(name), target.get(name)]);
            now.extend(self.entry(&path.join(name), found, ends)?.map(|node| (name.clone(), node)));
        }
        Ok(now)
    }

    fn entry(&mut self, path: &Path, now: Option<Node>, ends: [Option<&Node>; 2]) -> Result<Option<Node>, Error> {
        let [before, target] = ends;
        if before == target {
            return Ok(now);
        }
        let whole_path = self.workspace.join(path);
        // A restore leaves alone what is not saved.
        let [Ok((found, _)), Ok(from), Ok(to)] = states(self.objects, &whole_path, [now.as_ref(), before, target])?
        else {
            return Ok(now);
        };
        if from == to {
            return Ok(now);
        }
        self.visited.add(path);
        // On the way from one kind of file to another, there is none.
        let is_restored = found == to.0 || found == State::Absent;
        let listings = [now.as_ref(), before, target].map(subtree);
        let (mode, tree) = match (from.0, found, to.0) {
            (State::Folder { mode }, State::Folder { .. }, _) => (mode, self.folder(path, listings)?),
            (State::Folder { mode }, ..) if is_restored => (mode, self.folder(path, listings)?),
            (_, State::Folder { mode }, State::Folder { .. }) => match self.folder(path, listings)? {
                added if added.is_empty() => return Ok(before.cloned()),
                added => (mode, added),
            },
            _ => return Ok(if is_restored { before.cloned() } else { now }),
        };
        Ok(Some(Node::Folder { mode, tree: self.objects.put_tree(&tree, None)? }))
    }
}
