//! `pinion batch`: tasks that each have a repository, a prompt and perhaps a check, and that each give a patch.

mod distributed;
mod job;
mod report;
mod rows;
mod source;
mod tasks;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use anyhow::Result;
use pinion::{Engine, Options};
use pinion_console::signals::Stop;
use pinion_console::{exit_code, print_line, report};
use pinion_text::counted;
use serde_json::json;

use self::job::Shared;
use self::rows::{Row, Rows, Status};
use self::tasks::Task;
use crate::fleet::{Fleet, Jobs, LEFT};
use crate::pool::{self, Progress};
use crate::scratch::Scratch;
use crate::throttle::Throttle;

/// A task with no other limit stops after this many replies.
const DEFAULT_TURNS: u32 = 200;

/// One run of a file of tasks.
pub struct Batch {
    /// The file, with one task on each line.
    pub file: PathBuf,
    /// The folder of the results.
    pub out: PathBuf,
    /// How many tasks run at once.
    pub jobs: usize,
    /// How often each is tried.
    pub attempts: u32,
    /// The seconds that an attempt may take, unless its task says.
    pub timeout: u32,
    /// What all tasks together may cost, in US dollars, with earlier runs into the same folder.
    pub budget: Option<f64>,
    /// The fleet that runs the tasks, if this process does not.
    pub fleet: Option<Fleet>,
    /// Whether this run is one job of a fleet's worker.
    pub is_supervised: bool,
}

impl Batch {
    /// Runs the tasks that are unfinished, and writes the report. Every task begins from `options`.
    pub async fn run(&self, options: Options) -> Result<ExitCode> {
        let (mut tasks, stop) = (tasks::read(&self.file, &options)?, pool::listen(self.is_supervised)?);
        for task in &mut tasks {
            task.max_turns = task.max_turns.or(options.budget.turns).or(Some(DEFAULT_TURNS));
            (task.max_cost, task.timeout) =
                (task.max_cost.or(options.budget.cost), task.timeout.or(Some(self.timeout)));
        }
        // A submitter that is still there holds the lock on the results.
        if let Some(fleet) = self.fleet.as_ref().filter(|fleet| fleet.cancels) {
            return Jobs::new(fleet, &self.out)?.cancel().await;
        }
        let mut rows = Rows::open(&self.out)?;
        let left: Vec<_> = tasks.iter().filter(|task| !rows.is_done(task)).cloned().collect();
        if left.len() < tasks.len() {
            report(&format!(
                "{} of {} are done in {}",
                tasks.len() - left.len(),
                counted(tasks.len(), "task"),
                self.out.display()
            ));
        }
        // A worker is told what is left of the budget.
        let throttle =
            Throttle::new(self.budget.map(|budget| if self.is_supervised { budget } else { budget - rows.cost }));
        let stopped = match &self.fleet {
            Some(fleet) => self.run_on(fleet, &options, (tasks.len(), left), &mut rows, &stop).await?,
            None => self.run_here(options, (tasks.len(), left), &mut rows, &throttle, &stop).await?,
        };
        let (folder, rows) = (rows.folder.clone(), rows.close(&tasks)?);
        if let Some(code) = stopped {
            report(if self.fleet.is_some() {
                LEFT
            } else {
                "The batch was interrupted. Run the same command to resume."
            });
            return Ok(code.into());
        }
        if self.is_supervised {
            let spent = json!({"cost": throttle.spent(), "rateLimited": throttle.was_limited.load(Ordering::Relaxed)});
            return exit_code(print_line(&spent.to_string()).map_err(Into::into));
        }
        let page = report::save_page(&folder, &self.file.file_name().unwrap_or_default().to_string_lossy(), &rows)?;
        let unfinished = tasks.len() - rows.iter().filter(|row| row.is_final()).count();
        exit_code(print_line(&format!("{}\nReport: {}", report::summary(&rows), page.display())).map_err(Into::into))?;
        let remedy = if rows.iter().any(|row| row.status == Status::Limit && !row.is_final()) {
            " with a larger --budget"
        } else {
            ""
        };
        anyhow::ensure!(
            unfinished == 0,
            "Unfinished: {}. To go on, run the same command{remedy}.",
            counted(unfinished, "task")
        );
        Ok(ExitCode::SUCCESS)
    }

    async fn run_here(
        &self,
        mut options: Options,
        (total, left): (usize, Vec<Task>),
        rows: &mut Rows,
        throttle: &Arc<Throttle>,
        stop: &Stop,
    ) -> Result<Option<u8>> {
        let scratch = Scratch::new(&options, self.jobs.min(left.len()).max(1))?;
        (options.budget.spans_prompts, options.watch) = (true, false);
        // A repository's own files could otherwise choose the model.
        options.trust_project.get_or_insert(false);
        options.engine = Some(if scratch.slots == 1 { Engine::for_one(&options) } else { Engine::new(&options) });
        let sources = tasks::check(&self.file, &left, &mut options, &scratch).await?;
        let (progress, slots, &Self { attempts, .. }) = (Progress::new(total, left.len())?, scratch.slots, self);
        let shared =
            Arc::new(Shared { options, scratch, throttle: throttle.clone(), out: rows.folder.clone(), attempts });
        let start = |(task, source), slot| shared.clone().run(task, source, slot);
        pool::run(left.into_iter().zip(sources).collect(), slots, stop, start, |row| add(row, rows, &progress)).await
    }
}

fn add(row: Row, rows: &mut Rows, progress: &Progress) -> Result<()> {
    let (line, is_problem) = (row.to_string(), row.status == Status::Error);
    rows.add(row).map(|()| progress.add(line, is_problem, rows.tally()))
}
