//! One lane of a tree, where a conversation goes on.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use crate::lanes::{LaneId, LaneRecord};
use crate::projection::{apply_edit, message_of, project};
use crate::{Body, Error, Kind, MAIN_LANE, NodeId, Projected, Record, Result, Tree};

/// A lane's leaf and its context. The context is kept up to date, so adding to it costs the same at any length.
pub struct Branch {
    tree: Arc<Mutex<Tree>>,
    name: String,
    lane: LaneId,
    leaf: Option<NodeId>,
    context: Vec<Projected>,
    landmarks: Landmarks,
}

impl Branch {
    /// Goes on in the main lane.
    pub fn main(tree: Tree) -> Result<Self> {
        Self::open(Arc::new(Mutex::new(tree)), MAIN_LANE)
    }

    /// Goes on from the head of the lane `name`. A new lane begins at the main one's.
    pub fn open(shared: Arc<Mutex<Tree>>, name: &str) -> Result<Self> {
        let mut tree = shared.lock().unwrap();
        let lane = tree.lanes.named(name);
        let leaf = tree.lanes.head(lane).or(tree.lanes.head(LaneId::default()));
        // A session that was begun in a named lane has no main one yet, and `-c` should not find it empty.
        let leaf = leaf.or(tree.last().filter(|_| name == MAIN_LANE));
        let context = project(&mut tree, leaf)?;
        if !tree.lanes.open.insert(lane) {
            return Err(Error::LaneInUse { name: name.into() });
        }
        let landmarks = Landmarks::up_to(&tree, leaf);
        drop(tree);
        Ok(Self { tree: shared, name: name.into(), lane, leaf, context, landmarks })
    }

    /// Opens another lane of the same tree.
    pub fn lane(&self, name: &str) -> Result<Self> {
        Self::open(self.tree.clone(), name)
    }

    /// The lane's name.
    pub fn name(&self) -> &str {
        &self.name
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

    /// How many of the context's first messages are no newer than its last compaction or edit.
    pub fn rewritten(&self) -> usize {
        let last = |kind| self.landmarks.of(kind, None).last().copied();
        let last_rewrite = last(Kind::Compaction).max(last(Kind::ContextEdit));
        self.context.partition_point(|projected| Some(projected.source) <= last_rewrite)
    }

    /// The records of this sort on the way to the leaf, the oldest first.
    pub fn records(&self, record: Record) -> &[NodeId] {
        self.landmarks.of(Kind::Custom, Some(record))
    }

    /// The entries since the lane began or was last moved, the newest first.
    pub fn recent(&self) -> Vec<NodeId> {
        let tree = self.tree();
        let own = |node: &NodeId| tree.lane_of(Some(*node)) == self.lane && tree.record(*node) != Some(Record::Lane);
        tree.ancestry(self.leaf).take_while(own).collect()
    }

    /// The last entry of this type on the way to the leaf.
    pub fn last_of(&self, kind: Kind) -> Result<Option<Body>> {
        let lists = self.landmarks.0.iter().filter(|(sort, _)| sort.0 == kind);
        let Some(node) = lists.filter_map(|(_, nodes)| nodes.last()).max() else { return Ok(None) };
        Ok(self.tree().entry(*node)?.map(|entry| entry.body))
    }

    /// Adds an entry, which becomes the leaf.
    pub fn append(&mut self, body: Body) -> Result<NodeId> {
        let mut tree = self.tree.lock().unwrap();
        if tree.lane_of(self.leaf) != self.lane {
            let node = tree.append(self.leaf, self.lane_record())?.0;
            self.leaf = Some(self.landmarks.add(&tree, node));
        }
        let (node, entry) = tree.append(self.leaf, body)?;
        self.leaf = Some(self.landmarks.add(&tree, node));
        match entry.body {
            Body::Compaction(_) => self.context = project(&mut tree, self.leaf)?,
            Body::ContextEdit { target_id, replacement } => {
                let source = tree.find(&target_id);
                let target = self.context.iter().rposition(|projected| Some(projected.source) == source);
                match target.filter(|index| tree.kind(self.context[*index].source) != Kind::Compaction) {
                    Some(index) if !apply_edit(&mut self.context[index], replacement.as_ref()) => {
                        self.context.remove(index);
                    }
                    Some(_) => {}
                    // The edit may bring back what an earlier one left out.
                    None => self.context = project(&mut tree, self.leaf)?,
                }
            }
            _ => self.context.extend(message_of(entry).map(|message| Projected { source: node, message })),
        }
        Ok(node)
    }

    /// Goes on from `target`, or from before the first entry. The move is saved, and no entry is lost.
    pub fn move_to(&mut self, target: Option<NodeId>) -> Result<()> {
        let mut tree = self.tree.lock().unwrap();
        let context = project(&mut tree, target)?;
        self.leaf = Some(tree.append(target, self.lane_record())?.0);
        (self.context, self.landmarks) = (context, Landmarks::up_to(&tree, self.leaf));
        Ok(())
    }

    /// Syncs the session, and leaves it so that pi would go on in the main lane.
    pub fn settle(&mut self) -> Result<()> {
        let mut tree = self.tree();
        let main = tree.lanes.head(LaneId::default());
        if main.is_some() && main != tree.last() {
            tree.append(main, Record::Leaf.holding(&serde_json::json!({})))?;
        }
        tree.sync()
    }

    fn lane_record(&self) -> Body {
        Record::Lane.holding(&LaneRecord { name: self.name.clone() })
    }
}

/// The entries on the way to a leaf by their sort, so that finding one takes no walk.
#[derive(Default)]
struct Landmarks(HashMap<(Kind, Option<Record>), Vec<NodeId>, foldhash::fast::RandomState>);

impl Landmarks {
    fn up_to(tree: &Tree, leaf: Option<NodeId>) -> Self {
        let mut landmarks = Self::default();
        tree.ancestry(leaf).for_each(|node| _ = landmarks.add(tree, node));
        landmarks.0.values_mut().for_each(|nodes| nodes.reverse());
        landmarks
    }

    fn add(&mut self, tree: &Tree, node: NodeId) -> NodeId {
        self.0.entry((tree.kind(node), tree.record(node))).or_default().push(node);
        node
    }

    fn of(&self, kind: Kind, record: Option<Record>) -> &[NodeId] {
        self.0.get(&(kind, record)).map_or(&[], |nodes| nodes)
    }
}

impl Drop for Branch {
    fn drop(&mut self) {
        if let Ok(mut tree) = self.tree.lock() {
            tree.lanes.open.remove(&self.lane);
        }
    }
}
