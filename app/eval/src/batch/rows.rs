//! The result of each task.

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use pinion_console::shorten;
use pinion_text::{dollars, milliseconds};
use serde::{Deserialize, Serialize};

use super::tasks::Task;
use crate::journal::{self, Journal};

/// The limit of a task that the batch's budget has stopped, or kept from starting.
pub const BUDGET: &str = "budget";
pub const PATCH: &str = "changes.patch";
pub const SESSION: &str = "session.jsonl";

/// The order is from the best to the worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Passed,
    Failed,
    Limit,
    #[default]
    Error,
}

impl Status {
    pub const ALL: [Self; 4] = [Self::Passed, Self::Failed, Self::Limit, Self::Error];

    pub fn word(self) -> &'static str {
        ["passed", "failed", "limit", "error"][self as usize]
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    pub id: String,
    pub status: Status,
    /// In US dollars, for all attempts and earlier runs together.
    pub cost: f64,
    pub duration_ms: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit: Option<String>,
    /// The agent's last words, or what went wrong.
    pub detail: String,
    pub model: String,
    /// The commit that the patch applies to.
    pub commit: String,
    /// The number of the attempt that was kept.
    pub attempt: u32,
    pub fingerprint: String,
    /// The limits on turns, cost and time that it ran under.
    #[serde(default)]
    pub limits: [Option<f64>; 3],
}

impl Row {
    /// The row of a task that has not run.
    pub fn unrun(task: &Task, status: Status, detail: String) -> Self {
        let limit = (status == Status::Limit).then(|| BUDGET.into());
        Self {
            id: task.id.clone(),
            status,
            limit,
            detail,
            fingerprint: task.fingerprint(),
            limits: task.limits(),
            ..Self::default()
        }
    }

    /// The row of a task that the budget has kept from starting.
    pub fn over_budget(task: &Task) -> Self {
        Self::unrun(task, Status::Limit, "The batch's budget is spent.".into())
    }

    pub fn is_final(&self) -> bool {
        self.status != Status::Error && self.limit.as_deref() != Some(BUDGET)
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}, {}, {}", self.id, self.status.word(), dollars(self.cost), milliseconds(self.duration_ms))?;
        if self.status == Status::Passed { Ok(()) } else { write!(f, ". {}", shorten(&self.detail, 300)) }
    }
}

/// The rows of a results folder, with the last one of each id.
pub struct Rows {
    pub folder: PathBuf,
    journal: Journal,
    by_id: HashMap<String, Row>,
    /// How many rows of each status this run has added.
    added: [usize; 4],
    /// What all of them have cost.
    pub cost: f64,
}

impl Rows {
    pub fn open(folder: &Path) -> Result<Self> {
        let journal = Journal::open(folder)?;
        let (lines, rows) = (journal::read::<serde_json::Value>(folder)?.len(), journal::read::<Row>(folder)?);
        ensure!(lines == rows.len(), "{} holds other results than a batch's. Use another --out.", folder.display());
        let by_id: HashMap<_, _> = rows.into_iter().map(|row| (row.id.clone(), row)).collect();
        let cost = by_id.values().fold(0.0, |sum, row| sum + row.cost);
        Ok(Self { folder: folder.canonicalize()?, journal, by_id, added: [0; 4], cost })
    }

    pub fn of(&self, task: &Task) -> Option<&Row> {
        self.by_id.get(&task.id).filter(|row| row.fingerprint == task.fingerprint())
    }

    pub fn is_done(&self, task: &Task) -> bool {
        self.of(task).is_some_and(|row| row.is_final() && (row.status != Status::Limit || row.limits == task.limits()))
    }

    pub fn add(&mut self, mut row: Row) -> Result<()> {
        self.cost += row.cost;
        row.cost += self.by_id.get(&row.id).map_or(0.0, |earlier| earlier.cost);
        self.journal.add(&row)?;
        self.added[row.status as usize] += 1;
        self.by_id.insert(row.id.clone(), row);
        Ok(())
    }

    pub fn tally(&self) -> String {
        format!("{} passed, {} did not, {}", self.added[0], self.added[1..].iter().sum::<usize>(), dollars(self.cost))
    }

    /// Leaves one row for each id: those of the tasks in their order, and then those of tasks that are gone.
    pub fn close(mut self, tasks: &[Task]) -> Result<Vec<Row>> {
        let own: Vec<_> = tasks.iter().filter_map(|task| self.by_id.remove(&task.id)).collect();
        let mut others = Vec::from_iter(self.by_id.values());
        others.sort_by_key(|row| &row.id);
        self.journal.replace(own.iter().chain(others)).map(|()| own)
    }
}
