//! pinion's own entries. They are `custom` entries in the chain of parents, so pi steps over them.

use std::ops::RangeBounds;

use pinion_types::Object;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use crate::{Body, Kind, NodeId, Result, Tree};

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

    /// Whether damage may hide a record with a `T` among these entries, so that another would be taken for it.
    pub fn may_hide<T: DeserializeOwned>(&mut self, range: impl RangeBounds<NodeId>) -> Result<bool> {
        #[derive(Deserialize)]
        struct Holder<T> {
            #[serde(rename = "data")]
            _data: T,
        }
        if self.gaps.iter().any(|gap| range.contains(gap)) {
            return Ok(true);
        }
        for node in self.nodes().filter(|node| range.contains(node)) {
            let line = self.line(node)?;
            // A line that is only cut short hides nothing. Other damage can join the next line to it.
            let is_garbled = serde_json::from_slice::<IgnoredAny>(&line).is_err_and(|cause| !cause.is_eof());
            let is_unknown = matches!(self.kind(node), Kind::Custom | Kind::Unknown)
                && matches!(self.record(node), None | Some(Record::Other));
            if is_garbled || (is_unknown && serde_json::from_slice::<Holder<T>>(&line).is_ok()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// What a `custom` entry holds. `None` if it is damaged, or holds something else.
    pub fn data<T: DeserializeOwned>(&mut self, node: NodeId) -> Result<Option<T>> {
        let Some(Body::Custom { data, .. }) = self.entry(node)?.map(|entry| entry.body) else { return Ok(None) };
        Ok(serde_json::from_value(data).ok())
    }
}
