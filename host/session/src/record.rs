//! pinion's own entries. They are `custom` entries in the chain of parents, so pi steps over them.

use pinion_types::Object;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Body, NodeId, Result, Tree};

const PREFIX: &str = "pinion.";

/// What one of pinion's own entries is for. No model, listener or view of the tree is shown one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Record {
    /// A lane begins here, or was moved here.
    Lane,
    /// Holds nothing. It is the last line, which pi takes for the leaf.
    Leaf,
    /// A change to the state of a run.
    Run,
    /// The workspace's files were saved.
    Snapshot,
    /// The files and the leaf were taken back.
    Rewind,
    /// What is spent from here on counts against a new allowance of turns and cost.
    Allowance,
    /// From a later pinion.
    Other,
}

const NAMES: [(Record, &str); 6] = [
    (Record::Lane, "lane"),
    (Record::Leaf, "leaf"),
    (Record::Run, "run"),
    (Record::Snapshot, "snapshot"),
    (Record::Rewind, "rewind"),
    (Record::Allowance, "allowance"),
];

impl Record {
    /// `None` for a plugin's `customType`.
    pub fn of(custom_type: &str) -> Option<Self> {
        let name = custom_type.strip_prefix(PREFIX)?;
        Some(NAMES.iter().find(|(_, known)| *known == name).map_or(Self::Other, |(record, _)| *record))
    }

    /// The entry that holds `data`.
    pub fn holding(self, data: &impl Serialize) -> Body {
        let name = NAMES.iter().find(|(record, _)| *record == self).map_or("other", |(_, name)| name);
        let data = serde_json::to_value(data).expect("a record can be written as JSON");
        Body::Custom { custom_type: format!("{PREFIX}{name}"), data }
    }
}

impl Tree {
    /// An entry as other programs are shown it, with a parent that is no record. `None` for a record, and if it is damaged.
    pub fn shown_entry(&mut self, node: NodeId) -> Result<Option<serde_json::Value>> {
        if self.record(node).is_some() {
            return Ok(None);
        }
        let mut fields: Option<Object> = serde_json::from_slice(&self.line(node)?).ok();
        if fields.is_none() {
            fields = self.entry(node)?.and_then(|entry| serde_json::from_str(&entry.to_json()).ok());
        }
        let parent = self.shown(self.parent(node)).map(|parent| self.id(parent));
        fields.iter_mut().for_each(|fields| _ = fields.insert("parentId".into(), parent.into()));
        Ok(fields.map(Into::into))
    }

    /// What a `custom` entry holds. `None` if it is damaged, or holds something else.
    pub fn data<T: DeserializeOwned>(&mut self, node: NodeId) -> Result<Option<T>> {
        let Some(Body::Custom { data, .. }) = self.entry(node)?.map(|entry| entry.body) else { return Ok(None) };
        Ok(serde_json::from_value(data).ok())
    }
}
