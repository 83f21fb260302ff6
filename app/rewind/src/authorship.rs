//! Tells the user's changes to files from the agent's, by whether a tool call was running when they were made.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use pinion_error::Result;
use pinion_session::{Body, Kind, NodeId, Record, Tree};
use pinion_snapshot::Change;
use pinion_types::Message;

use crate::records::{RewindRecord, SnapshotRecord};

/// The kernel stamps files from a clock that lags by up to one tick.
const CLOCK_LAG_MS: u64 = 10;

/// The times, in milliseconds since 1970, at which pinion may have changed files.
pub(crate) struct AgentTimes(Vec<RangeInclusive<u64>>);

impl AgentTimes {
    /// Reads the entries from `first` on, whichever branch they are on.
    pub fn since(tree: &mut Tree, first: NodeId) -> Result<Self> {
        let (mut times, mut last_call, mut last_entry) = (Vec::new(), None, 0);
        for node in tree.nodes().filter(|node| *node >= first) {
            let is_rewind = tree.record(node) == Some(Record::Rewind)
                && tree.data(node)?.is_some_and(|record: RewindRecord| record.before.is_some());
            let is_needed = is_rewind || node == first || tree.kind(node) == Kind::Message;
            let Some(entry) = is_needed.then(|| tree.entry(node)).transpose()?.flatten() else { continue };
            let now = entry.unix_ms();
            let start = match &entry.body {
                Body::Message { message } if let Message::Assistant(_) = **message => {
                    last_call = Some(now);
                    None
                }
                Body::Message { message } if let Message::ToolResult(_) = **message => last_call,
                // A rewind has replaced whatever the user did before it.
                _ if is_rewind => Some(last_entry),
                _ => {
                    last_call = last_call.or(Some(now));
                    None
                }
            };
            times.extend(start.map(|start: u64| start.saturating_sub(CLOCK_LAG_MS)..=now + 1));
            last_entry = now;
        }
        Ok(Self(times))
    }

    /// The changed paths below `root` that were last touched at another time.
    pub fn changed_by_user(&self, root: &Path, changes: &[Change]) -> impl Iterator<Item = PathBuf> {
        let is_users = move |change: &&Change| {
            // Of a deleted file, only its folder can tell the time.
            let touched = root.join(&change.path).ancestors().find_map(|path| path.symlink_metadata().ok());
            let time = touched.map(|found| found.ctime() as u64 * 1000 + found.ctime_nsec() as u64 / 1_000_000);
            time.is_some_and(|time| !self.0.iter().any(|range| range.contains(&time)))
        };
        changes.iter().filter(is_users).map(|change| change.path.clone())
    }
}

/// The paths that the user has changed since `prompt`. The agent may have changed them too.
pub(crate) fn changed_by_user(
    tree: &mut Tree,
    prompt: NodeId,
    plan: &pinion_snapshot::Plan,
) -> Result<BTreeSet<PathBuf>> {
    let mut paths: BTreeSet<_> = AgentTimes::since(tree, prompt)?.changed_by_user(&plan.root, &plan.changes).collect();
    let records = tree.nodes().filter(|node| *node > prompt && tree.record(*node) == Some(Record::Snapshot));
    // The first snapshot already holds the changes that its record lists.
    for node in records.skip(1).collect::<Vec<_>>() {
        let listed = tree.data(node)?.into_iter().flat_map(|record: SnapshotRecord| record.changed_by_user);
        paths.extend(listed.map(PathBuf::from));
    }
    Ok(paths)
}
