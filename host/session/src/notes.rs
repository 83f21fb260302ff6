//! Labels and the session's name. They hold for the whole tree, and the last entry on each wins.

use std::collections::BTreeMap;

use crate::{Body, Kind, NodeId, Result, Tree};

impl Tree {
    /// The bookmarks.
    pub fn labels(&mut self) -> Result<BTreeMap<NodeId, String>> {
        let mut labels = BTreeMap::new();
        for node in self.nodes() {
            if self.kind(node) == Kind::Label
                && let Some(Body::Label { target_id, label }) = self.entry(node)?.map(|entry| entry.body)
                && let Some(target) = self.find(&target_id)
            {
                match label.filter(|label| !label.is_empty()) {
                    Some(label) => labels.insert(target, label),
                    None => labels.remove(&target),
                };
            }
        }
        Ok(labels)
    }

    /// What the user calls the session.
    pub fn name(&mut self) -> Result<Option<String>> {
        let Some(node) = self.nodes().rfind(|node| self.kind(*node) == Kind::SessionInfo) else { return Ok(None) };
        let Some(Body::SessionInfo { name }) = self.entry(node)?.map(|entry| entry.body) else { return Ok(None) };
        Ok(name.filter(|name| !name.trim().is_empty()))
    }
}
