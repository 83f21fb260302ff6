//! pinion's own entries. They are `custom` entries in the chain of parents, so pi steps over them.

use serde::Serialize;

use crate::Body;

const PREFIX: &str = "pinion.";

/// What one of pinion's own entries is for. No model, listener or view of the tree is shown one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::EnumString, strum::Display)]
#[strum(serialize_all = "lowercase")]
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
    /// A request found less in the provider's cache than it could have.
    CacheMiss,
    /// A subagent has started, or has ended.
    Subagent,
    /// A record from a later pinion.
    Other,
}

impl Record {
    /// Returns `None` for a plugin's `customType`.
    pub fn of(custom_type: &str) -> Option<Self> {
        Some(custom_type.strip_prefix(PREFIX)?.parse().unwrap_or(Self::Other))
    }

    /// The entry that holds `data`.
    pub fn holding(self, data: &impl Serialize) -> Body {
        let data = serde_json::to_value(data).expect("a record can be written as JSON");
        Body::Custom { custom_type: format!("{PREFIX}{self}"), data }
    }
}
