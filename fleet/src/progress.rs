//! Decides which job of a run may start. It is all that one workflow hands to the next.

use serde::{Deserialize, Serialize};

/// Temporal allows a workflow 2,000 pending activities, and the history has to hold the retries of those that run.
pub const MOST_JOBS: usize = 1000;

#[derive(Clone, Serialize, Deserialize)]
pub struct Progress {
    /// The run's folder.
    pub run: String,
    count: u32,
    next: u32,
    jobs: usize,
    /// How many jobs may run now. It is between 1 and `jobs`.
    window: usize,
    budget: Option<f64>,
    spent: f64,
}

/// What a job prints when it ends.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    pub cost: f64,
    pub rate_limited: bool,
}

impl Progress {
    pub fn new(run: String, count: u32, jobs: usize, budget: Option<f64>) -> Self {
        let jobs = jobs.clamp(1, MOST_JOBS);
        Self { run, count, next: 0, jobs, window: jobs, budget, spent: 0.0 }
    }

    pub fn budget_left(&self) -> Option<f64> {
        self.budget.map(|budget| budget - self.spent)
    }

    pub fn can_pay(&self) -> bool {
        self.budget_left().is_none_or(|left| left > 0.0)
    }

    /// Whether a job is left that will start once there is room.
    pub fn has_more(&self) -> bool {
        self.next < self.count && self.can_pay()
    }

    /// Takes the next job's number, if it may start beside `running` others.
    pub fn take(&mut self, running: usize) -> Option<u32> {
        (self.has_more() && running < self.window).then(|| {
            self.next += 1;
            self.next - 1
        })
    }

    pub fn record(&mut self, usage: Usage, has_result: bool) {
        self.spent += usage.cost;
        if usage.rate_limited {
            self.window = (self.window / 2).max(1);
        } else if has_result {
            self.window = (self.window + 1).min(self.jobs);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_window_halves_at_a_rate_limit_and_grows_by_one() {
        let mut progress = Progress::new("/run".into(), 100, 5, None);
        let (limited, clean, failed) = ((true, true), (false, true), (false, false));
        let windows = [clean, limited, limited, limited, failed, clean, clean].map(|(rate_limited, has_result)| {
            progress.record(Usage { cost: 0.0, rate_limited }, has_result);
            progress.window
        });
        assert_eq!(windows, [5, 2, 1, 1, 1, 2, 3]);
        assert_eq!([progress.take(3), progress.take(2)], [None, Some(0)]);
    }
}
