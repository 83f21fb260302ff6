//! Compares two snapshots, and decides what a restore may change.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::id::Digest;
use crate::objects::Objects;
use crate::plan::{State, Step};
use crate::store::Store;
use crate::tree::{Node, REST};
use crate::{Config, Error, Skipped};

/// The steps from the snapshot `now` to the snapshot `target`, and what they leave out.
pub fn diff(config: &Config, store: &Store, now: Digest, target: Digest) -> Result<(Vec<Step>, Vec<Skipped>), Error> {
    let mut differ = Differ { config, objects: &store.objects, skipped: Vec::new() };
    let (steps, _) = differ.folder(Path::new(""), Some(now), Some(target))?;
    Ok((steps, differ.skipped))
}

struct Differ<'a> {
    config: &'a Config,
    objects: &'a Objects,
    skipped: Vec<Skipped>,
}

impl Differ<'_> {
    /// The steps inside a folder, and whether they delete all that it has now.
    fn folder(&mut self, path: &Path, now: Option<Digest>, target: Option<Digest>) -> Result<(Vec<Step>, bool), Error> {
        if now == target {
            return Ok((Vec::new(), now.is_none()));
        }
        let tree = |digest| self.objects.tree_or_empty(digest, &self.config.workspace.join(path));
        let (now, target) = (tree(now)?, tree(target)?);
        let mut steps = Vec::new();
        for name in now.keys().chain(target.keys()).collect::<BTreeSet<_>>() {
            let (now, target) = (now.get(name), target.get(name));
            if now != target && name != REST {
                steps.extend(self.entry(path.join(name), now, target)?);
            }
        }
        let is_emptied = steps.iter().filter(|step| step.to == State::Absent).count() == now.len();
        Ok((steps, is_emptied))
    }

    fn entry(&mut self, path: PathBuf, now: Option<&Node>, target: Option<&Node>) -> Result<Option<Step>, Error> {
        let is_by_choice = |node: Option<&Node>| node.is_none_or(|n| matches!(n, Node::Unsaved(w) if w.is_by_choice()));
        if is_by_choice(now) && is_by_choice(target) {
            return Ok(None);
        }
        let whole_path = self.config.workspace.join(&path);
        let ((from, now_tree), (mut to, target_tree)) = match states(self.objects, &whole_path, [now, target])? {
            [Err(why), _] => return Ok(self.skip(path, format!("it is {why}"))),
            [_, Err(why)] => return Ok(self.skip(path, format!("it was not saved, because it was {why}"))),
            [Ok(now), Ok(target)] => (now, target),
        };
        // The scan has asked about all that exists.
        if from == State::Absent && (self.config.excluded)(&whole_path) {
            return Ok(self.skip(path, "it is excluded from snapshots".into()));
        }
        let (inside, is_emptied) = self.folder(&path, now_tree, target_tree)?;
        if now_tree.is_some() && target_tree.is_none() && !is_emptied {
            if to != State::Absent {
                self.skip(path.clone(), "it is now a folder with files that are not saved".into());
            }
            to = from.clone();
        }
        Ok((from != to || !inside.is_empty()).then_some(Step { path, from, to, inside }))
    }

    fn skip(&mut self, path: PathBuf, reason: String) -> Option<Step> {
        self.skipped.push(Skipped { path, reason });
        None
    }
}

/// A node's state and a folder's listing, or why neither is known.
type Known = Result<(State, Option<Digest>), &'static str>;

/// What each of some nodes says of one path. A blob that is lost is an error, unless another of them is a copy of it.
pub(crate) fn states<const N: usize>(
    objects: &Objects,
    path: &Path,
    nodes: [Option<&Node>; N],
) -> Result<[Known; N], Error> {
    let copy_of = |id, size| {
        nodes.iter().find_map(|node| match (*node)? {
            &Node::File { content, .. } if objects.equals_blob(content, id, size) => Some(content.into()),
            _ => None,
        })
    };
    let mut states = [const { Ok((State::Absent, None)) }; N];
    for (state, node) in states.iter_mut().zip(nodes) {
        *state = match node {
            None => continue,
            Some(&Node::File { mode, content, .. }) => Ok((State::File { mode, content: content.into() }, None)),
            Some(&Node::Blob { mode, id, stamp }) => {
                let content = copy_of(id, stamp.size).or_else(|| objects.content_of(id, stamp.size));
                Ok((State::File { mode, content: content.ok_or_else(|| Error::Damaged(path.into()))? }, None))
            }
            Some(Node::Link { target }) => Ok((State::Link { target: target.clone() }, None)),
            Some(&Node::Folder { mode, tree }) => Ok((State::Folder { mode }, Some(tree))),
            Some(Node::Unsaved(why)) => Err(why.describe()),
            Some(Node::Selection(_)) => Err("no file"),
        };
    }
    Ok(states)
}
