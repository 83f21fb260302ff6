//! Going back to before a prompt.

use std::path::Path;

use pinion::types::text_of;
use pinion::{AgentSession, Result, RewindPlan};

use crate::answer::{RewindPoint, Rewound, RewoundFile};

pub(super) fn points(session: &AgentSession) -> Result<Vec<RewindPoint>> {
    let describe = |pinion::RewindPoint { id, prompt, has_snapshot }| RewindPoint {
        entry_id: id,
        text: text_of(&prompt.content.0),
        timestamp: prompt.timestamp,
        has_snapshot,
    };
    Ok(session.rewinder().points()?.into_iter().map(describe).collect())
}

pub(super) fn carry_out(session: &AgentSession, plan: &RewindPlan, dry_run: Option<bool>) -> Result<Rewound> {
    if dry_run != Some(true) {
        session.rewind(plan)?;
    }
    let file = |path: &Path, action, reason| RewoundFile { path: path.to_string_lossy().into(), action, reason };
    let changed =
        plan.files.iter().flat_map(|files| &files.changes).map(|change| file(&change.path, change.action.name(), None));
    let left = plan
        .files
        .iter()
        .flat_map(|files| &files.skipped)
        .map(|left| file(&left.path, "leave", Some(left.reason.to_string())));
    Ok(Rewound { files: changed.chain(left).collect(), moves_conversation: plan.moves_conversation() })
}
