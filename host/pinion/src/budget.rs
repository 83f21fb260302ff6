//! How much an agent may do before it has to stop.

use pinion_types::{Limit, Usage};

/// Limits on what follows from one prompt: its run, the queued messages, plugins' prompts and child agents.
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

/// What counts against a budget.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Spent {
    pub turns: u32,
    pub usage: Usage,
}

impl Budget {
    pub(crate) fn reached(&self, spent: Spent) -> Option<Limit> {
        let is_out_of_money = self.cost.is_some_and(|most| spent.usage.cost.total >= most);
        let is_out_of_turns = self.turns.is_some_and(|most| spent.turns >= most);
        is_out_of_money.then_some(Limit::Cost).or(is_out_of_turns.then_some(Limit::Turns))
    }

    /// A sentence on the run that has reached `limit`.
    pub fn explain(&self, limit: Limit) -> String {
        match limit {
            Limit::Turns => format!("The run stopped at its limit of {} turn(s).", self.turns.unwrap_or_default()),
            Limit::Cost => format!("The run stopped at its limit of ${}.", self.cost.unwrap_or_default()),
        }
    }
}
