//! Plans a suite's trials, and runs them side by side.

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, ensure};
use pinion::{Engine, Options};
use pinion_console::{report, table};
use pinion_text::counted;

use crate::fleet::{Fleet, Jobs, LEFT};
use crate::pool::{self, Progress};
use crate::results::{Outcome, PLAN, Results, Verdict};
use crate::scratch::{self, Scratch};
use crate::suite::{SOLUTION, Suite, find_entry};
use crate::throttle::Throttle;
use crate::trial::{Timeouts, Trial};
use crate::variants::{self, ApplyFlags};
use crate::{check, journal, report};

const DEFAULT_TURNS: u32 = 50;
const ALL_RUNS: &str = "evals";

/// Runs the trials of one suite.
pub struct Runner {
    suite: Suite,
    options: Options,
    scratch: Arc<Scratch>,
    timeouts: Timeouts,
    /// Whether this run is one job of a fleet's worker.
    pub is_supervised: bool,
}

impl Runner {
    /// Prepares to run `jobs` trials at once. Every variant begins from `options`.
    pub fn new(suite: Suite, mut options: Options, jobs: usize, timeouts: Timeouts) -> Result<Self> {
        let scratch = Arc::new(Scratch::new(&options, jobs)?);
        options.hidden.extend(suite.hidden_paths());
        Ok(Self { suite, options, scratch, timeouts, is_supervised: false })
    }

    /// Checks that each case fails on its starting files and passes on its solution. No model is asked.
    pub async fn verify(&self) -> Result<ExitCode> {
        let (mut rows, mut code) = (Vec::new(), ExitCode::SUCCESS);
        for case in &self.suite.cases {
            let attempt = async |solution: Option<&Path>| {
                let workspace = check::set_up(case, &self.scratch, 0)?;
                solution.map(|solution| scratch::copy(solution, &workspace, |_| false)).transpose()?;
                check::run(case, &Options { workspace, ..self.options.clone() }, self.timeouts.check).await
            };
            let problem = match find_entry(&case.folder, SOLUTION) {
                _ if attempt(None).await?.0 == Verdict::Pass => Some("it passes on the starting files".into()),
                None => Some(format!("it has no {SOLUTION}/")),
                Some(solution) => {
                    let (verdict, output) = attempt(Some(&solution)).await?;
                    (verdict != Verdict::Pass).then(|| format!("it fails on the solution: {output}"))
                }
            };
            if problem.is_some() {
                code = ExitCode::FAILURE;
            }
            let finding =
                problem.unwrap_or_else(|| "ok: it fails on the starting files and passes on the solution".into());
            rows.push([case.name.clone(), finding]);
        }
        Ok(table(None, rows).map(|()| code)?)
    }

    /// Lists the trials. Each of `variants` is `NAME=FLAGS`; with none, the suite's own count.
    pub fn plan(&self, variants: &[String], repeats: u32, apply_flags: ApplyFlags) -> Result<Vec<Trial>> {
        let (suite, timeouts, mut options) = (&self.suite, self.timeouts, self.options.clone());
        options.budget.turns.get_or_insert(DEFAULT_TURNS);
        options.budget.spans_prompts = true;
        // A case's own files could otherwise choose the model.
        options.trust_project.get_or_insert(false);
        let options = Options { engine: Some(Engine::new(&options)), watch: false, ..options };
        let variants = variants::read(suite, variants, &options, &self.scratch, apply_flags)?;
        let mut trials = Vec::new();
        for repeat in 1..=repeats {
            for case in &suite.cases {
                let trial = |variant| Trial { case: case.clone(), variant, repeat, timeouts };
                trials.extend(variants.iter().cloned().map(trial));
            }
        }
        Ok(trials)
    }

