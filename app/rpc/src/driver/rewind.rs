//! Plans and applies a rewind to before a prompt.

use std::path::Path;
use std::time::Duration;

use pinion::snapshot::{Action, Contents};
use pinion::types::text_of;
use pinion::{AgentSession, Error, Result, RewindPlan, RewindScope};
use similar::TextDiff;

use super::Driver;
use crate::HistoryChange;
use crate::answer::{ChangedFile, RewindPoint, Rewound, RewoundFile};

const MAX_PATCHES_BYTES: usize = 4 << 20;
/// After this long, a file's diff is still right, and may be longer than it has to be.
const DIFF_TIMEOUT: Duration = Duration::from_millis(200);

impl From<pinion::RewindPoint> for RewindPoint {
    fn from(pinion::RewindPoint { id, prompt, has_snapshot }: pinion::RewindPoint) -> Self {
        Self { entry_id: id, text: text_of(&prompt.content.0), timestamp: prompt.timestamp, has_snapshot }
    }
}

impl From<&RewindPlan> for Rewound {
    fn from(plan: &RewindPlan) -> Self {
        let file = |path: &Path, action: &str, reason| RewoundFile {
            path: path.to_string_lossy().into(),
            action: action.into(),
            reason,
            changed_by_user: plan.changed_by_user.contains(path),
        };
        let changes = plan.files.iter().flat_map(|files| &files.changes);
        let skipped = plan.files.iter().flat_map(|files| &files.skipped);
        let changed = changes.map(|change| file(&change.path, change.action.into(), None));
        let left = skipped.map(|left| file(&left.path, "leave", Some(left.reason.to_string())));
        Self {
            files: changed.chain(left).collect(),
            covers_files: plan.files.is_some(),
            moves_conversation: plan.moves_conversation(),
            commits: plan.commits.clone(),
        }
    }
}

impl Rewound {
    /// Compares what the two would do. A client need not send the remarks back.
    fn does_the_same(&self, other: &Self) -> bool {
        let actions = |plan: &Self| Vec::from_iter(plan.files.iter().map(|it| (it.path.clone(), it.action.clone())));
        (self.covers_files, self.moves_conversation) == (other.covers_files, other.moves_conversation)
            && actions(self) == actions(other)
    }
}

/// Lists what has happened to the files since a prompt, which is what a rewind would take back.
pub fn changes(session: &AgentSession, entry_id: &str) -> Result<Vec<ChangedFile>> {
    let (rewinder, mut room) = (session.rewinder(), MAX_PATCHES_BYTES);
    let plan = rewinder.plan(entry_id, RewindScope::Files)?;
    let file = |Contents { change, texts }| {
        let status = match change.action {
            Action::Delete => "added",
            Action::Restore => "modified",
            Action::Recreate => "deleted",
        };
        let patch = texts.filter(|_| room > 0).map(|(old, new): (String, String)| {
            TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(&old, &new).unified_diff().to_string()
        });
        room = room.saturating_sub(patch.as_ref().map_or(0, String::len));
        let changed_by_user = plan.changed_by_user.contains(&change.path);
        ChangedFile { path: change.path.to_string_lossy().into(), status: status.into(), patch, changed_by_user }
    };
    Ok(rewinder.contents(&plan)?.map(file).collect())
}

impl Driver {
    pub fn rewind(&self, plan: &RewindPlan, dry_run: Option<bool>, expected: Option<Rewound>) -> Result<Rewound> {
        let rewound = Rewound::from(plan);
        if expected.is_some_and(|expected| !expected.does_the_same(&rewound)) {
            let problem = "Other files have changed since this rewind was planned. Run the rewind again.";
            return Err(Error::Invalid(problem.into()));
        }
        if dry_run != Some(true) {
            self.session().rewind(plan)?;
            self.publish_history(HistoryChange::Moved);
        }
        Ok(rewound)
    }
}
