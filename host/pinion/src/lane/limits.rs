//! Holds a lane to its budget, and to those of the agents that it works for.

use std::sync::atomic::Ordering;

use pinion_types::Limit;

use super::Lane;
use crate::Budget;

impl Lane {
    pub fn budget(&self) -> Budget {
        self.parentage.as_ref().map_or(self.shared.options.budget, |parentage| parentage.budget)
    }

    pub(super) fn own_limit(&self) -> Option<Limit> {
        self.budget().reached(*self.history().spent.lock().unwrap())
    }

    /// A parent that has no turn left still waits for its children.
    pub fn limit(&self) -> Option<Limit> {
        self.own_limit().or_else(|| self.check_money().err().map(|_| Limit::Cost))
    }

    pub(super) fn check_money(&self) -> Result<(), String> {
        let broke = self.lineage().find(|lane| lane.own_limit() == Some(Limit::Cost));
        broke.map_or(Ok(()), |lane| Err(lane.budget().explain(Limit::Cost)))
    }

    /// Renews what is allowed for each prompt. Words that only join a run do not renew that run's allowance.
    pub fn heard_from_user(&self, begins_anew: bool) {
        self.plugin_prompts_in_a_row.store(0, Ordering::Relaxed);
        if begins_anew {
            self.children.started.store(0, Ordering::Relaxed);
        }
        if begins_anew && !self.budget().spans_prompts {
            *self.history().spent.lock().unwrap() = Default::default();
        }
    }
}