    /// Runs part `shard.0` of `shard.1` of the trials, except those with a verdict in `out`, and prints the report.
    pub async fn run(
        &self,
        trials: Vec<Trial>,
        shard: (usize, usize),
        out: Option<&Path>,
        is_fresh: bool,
        as_json: bool,
    ) -> Result<ExitCode> {
        let Self { suite, options, .. } = self;
        let plan: Vec<_> = trials.iter().map(Trial::key).collect();
        let mut trials: Vec<_> = trials.into_iter().skip(shard.0 - 1).step_by(shard.1).collect();
        let (own, all_runs) = (Vec::from_iter(trials.iter().map(Trial::key)), options.agent_dir()?.join(ALL_RUNS));
        let folder = match out {
            Some(out) => options.resolve(out),
            None => Results::default_folder(&all_runs, suite, &own, is_fresh),
        };
        let mut results = Results::open(&folder, &suite.name, plan)?;
        trials.retain(|trial| !results.has_verdict(&trial.key()));
        if trials.len() < own.len() {
            report(&format!("{} of {} trials are done in {}", own.len() - trials.len(), own.len(), folder.display()));
        }
        if let Some(code) = self.run_pool(trials, own.len(), &mut results).await? {
            report("The suite was interrupted. Run the same command to resume.");
            return Ok(code.into());
        }
        let code = report::show(&results, as_json)?;
        let lacking = own.iter().filter(|key| !results.has_verdict(key)).count();
        ensure!(lacking == 0, "No verdict for {}. Run the same command to retry.", counted(lacking, "trial"));
        Ok(code)
    }

    /// Runs the trials that are left of `total`. Returns an exit code if a signal came first.
    async fn run_pool(&self, trials: Vec<Trial>, total: usize, results: &mut Results) -> Result<Option<u8>> {
        let (folder, throttle) = (results.folder.clone(), Throttle::new(None));
        let hidden = [self.options.agent_dir()?.join(ALL_RUNS), folder.clone()];
        let (progress, stop) = (Progress::new(total, trials.len())?, pool::listen(self.is_supervised)?);
        let start = |trial: Trial, slot| {
            let (scratch, hidden, folder, throttle) =
                (self.scratch.clone(), hidden.to_vec(), folder.clone(), throttle.clone());
            async move { trial.run(&scratch, slot, hidden, &folder, &throttle).await }
        };
        let mut counts = [0, 0];
        let finish = |outcome: Outcome| {
            counts[0] += usize::from(outcome.verdict == Verdict::Pass);
            counts[1] += usize::from(outcome.verdict == Verdict::Fail);
            progress.add(&outcome, !outcome.verdict.is_final(), format!("{} passed, {} failed", counts[0], counts[1]));
            results.add(outcome)
        };
        pool::run(trials, self.scratch.slots, &stop, start, finish).await
    }

    /// Runs each trial as a shard of its own on a fleet, and prints the report. This machine needs no key for that.
    pub async fn run_on(
        &self,
        fleet: &Fleet,
        (variants, repeats): (&[String], u32),
        out: &Path,
        as_json: bool,
    ) -> Result<ExitCode> {
        let count =
            variants::list(&self.suite, variants, &self.options)?.len() * self.suite.cases.len() * repeats as usize;
        let jobs = Jobs::new(fleet, out)?;
        if fleet.cancels {
            return jobs.cancel().await;
        }
        (0..count).try_for_each(|number| {
            jobs.write(number, &self.suite.folder, &[&format!("--shard={}/{count}", number + 1)])
        })?;
        let (progress, mut seen) = (Progress::new(count, count)?, 0);
        let watch = || {
            while let Some(outcome) = journal::read::<Outcome>(&jobs.file(seen, "out"))?.pop() {
                progress.add(&outcome, !outcome.verdict.is_final(), String::new());
                seen += 1;
            }
            Ok(())
        };
        if let Some(code) = jobs.submit((count, self.scratch.slots, None), &pool::listen(false)?, watch).await? {
            report(LEFT);
            return Ok(code.into());
        }
        drop(progress);
        let folders = (0..count).map(|number| jobs.file(number, "out")).filter(|it| it.join(PLAN).exists());
        let results = Results::merge(&Vec::from_iter(folders), out)?;
        let (code, done) =
            (report::show(&results, as_json)?, results.outcomes().filter(|it| it.verdict.is_final()).count());
        let complaint = (0..count).find_map(|number| std::fs::read_to_string(jobs.file(number, "error")).ok());
        let complaint = complaint.map(|text| format!(" A worker said: {}", text.trim())).unwrap_or_default();
        ensure!(
            done >= count,
            "No verdict for {}. Run the same command to retry.{complaint}",
            counted(count - done, "trial")
        );
        Ok(code)
    }
}
