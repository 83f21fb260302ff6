//! Holds a lane to its budget, and to those of the agents that it works for.

use std::sync::atomic::Ordering;

use pinion_session::{Body, Kind, Record};
use pinion_types::{Limit, Message};

use super::Lane;
use crate::budget::Spent;
use crate::history::prompt_at;
use crate::{Budget, Result};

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

    pub(super) fn check_money(&self) -> std::result::Result<(), String> {
        let broke = self.lineage().find(|lane| lane.own_limit() == Some(Limit::Cost));
        broke.map_or(Ok(()), |lane| Err(lane.budget().explain(Limit::Cost)))
    }

    /// Notes in the session that an allowance begins, if nothing of it is spent yet.
    pub fn record_allowance(&self) -> Result<()> {
        let (Budget { turns, cost, spans_prompts }, spent) = (self.budget(), *self.history().spent.lock().unwrap());
        let is_whole = spent.turns == 0 && spent.usage == Default::default();
        if is_whole && !spans_prompts && (turns.is_some() || cost.is_some()) {
            self.history().branch().append(Record::Allowance.holding(&serde_json::json!({})))?;
        }
        Ok(())
    }

    /// Counts what the session shows as spent since the last allowance began, or else since the last prompt.
    pub fn recall_allowance(&self) -> Result<()> {
        let (branch, mut spent) = (self.history().branch(), Spent::default());
        let mut tree = branch.tree();
        let path: Vec<_> = tree.ancestry(branch.leaf()).collect();
        let start = path.iter().position(|node| tree.record(*node) == Some(Record::Allowance));
        for &node in &path[..start.unwrap_or(path.len())] {
            if start.is_none() && prompt_at(&mut tree, node)?.is_some_and(|prompt| !prompt.is_from_host()) {
                break;
            }
            spent.usage += tree.spent_in(node)?;
            if tree.kind(node) == Kind::Message
                && let Some(Body::Message { message }) = tree.entry(node)?.map(|entry| entry.body)
                && let Message::Assistant(reply) = &*message
            {
                spent.turns += u32::from(reply.is_complete());
            }
        }
        *self.history().spent.lock().unwrap() = spent;
        self.keeps_allowance.store(true, Ordering::Relaxed);
        Ok(())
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
