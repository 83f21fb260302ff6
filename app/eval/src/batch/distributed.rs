//! Runs a batch on a fleet. Each job is a batch of one task, whose results are moved here as they come.

use std::collections::{BTreeMap, HashSet};
use std::fs;

use anyhow::{Context, Result};
use pinion::Options;
use pinion_console::signals::Stop;

use super::rows::{Row, Rows, Status};
use super::tasks::{self, Task};
use super::{Batch, add};
use crate::fleet::{Fleet, Jobs};
use crate::journal;
use crate::pool::Progress;

/// Lists the tasks of the run that is going on, in the order of their jobs. It is written last.
const PLAN: &str = "plan.json";
/// Marks a job whose row has been taken.
const GATHERED: &str = "gathered";

impl Batch {
    pub(super) async fn run_on(
        &self,
        fleet: &Fleet,
        options: &Options,
        (total, mut left): (usize, Vec<Task>),
        rows: &mut Rows,
        stop: &Stop,
    ) -> Result<Option<u8>> {
        let progress = Progress::new(total, left.len())?;
        // A run that is going on is joined first, and may lack tasks that were added since.
        loop {
            let jobs = Jobs::new(fleet, &rows.folder)?;
            let mut plan: Vec<Task> = match fs::read(jobs.folder.join(PLAN)) {
                Err(error) if error.kind() == std::io::ErrorKind::NotFound => Vec::new(),
                saved => serde_json::from_slice(&saved?)?,
            };
            if plan.is_empty() && left.is_empty() {
                return Ok(fs::remove_dir_all(&jobs.folder).map(|()| None)?);
            }
            if plan.is_empty() {
                plan = std::mem::take(&mut left);
                for (number, task) in tasks::pinned(&self.file, &plan, options).await?.iter().enumerate() {
                    fs::write(jobs.file(number, "jsonl"), serde_json::to_vec(task)?)?;
                    jobs.write(number, &jobs.file(number, "jsonl"), &[])?;
                }
                pinion_files::replace(&jobs.folder.join(PLAN), &serde_json::to_vec(&plan)?)?;
            }
            let is_open = |(number, _): &(usize, _)| !jobs.file(*number, GATHERED).exists();
            let mut open: BTreeMap<_, _> = plan.iter().enumerate().filter(is_open).collect();
            let budget = self.budget.map(|budget| budget - rows.cost);
            // Jobs start in order, so only the first few can have ended.
            let gathering = || gather(&jobs, &mut open, self.jobs * 4 + 100, rows, &progress);
            if let Some(code) = jobs.submit((plan.len(), self.jobs, budget), stop, gathering).await? {
                return Ok(Some(code));
            }
            gather(&jobs, &mut open, usize::MAX, rows, &progress)?;
            for (number, task) in open {
                let row = match fs::read_to_string(jobs.file(number, "error")) {
                    Ok(complaint) => Row::unrun(task, Status::Error, complaint.trim().into()),
                    Err(_) if self.budget.is_some_and(|budget| rows.cost >= budget) => Row::over_budget(task),
                    Err(_) => Row::unrun(task, Status::Error, "The run was cancelled.".into()),
                };
                add(row, rows, &progress)?;
            }
            let tried: HashSet<_> = plan.iter().map(|task| (&task.id, task.fingerprint())).collect();
            left.retain(|task| !tried.contains(&(&task.id, task.fingerprint())));
            fs::remove_file(jobs.folder.join(PLAN)).and_then(|()| fs::remove_dir_all(&jobs.folder))?;
        }
    }
}

/// Takes the results of the first `most` open jobs, if they have any.
fn gather(
    jobs: &Jobs,
    open: &mut BTreeMap<usize, &Task>,
    most: usize,
    rows: &mut Rows,
    progress: &Progress,
) -> Result<()> {
    for (number, task) in Vec::from_iter(open.iter().take(most).map(|(number, task)| (*number, *task))) {
        let out = jobs.file(number, "out");
        let Some(row) = journal::read::<Row>(&out)?.pop().filter(|row| row.id == task.id) else { continue };
        let (from, to) = (out.join(&task.id), rows.folder.join(&task.id));
        for entry in from.read_dir().into_iter().flatten() {
            let (name, cannot) = (entry?.file_name(), || format!("Cannot move the results of {}", task.id));
            _ = fs::remove_dir_all(to.join(&name));
            fs::create_dir_all(&to).and_then(|()| fs::rename(from.join(&name), to.join(&name))).with_context(cannot)?;
        }
        if !rows.is_done(task) {
            add(Row { fingerprint: task.fingerprint(), ..row }, rows, progress)?;
        }
        fs::write(jobs.file(number, GATHERED), "")?;
        open.remove(&number);
    }
    Ok(())
}
