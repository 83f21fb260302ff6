//! The session's records of snapshots and rewinds. Where damage may hide one, no other is taken for it.

use std::ops::Bound::{Excluded, Included, Unbounded};

use pinion_error::{Error, Result};
use pinion_session::{NodeId, Record, Tree};
use pinion_snapshot::SnapshotId;
use serde::{Deserialize, Serialize};

use crate::files::SavedFiles;

#[derive(Serialize, Deserialize)]
pub(crate) struct SnapshotRecord {
    /// This is `None` if the snapshot failed, so that a later one is not taken for this prompt's.
    #[serde(deserialize_with = "Option::deserialize")]
    pub snapshot: Option<SnapshotId>,
    /// Nothing has failed. This is no project, and each file is saved when a tool is about to change it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
    /// The paths that the user has changed since the previous snapshot.
    #[serde(rename = "changedByUser", default, skip_serializing_if = "Vec::is_empty")]
    pub changed_by_user: Vec<String>,
}

/// The record of a rewind. It stands at the leaf that was left, so it is also the way back there.
#[derive(Serialize, Deserialize)]
pub(crate) struct RewindRecord {
    pub lane: String,
    /// The files just before the rewind.
    #[serde(deserialize_with = "Option::deserialize")]
    pub before: Option<SnapshotId>,
    pub moved: bool,
}

/// The files as they were at a prompt. `None` if no call that can write has followed it.
pub(crate) fn files_at(tree: &mut Tree, prompt: NodeId, snapshots: &dyn SavedFiles) -> Result<Option<SnapshotId>> {
    let damaged = Error::Invalid(format!(
        "A line of {} after that prompt is damaged, so the earlier state of the files is unknown. Nothing was changed. \
         Rewind only the conversation, or to a later prompt.",
        tree.location()
    ));
    // Nothing was written between the prompt and the first snapshot after it, whichever branch or lane took that.
    let records: Vec<_> =
        tree.nodes().filter(|it| *it > prompt && tree.record(*it) == Some(Record::Snapshot)).collect();
    let (mut ids, mut end) = (Vec::new(), Unbounded);
    for &node in &records {
        let id = match tree.data(node)? {
            None => return Err(damaged),
            Some(SnapshotRecord { snapshot: Some(id), .. }) => id,
            Some(SnapshotRecord { partial: true, .. }) => continue,
            Some(_) => {
                let text =
                    "The files could not be saved at that prompt. Rewind only the conversation, or to a later prompt.";
                return Err(Error::Invalid(text.into()));
            }
        };
        let is_whole = !snapshots.is_partial(&id)?;
        ids.push(id);
        if is_whole {
            end = Included(node);
            break;
        }
    }
    if tree.may_hide::<SnapshotRecord>((Excluded(prompt), end))? {
        return Err(damaged);
    }
    Ok((!records.is_empty()).then(|| snapshots.combine(&ids)).transpose()?)
}

/// The last rewind of a lane whose head is `leaf`.
pub(crate) fn last_rewind(tree: &mut Tree, lane: &str, leaf: Option<NodeId>) -> Result<(NodeId, RewindRecord)> {
    let damaged = Error::Invalid(format!(
        "A line of {} that may record the last rewind is damaged, so the earlier state of the files is unknown. \
         Nothing was changed. You can still rewind to a prompt.",
        tree.location()
    ));
    let mut found = None;
    for node in tree.nodes().rev() {
        if tree.record(node) != Some(Record::Rewind) {
            continue;
        }
        let record = tree.data::<RewindRecord>(node)?;
        let record = record.filter(|record| record.lane == lane || tree.lanes().any(|(name, _)| name == record.lane));
        let Some(record) = record else { return Err(damaged) };
        // A rewind of the conversation alone has done nothing if it was cut short before it moved the leaf.
        if record.lane == lane && !(record.before.is_none() && record.moved && leaf == Some(node)) {
            found = Some((node, record));
            break;
        }
    }
    if tree.may_hide::<RewindRecord>((found.as_ref().map_or(Unbounded, |(node, _)| Excluded(*node)), Unbounded))? {
        return Err(damaged);
    }
    found.ok_or_else(|| Error::Invalid("This session has no rewind to undo.".into()))
}
