//! The snapshots that the other machine keeps of its workspace.

use std::path::Path;
use std::sync::Arc;

use futures::future::{BoxFuture, FutureExt};
use pinion_rewind::{ChangeTimes, SavedFiles, Taken};
use pinion_snapshot::{Contents, Error, Plan, Restore, SnapshotId};

use super::RemoteSession;
use crate::client::connection::Patience;
use crate::protocol::{Fault, Request, SnapshotAction, flip_age};

impl SavedFiles for RemoteSession {
    fn take(self: Arc<Self>, earlier: Option<SnapshotId>) -> BoxFuture<'static, Result<Option<Taken>, String>> {
        let (connection, id) = self.current();
        // The request has to be on its way before this returns, unless a new helper has to be started for it.
        let request = move |id| Request::In(id, SnapshotAction::Take(earlier.clone()).into());
        let sent = (!connection.is_gone()).then(|| connection.call(request(id)));
        let taking = async move {
            let mut taken: Option<Taken> = match sent {
                Some(sent) => sent.await,
                None => self.live_async().await.map(|(connection, id)| connection.call(request(id)))?.await,
            }?;
            taken.iter_mut().flat_map(|taken| &mut taken.changed).for_each(|(_, age)| *age = flip_age(*age));
            Ok(taken)
        };
        taking.map(|taken| taken.map_err(|fault: Fault| fault.to_string())).boxed()
    }

    fn takes_in_order(&self) -> bool {
        true
    }

    fn is_saved_alone(&self, real: &Path, is_partial: bool) -> bool {
        self.wait(SnapshotAction::IsSavedAlone(real.into(), is_partial)).unwrap_or_default()
    }

    fn take_path(&self, real: &Path) -> Result<Option<SnapshotId>, Error> {
        Ok(self.wait(SnapshotAction::TakePath(real.into()))?)
    }

    fn is_partial(&self, id: &SnapshotId) -> Result<bool, Error> {
        Ok(self.ask(SnapshotAction::IsPartial(id.clone()))?)
    }

    fn combine(&self, ids: &[SnapshotId]) -> Result<SnapshotId, Error> {
        match ids {
            [only] => Ok(only.clone()),
            _ => Ok(self.ask(SnapshotAction::Combine(ids.into()))?),
        }
    }

    fn plan(&self, id: &SnapshotId, unfinished: Option<&Restore>) -> Result<(Plan, ChangeTimes), Error> {
        let (plan, mut times): (_, ChangeTimes) = self.ask(SnapshotAction::Plan(id.clone(), unfinished.cloned()))?;
        times.iter_mut().for_each(|(_, age)| *age = flip_age(*age));
        Ok((plan, times))
    }

    fn contents<'a>(&self, plan: &'a Plan) -> Result<Box<dyn Iterator<Item = Contents> + 'a>, Error> {
        Ok(Box::new(self.ask::<Vec<Contents>>(SnapshotAction::Contents(plan.restore.clone()))?.into_iter()))
    }

    fn restore_until(&self, plan: &Plan, should_stop: &dyn Fn() -> bool) -> Result<(), Error> {
        let action = SnapshotAction::Restore(plan.restore.clone());
        let restored = self.wait_until(action, Patience::WhileConnected, should_stop);
        self.inbox.cache.clear();
        restored.map_err(|fault| match fault {
            // With no reply, any part of it may be done.
            Fault::Interrupted(cause) | Fault::Unreachable(cause) => {
                Error::Interrupted { before: plan.before().clone(), cause: Error::Remote(cause).into() }
            }
            refusal => refusal.into(),
        })
    }

    fn remove_drafts(&self, killed: &Restore) -> Result<(), Error> {
        Ok(self.ask(SnapshotAction::RemoveDrafts(killed.clone()))?)
    }

    fn commits_since(&self, unix_ms: u64) -> Vec<String> {
        self.ask(SnapshotAction::CommitsSince(flip_age(unix_ms))).unwrap_or_default()
    }
}
