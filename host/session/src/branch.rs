//! One leaf of a tree, where a conversation goes on.

use std::sync::{Arc, Mutex, MutexGuard};

use crate::projection::{message_of, project};
use crate::{Body, Kind, NodeId, Projected, Result, Tree};

/// A leaf and its context. The context is kept up to date, so adding to it costs the same at any length.
pub struct Branch {
    tree: Arc<Mutex<Tree>>,
    leaf: Option<NodeId>,
    context: Vec<Projected>,
}

impl Branch {
    /// Goes on from `leaf`, or begins a new root.
    pub fn at(tree: Arc<Mutex<Tree>>, leaf: Option<NodeId>) -> Result<Self> {
        let context = project(&mut tree.lock().unwrap(), leaf)?;
        Ok(Self { tree, leaf, context })
    }

    /// Goes on from the entry that was added last.
    pub fn at_end(tree: Tree) -> Result<Self> {
        let leaf = tree.last();
        Self::at(Arc::new(Mutex::new(tree)), leaf)
    }

    /// The tree that it belongs to.
    pub fn tree(&self) -> MutexGuard<'_, Tree> {
        self.tree.lock().unwrap()
    }

    /// The entry that the next one will follow.
    pub fn leaf(&self) -> Option<NodeId> {
        self.leaf
    }

    /// The messages that lead to the leaf.
    pub fn context(&self) -> &[Projected] {
        &self.context
    }

    /// The last entry of this type on the way to the leaf.
    pub fn last_of(&self, kind: Kind) -> Result<Option<Body>> {
        let mut tree = self.tree();
        let Some(node) = tree.ancestry(self.leaf).find(|node| tree.kind(*node) == kind) else { return Ok(None) };
        Ok(tree.entry(node)?.map(|entry| entry.body))
    }

    /// Adds an entry, which becomes the leaf.
    pub fn append(&mut self, body: Body) -> Result<NodeId> {
        let mut tree = self.tree.lock().unwrap();
        let (node, entry) = tree.append(self.leaf, body)?;
        self.leaf = Some(node);
        match entry.body {
            Body::Compaction(_) | Body::ContextEdit { .. } => self.context = project(&mut tree, self.leaf)?,
            _ => self.context.extend(message_of(entry).map(|message| Projected { source: node, message })),
        }
        Ok(node)
    }
}
