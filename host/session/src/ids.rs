//! The ids of a tree's entries. They share one string, since an allocation for each would slow loading down.

use std::hash::BuildHasher;

use crate::NodeId;

#[derive(Default)]
pub(crate) struct Ids {
    text: String,
    ends: Vec<usize>,
    indexed: usize,
    table: hashbrown::HashTable<NodeId>,
    hasher: foldhash::fast::RandomState,
}

impl Ids {
    /// Names the next node. It can be found once it is indexed.
    pub fn push(&mut self, id: &str) {
        self.text.push_str(id);
        self.ends.push(self.text.len());
    }

    /// Indexes the new ids, which is much faster for many at once. Of two nodes with one id, the later wins.
    pub fn index(&mut self) -> &Self {
        let id_of = |node: &NodeId| slice(&self.text, &self.ends, *node);
        let hash = |node: &NodeId| self.hasher.hash_one(id_of(node));
        self.table.reserve(self.ends.len() - self.indexed, hash);
        for node in (self.indexed as u32..self.ends.len() as u32).map(NodeId) {
            self.table.entry(hash(&node), |other| id_of(other) == id_of(&node), hash).insert(node);
        }
        self.indexed = self.ends.len();
        self
    }

    pub fn get(&self, node: NodeId) -> &str {
        slice(&self.text, &self.ends, node)
    }

    pub fn find(&self, id: &str) -> Option<NodeId> {
        self.table.find(self.hasher.hash_one(id), |node| self.get(*node) == id).copied()
    }
}

fn slice<'a>(text: &'a str, ends: &[usize], NodeId(index): NodeId) -> &'a str {
    &text[index.checked_sub(1).map_or(0, |before| ends[before as usize])..ends[index as usize]]
}
