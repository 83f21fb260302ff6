//! What a restore would do.

use std::ffi::OsString;
use std::path::PathBuf;

use rustix::fs::RawMode;
use serde::{Deserialize, Serialize};

use crate::SnapshotId;
use crate::id::{Content, Digest};

/// What restoring a snapshot would do to the workspace as it was when the plan was made.
///
/// Only the process that made a plan can carry it out, so its serialised form is for showing it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Plan {
    /// The folder that the paths start at.
    pub root: PathBuf,
    /// The changes, in order of path. A folder is listed only if nothing inside it implies the change.
    pub changes: Vec<Change>,
    /// What differs, or may differ, and is left as it is.
    pub skipped: Vec<Skipped>,
    /// The changes, and those of the unfinished restore that this one follows.
    pub all_changes: Vec<Change>,
    /// What to keep until the plan is carried out, for the case that it is cut short.
    pub restore: Restore,
    /// The snapshot that the unfinished restore began at.
    #[serde(skip)]
    pub(crate) earlier: Option<Digest>,
    #[serde(skip)]
    pub(crate) steps: Vec<Step>,
}

impl Plan {
    /// A snapshot of the workspace as the plan found it, less what an unfinished restore had done. Restoring that
    /// undoes the restore.
    pub fn before(&self) -> &SnapshotId {
        &self.restore.before
    }
}

/// The two ends of a restore.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Restore {
    /// The workspace as it was.
    pub before: SnapshotId,
    /// The workspace as it is to be.
    pub target: SnapshotId,
}

/// One line of a [`Plan`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// The path, relative to the workspace.
    #[serde(serialize_with = "as_text")]
    pub path: PathBuf,
    /// What happens to it.
    pub action: Action,
}

/// What a changed path holds at the two ends of a [`Plan`]. A link counts as its target, and what is absent as empty.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Contents {
    /// The path, and what a restore would do to it.
    pub change: Change,
    /// The text in the snapshot, and the text now. It is `None` if either is too large, or is not UTF-8.
    pub texts: Option<(String, String)>,
}

/// What a restore does to a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Action {
    /// Its content, mode or kind differs from the snapshot's.
    Restore,
    /// It is in the snapshot only.
    Recreate,
    /// It is in the workspace only.
    Delete,
}

/// Something that a restore cannot take back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Skipped {
    /// The path, relative to the workspace.
    #[serde(serialize_with = "as_text")]
    pub path: PathBuf,
    /// The reason, such as "it is unreadable".
    pub reason: String,
}

/// serde refuses a path that is not UTF-8.
fn as_text<S: serde::Serializer>(path: &std::path::Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

/// What a path is, short of what is inside a folder.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum State {
    Absent,
    File { mode: RawMode, content: Content },
    Link { target: OsString },
    Folder { mode: RawMode },
}

/// The change to one path. `from` equals `to` for a folder that only has changes inside.
#[derive(Debug)]
pub(crate) struct Step {
    /// The path, relative to the workspace.
    pub(crate) path: PathBuf,
    pub(crate) from: State,
    pub(crate) to: State,
    pub(crate) inside: Vec<Step>,
}

impl Step {
    pub(crate) fn change(&self) -> Option<Change> {
        let action = match (&self.from, &self.to) {
            (State::Absent, _) | (_, State::Absent) if !self.inside.is_empty() => return None,
            (State::Absent, _) => Action::Recreate,
            (_, State::Absent) => Action::Delete,
            _ => Action::Restore,
        };
        Some(Change { path: self.path.clone(), action })
    }
}

/// The steps at every depth that change their own path.
pub(crate) fn flatten(steps: &[Step]) -> Vec<&Step> {
    let with_inside =
        |step| [step].into_iter().filter(|step: &&Step| step.from != step.to).chain(flatten(&step.inside));
    steps.iter().flat_map(with_inside).collect()
}

pub(crate) fn changes(steps: &[Step]) -> Vec<Change> {
    flatten(steps).into_iter().filter_map(Step::change).collect()
}
