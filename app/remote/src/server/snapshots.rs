//! Carries out the calls on snapshots.

use std::sync::Arc;

use pinion_rewind::SavedFiles;
use pinion_snapshot::{Contents, Plan, Restore};
use tokio_util::sync::CancellationToken;

use super::session::Session;
use super::uplink::{Outcome, blocking, reply};
use crate::protocol::{Fault, SnapshotAction, flip_age};

/// A dialog holds one plan, and each client of a server can have one open.
const KEPT_PLANS: usize = 16;
/// A diff of more is cut short anyway.
const MAX_CONTENTS_BYTES: usize = 32 << 20;

impl Session {
    pub(super) async fn on_snapshot(self: Arc<Self>, action: SnapshotAction, cancelled: CancellationToken) -> Outcome {
        let SnapshotAction::Take(earlier) = action else {
            return blocking(move || self.on_saved(action, &cancelled)).await;
        };
        let mut taken = self.files.clone().take(earlier).await.map_err(Fault::Failed)?;
        taken.iter_mut().flat_map(|taken| &mut taken.changed).for_each(|(_, time)| *time = flip_age(*time));
        reply(&taken)
    }

    fn on_saved(&self, action: SnapshotAction, cancelled: &CancellationToken) -> Outcome {
        let files = &self.files;
        match action {
            SnapshotAction::Take(_) => unreachable!("it does not block"),
            SnapshotAction::IsSavedAlone(real, is_partial) => reply(&files.is_saved_alone(&real, is_partial)),
            SnapshotAction::TakePath(real) => reply(&files.take_path(&real)?),
            SnapshotAction::IsPartial(id) => reply(&files.is_partial(&id)?),
            SnapshotAction::Combine(ids) => reply(&files.combine(&ids)?),
            SnapshotAction::Plan(id, unfinished) => {
                let (plan, mut times) = files.plan(&id, unfinished.as_ref())?;
                times.iter_mut().for_each(|(_, time)| *time = flip_age(*time));
                let (outcome, mut plans) = (reply(&(&plan, times)), self.plans.lock().unwrap());
                plans.push_front(plan.into());
                plans.truncate(KEPT_PLANS);
                outcome
            }
            SnapshotAction::Contents(restore) => {
                let (plan, mut bytes) = (self.plan(&restore)?, 0);
                let within_limit = |Contents { change, texts }| {
                    bytes += texts.as_ref().map_or(0, |(old, new)| old.len() + new.len());
                    Contents { change, texts: texts.filter(|_| bytes <= MAX_CONTENTS_BYTES) }
                };
                reply(&Vec::from_iter(files.contents(&plan)?.map(within_limit)))
            }
            SnapshotAction::Restore(restore) => {
                reply(&files.restore_until(&*self.plan(&restore)?, &|| cancelled.is_cancelled())?)
            }
            SnapshotAction::RemoveDrafts(killed) => reply(&files.remove_drafts(&killed)?),
            SnapshotAction::CommitsSince(age) => reply(&files.commits_since(flip_age(age))),
        }
    }

    fn plan(&self, restore: &Restore) -> Result<Arc<Plan>, Fault> {
        let plan = self.plans.lock().unwrap().iter().find(|plan| plan.restore == *restore).cloned();
        plan.ok_or_else(|| Fault::Failed("the plan is out of date; run the rewind again".into()))
    }
}
