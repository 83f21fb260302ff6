//! Cuts the tree into chains, so that each shown entry is in exactly one.

use std::collections::HashMap;
use std::fmt;

use maud::{Markup, html};
use pinion_session::{NodeId, Result, Tree};

use crate::text::excerpt;

/// A chain of entries that ends at a lane's head or at a leaf.
pub struct Branch {
    pub name: String,
    /// The entry of an earlier branch that it follows. `None` at a root.
    pub from: Option<NodeId>,
    /// The entries, the oldest first. There is always one.
    pub entries: Vec<NodeId>,
    /// How many branches lie between it and a root.
    pub depth: usize,
}

/// Where an entry stands on the page.
#[derive(Default)]
pub struct Placement {
    pub anchor: Anchor,
    /// The index of its branch.
    pub branch: usize,
    /// The other branches that follow it.
    pub forks: Vec<usize>,
    lanes: Vec<String>,
    labels: Vec<String>,
}

impl Placement {
    pub fn is_tagged(&self) -> bool {
        !self.lanes.is_empty() || !self.labels.is_empty()
    }

    /// Its labels, and the lanes that end at it.
    pub fn tags(&self) -> Markup {
        html! {
            @for label in &self.labels { span.tag.label title="Label" { (excerpt(label)) } }
            @for lane in &self.lanes { span.tag.lane title="This lane ends here" { (excerpt(lane)) } }
        }
    }
}

/// An entry's id on the page. It is a count, since the session's own ids can be any text.
#[derive(Clone, Copy, Default)]
pub struct Anchor(usize);

impl fmt::Display for Anchor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "e{}", self.0)
    }
}

pub struct Branches {
    /// The lanes' branches come first, in the tree's order. The rest follow, the last used first.
    pub all: Vec<Branch>,
    places: HashMap<NodeId, Placement>,
}

impl Branches {
    pub fn of(tree: &mut Tree) -> Result<Self> {
        let mut branches = Self { all: Vec::new(), places: HashMap::new() };
        let shown = shown_ancestors(tree);
        let lanes: Vec<_> = tree.lanes().filter_map(|(name, head)| Some((name, *shown.get(&head)?))).collect();
        let leaves = tree.nodes().rev().filter(|node| tree.record(*node).is_none());
        let ends = lanes.iter().map(|&(name, head)| (Some(name), head)).chain(leaves.map(|leaf| (None, leaf)));
        for (lane, end) in ends {
            let ancestry = std::iter::successors(Some(end), |node| shown.get(&tree.parent(*node)?).copied());
            branches.add(lane, ancestry);
        }
        // A session that is one chain has no use for the word "main".
        if branches.all.len() > 1 || lanes.len() > 1 {
            for (name, head) in lanes {
                branches.place_mut(head).lanes.push(name.into());
            }
        }
        for (target, label) in tree.labels()? {
            if let Some(&target) = shown.get(&target) {
                branches.place_mut(target).labels.push(label);
            }
        }
        Ok(branches)
    }

    /// Makes a branch of the part of `ancestry` that is in none yet.
    fn add(&mut self, lane: Option<&str>, ancestry: impl Iterator<Item = NodeId>) {
        let mut ancestry = ancestry.peekable();
        let mut entries: Vec<_> =
            std::iter::from_fn(|| ancestry.next_if(|node| !self.places.contains_key(node))).collect();
        if entries.is_empty() {
            return;
        }
        entries.reverse();
        let (branch, from) = (self.all.len(), ancestry.next());
        for &node in &entries {
            self.places
                .insert(node, Placement { anchor: Anchor(self.places.len() + 1), branch, ..Placement::default() });
        }
        if let Some(from) = from {
            self.place_mut(from).forks.push(branch);
        }
        let depth = from.map_or(0, |from| self.all[self.place(from).branch].depth + 1);
        let name = lane.map_or_else(|| format!("branch {}", branch + 1), excerpt);
        self.all.push(Branch { name, from, entries, depth });
    }

    /// Panics for one of pinion's own records.
    pub fn place(&self, node: NodeId) -> &Placement {
        &self.places[&node]
    }

    fn place_mut(&mut self, node: NodeId) -> &mut Placement {
        self.places.get_mut(&node).expect("every shown entry is in a branch")
    }

    /// Returns `None` for one of pinion's own records.
    pub fn anchor(&self, node: NodeId) -> Option<Anchor> {
        self.places.get(&node).map(|place| place.anchor)
    }
}

/// [`Tree::shown`] for every entry at once. Asking for each would walk a long run of records again and again.
fn shown_ancestors(tree: &Tree) -> HashMap<NodeId, NodeId> {
    let mut shown = HashMap::new();
    for node in tree.nodes() {
        let nearest = match tree.record(node) {
            None => Some(node),
            Some(_) => tree.parent(node).and_then(|parent| shown.get(&parent).copied()),
        };
        shown.extend(nearest.map(|nearest| (node, nearest)));
    }
    shown
}
