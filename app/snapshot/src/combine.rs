//! Makes one snapshot of several partial ones. Each path is as the first that covers it has it.

use std::collections::BTreeSet;
use std::path::Path;

use crate::Error;
use crate::id::Digest;
use crate::objects::Objects;
use crate::tree::{Node, REST, Selection, Tree, selection_of, subtree};

/// One snapshot's listing of a folder, and what that snapshot covers if it is partial.
type Layer<'a> = (Option<Digest>, Option<&'a Selection>);

/// Returns the combined root, which is partial unless one of the roots is whole.
pub(crate) fn combine(objects: &Objects, workspace: &Path, roots: &[Digest]) -> Result<Digest, Error> {
    let selections = roots.iter().map(|root| Ok(selection_of(&objects.tree_or_empty(Some(*root), workspace)?)));
    let selections: Vec<_> = selections.collect::<Result<_, Error>>()?;
    let layers: Vec<_> = roots.iter().zip(&selections).map(|(root, covered)| (Some(*root), covered.as_ref())).collect();
    let mut root = folder(objects, workspace, Path::new(""), &layers)?;
    if let Some(all) = selections.iter().try_fold(Selection::default(), |all, one| Some(all.union(one.as_ref()?))) {
        root.insert(REST.into(), Node::Selection(all));
    }
    objects.put_tree(&root, None)
}

fn folder(objects: &Objects, workspace: &Path, path: &Path, layers: &[Layer]) -> Result<Tree, Error> {
    let trees = layers.iter().map(|(tree, _)| objects.tree_or_empty(*tree, &workspace.join(path)));
    let (trees, mut combined) = (trees.collect::<Result<Vec<_>, _>>()?, Tree::new());
    for name in trees.iter().flat_map(Tree::keys).filter(|name| *name != REST).collect::<BTreeSet<_>>() {
        let path = path.join(name);
        let nodes = trees.iter().zip(layers).map(|(tree, (_, covered))| (tree.get(name), *covered));
        let nodes: Vec<_> = nodes.filter(|(_, covered)| covered.is_none_or(|it| it.covers(&path))).collect();
        let first = nodes.first().and_then(|(node, _)| *node);
        let node = match nodes.iter().find_map(|(node, _)| *node) {
            Some(&Node::Folder { mode, .. }) if nodes.len() > 1 => {
                let inner: Vec<_> = nodes.iter().map(|(node, covered)| (subtree(*node), *covered)).collect();
                let tree = folder(objects, workspace, &path, &inner)?;
                // A folder that was not there at first stays for what somebody else has put into it since.
                let is_kept = first.is_some() || !tree.is_empty();
                is_kept.then(|| objects.put_tree(&tree, None)).transpose()?.map(|tree| Node::Folder { mode, tree })
            }
            _ => first.cloned(),
        };
        combined.extend(node.map(|node| (name.clone(), node)));
    }
    Ok(combined)
}
