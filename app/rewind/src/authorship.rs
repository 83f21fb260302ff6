//! Tells the user's changes to files from the agent's, by whether a tool call was running when they were made.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use pinion_error::Result;
use pinion_session::{Body, Kind, NodeId, Record, Tree};
use pinion_types::Message;

use crate::files::ChangeTimes;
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

    /// The changed paths that were last touched at another time.
    pub fn changed_by_user(&self, changes: ChangeTimes) -> impl Iterator<Item = String> {
        let by_user = changes.into_iter().filter(|(_, time)| !self.0.iter().any(|range| range.contains(time)));
        by_user.map(|(path, _)| path)
    }
}

/// The paths that the user has changed since `prompt`. The agent may have changed them too.
pub(crate) fn changed_by_user(tree: &mut Tree, prompt: NodeId, changes: ChangeTimes) -> Result<BTreeSet<PathBuf>> {
    let mut paths: BTreeSet<_> = AgentTimes::since(tree, prompt)?.changed_by_user(changes).map(PathBuf::from).collect();
    let records = tree.nodes().filter(|node| *node > prompt && tree.record(*node) == Some(Record::Snapshot));
    // The first snapshot already holds the changes that its record lists.
    for node in records.skip(1).collect::<Vec<_>>() {
        let listed = tree.data(node)?.into_iter().flat_map(|record: SnapshotRecord| record.changed_by_user);
        paths.extend(listed.map(PathBuf::from));
    }
    Ok(paths)
}
