//! Named leaves. An entry is in its parent's lane, unless it is a lane record. A lane's last entry is its head.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::NodeId;

/// The lane of every entry that is in no other.
pub const MAIN_LANE: &str = "main";

#[derive(Serialize, Deserialize)]
pub(crate) struct LaneRecord {
    pub name: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct LaneId(u32);

pub(crate) struct Lanes {
    pub heads: indexmap::IndexMap<String, Option<NodeId>>,
    /// The lanes that a branch holds now.
    pub open: HashSet<LaneId>,
}

impl Default for Lanes {
    fn default() -> Self {
        Self { heads: [(MAIN_LANE.into(), None)].into(), open: HashSet::new() }
    }
}

impl Lanes {
    pub fn named(&mut self, name: &str) -> LaneId {
        let entry = self.heads.entry(name.into());
        let id = LaneId(entry.index() as u32);
        entry.or_default();
        id
    }

    pub fn head(&self, lane: LaneId) -> Option<NodeId> {
        self.heads[lane.0 as usize]
    }

    pub fn set_head(&mut self, lane: LaneId, head: NodeId) {
        self.heads[lane.0 as usize] = Some(head);
    }
}
