//! How much an agent may do before it has to stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use pinion_agent::Hook;
use pinion_error::{Error, Result};
use pinion_history::{History, Spent, prompt_at};
use pinion_session::{Body, Kind, Record};
use pinion_types::{Limit, Message};

/// Limits on what follows from one prompt: its run, the queued messages, plugins' prompts and subagents.
///
/// They are checked between turns, so the reply that passes the cost is still paid for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Budget {
    /// How many replies. Failed requests and children's replies do not count.
    pub turns: Option<u32>,
    /// US dollars at the models' listed prices, with compactions, plugins' questions and children.
    pub cost: Option<f64>,
    /// Makes them hold for all prompts together, for as long as the session is open.
    pub spans_prompts: bool,
}

impl Budget {
    fn reached(&self, spent: Spent) -> Option<Limit> {
        let is_out_of_money = self.cost.is_some_and(|most| spent.usage.cost.total >= most);
        let is_out_of_turns = self.turns.is_some_and(|most| spent.turns >= most);
        is_out_of_money.then_some(Limit::Cost).or(is_out_of_turns.then_some(Limit::Turns))
    }

    /// A sentence on the run that has reached `limit`.
    pub fn explain(&self, limit: Limit) -> String {
        match limit {
            Limit::Turns if self.turns == Some(1) => "The run stopped at its limit of 1 turn.".into(),
            Limit::Turns => format!("The run stopped at its limit of {} turns.", self.turns.unwrap_or_default()),
            Limit::Cost => format!("The run stopped at its limit of ${}.", self.cost.unwrap_or_default()),
            Limit::Check | Limit::Stuck => "A plugin stopped the run.".into(),
        }
    }
}

/// Holds a lane to its budget, and to those of the agents that it works for.
pub struct Spending {
    pub(crate) budget: Budget,
    history: Arc<History>,
    parent: Option<Arc<Self>>,
    /// The next run that is resumed goes on with what is left of its allowance.
    keeps_allowance: AtomicBool,
}

impl Spending {
    pub(crate) fn new(budget: Budget, history: Arc<History>, parent: Option<Arc<Self>>) -> Arc<Self> {
        Arc::new(Self { budget, history, parent, keeps_allowance: false.into() })
    }

    pub(crate) fn own_limit(&self) -> Option<Limit> {
        self.budget.reached(*self.history.spent.lock().unwrap())
    }

    /// Fails if a limit is reached, so that no run may begin.
    pub fn check(&self) -> Result<()> {
        self.limit().map_or(Ok(()), |limit| Err(Error::OverBudget { limit, explanation: self.budget.explain(limit) }))
    }

    /// Fails with a sentence if this lane or one above it has reached its limit on cost.
    pub(crate) fn check_cost(&self) -> Result<(), String> {
        if self.own_limit() == Some(Limit::Cost) {
            return Err(self.budget.explain(Limit::Cost));
        }
        self.parent.as_ref().map_or(Ok(()), |parent| parent.check_cost())
    }

    /// Begins a new allowance, unless the budget spans prompts.
    pub(crate) fn renew(&self) {
        if !self.budget.spans_prompts {
            *self.history.spent.lock().unwrap() = Spent::default();
        }
    }

    /// Whether the run that is being resumed goes on with a recalled allowance. That holds for one run.
    pub fn take_kept_allowance(&self) -> bool {
        self.keeps_allowance.swap(false, Ordering::Relaxed)
    }

    /// Notes in the session that an allowance begins, if nothing of it is spent yet.
    pub fn record_allowance(&self) -> Result<()> {
        let (Budget { turns, cost, spans_prompts }, spent) = (self.budget, *self.history.spent.lock().unwrap());
        let is_whole = spent.turns == 0 && spent.usage == Default::default();
        if is_whole && !spans_prompts && (turns.is_some() || cost.is_some()) {
            self.history.branch().append(Record::Allowance.holding(&serde_json::json!({})))?;
        }
        Ok(())
    }

    /// Counts what the session shows as spent since the last allowance began, or else since the last prompt.
    pub fn recall_allowance(&self) -> Result<()> {
        let (branch, mut spent) = (self.history.branch(), Spent::default());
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
        *self.history.spent.lock().unwrap() = spent;
        self.keeps_allowance.store(true, Ordering::Relaxed);
        Ok(())
    }
}

/// The agent ends a run between two turns once a limit is reached.
impl Hook for Spending {
    /// Only a parent's cost counts, since one with no turn left waits for its children.
    fn limit(&self) -> Option<Limit> {
        self.own_limit().or_else(|| self.check_cost().err().map(|_| Limit::Cost))
    }
}
