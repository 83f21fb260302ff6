//! Plans and applies a rewind to before a prompt.

use std::path::Path;

use pinion::types::text_of;
use pinion::{Error, Result, RewindPlan};

use super::Driver;
use crate::HistoryChange;
use crate::answer::{RewindPoint, Rewound, RewoundFile};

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
        };
        let changes = plan.files.iter().flat_map(|files| &files.changes);
        let skipped = plan.files.iter().flat_map(|files| &files.skipped);
        let changed = changes.map(|change| file(&change.path, change.action.into(), None));
        let left = skipped.map(|left| file(&left.path, "leave", Some(left.reason.to_string())));
        Self {
            files: changed.chain(left).collect(),
            covers_files: plan.files.is_some(),
            moves_conversation: plan.moves_conversation(),
        }
    }
}

impl Driver {
    pub fn rewind(&self, plan: &RewindPlan, dry_run: Option<bool>, expected: Option<Rewound>) -> Result<Rewound> {
        let rewound = Rewound::from(plan);
        if expected.is_some_and(|expected| expected != rewound) {
            let problem = "Other files have changed since this rewind was planned. Plan it again.";
            return Err(Error::Invalid(problem.into()));
        }
        if dry_run != Some(true) {
            self.session().rewind(plan)?;
            self.publish_history(HistoryChange::Moved);
        }
        Ok(rewound)
    }
}
