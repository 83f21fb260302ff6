//! `pinion eval`.

mod check;
mod figures;
mod page;
mod report;
mod results;
mod scratch;
mod suite;
mod trial;
mod variants;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use pinion::{Engine, Options};
use results::{Key, Results, Verdict};
use scratch::Scratch;
use suite::Suite;
use tokio::task::JoinSet;
use trial::{Limits, Trial};

use crate::flags::{AgentFlags, Place};
use crate::{output, signals};

const USUAL_TURNS: u32 = 50;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A folder of cases, or one case. A case has prompt.md, check.sh and files/
    #[arg(required_unless_present = "merge")]
    suite: Option<PathBuf>,

    /// A variant and its flags, in place of those in variants.json. Can be repeated
    #[arg(long, value_name = "NAME=FLAGS")]
    variant: Vec<String>,

    /// Only these cases
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    case: Vec<String>,

    /// How often each variant tries each case
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=1000))]
    repeats: u32,

    /// How many trials run at once
    #[arg(short, long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u16).range(1..=256))]
    jobs: u16,

    /// Stop the agent after this long, and check what it has done. It also has 50 turns, or --max-turns
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    timeout: u32,

    /// A check that takes longer fails
    #[arg(long, value_name = "SECONDS", default_value_t = 120)]
    check_timeout: u32,

    /// Run only part I of N, counted from 1
    #[arg(long, value_name = "I/N", value_parser = shard, default_value = "1/1", hide_default_value = true)]
    shard: (usize, usize),

    /// The folder for results. Trials that are done there are not run again [default: below the agent directory]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// Begin anew, although the last run of this suite was interrupted
    #[arg(long, conflicts_with = "out")]
    fresh: bool,

    /// Run nothing, and join these result folders in --out
    #[arg(long, value_name = "DIR", num_args = 1.., requires = "out", conflicts_with = "suite")]
    merge: Vec<PathBuf>,

    /// Ask no model. See that each check fails on files/, and passes with solution/ laid over that
    #[arg(long, conflicts_with = "merge")]
    verify: bool,

    /// The report as one JSON object
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    agent: AgentFlags,

    #[command(flatten)]
    place: Place,
}

fn shard(text: &str) -> Result<(usize, usize), &'static str> {
    let numbers = text.split_once('/').and_then(|(part, all)| part.trim().parse().ok().zip(all.trim().parse().ok()));
    numbers
        .filter(|(part, all)| (1..=*all).contains(part))
        .ok_or("give it like 2/4, with the first number from 1 to the second")
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let Some(folder) = &args.suite else {
        return report::show(
            &Results::merge(&args.merge, args.out.as_deref().context("--merge needs --out.")?)?,
            args.json,
        );
    };
    let (suite, mut options) = (Suite::read(folder, &args.case)?, args.place.agent_options(&args.agent)?);
    let limits =
        Limits { run: Duration::from_secs(args.timeout.into()), check: Duration::from_secs(args.check_timeout.into()) };
    let scratch = Arc::new(Scratch::new(&options, args.jobs.into())?);
    options.hidden.extend(suite.secrets());
    if args.verify {
        return check::verify(&suite, &options, &scratch, limits.check).await;
    }
    options.budget.turns.get_or_insert(USUAL_TURNS);
    options.budget.spans_prompts = true;
    // A case's own files could otherwise choose the model.
    options.trust_project.get_or_insert(false);
    let options = Options { engine: Some(Engine::new(&options)), watch: false, ..options };
    let variants = variants::read(&suite, &args.variant, &options, &scratch)?;

    let mut trials = Vec::new();
    for repeat in 1..=args.repeats {
        for case in &suite.cases {
            trials.extend(variants.iter().map(|variant| Trial {
                case: case.clone(),
                variant: variant.clone(),
                repeat,
                limits,
            }));
        }
    }
    let plan: Vec<_> = trials.iter().map(Trial::key).collect();
    let mut trials: Vec<_> = trials.into_iter().skip(args.shard.0 - 1).step_by(args.shard.1).collect();
    let (own, all_runs) = (Vec::from_iter(trials.iter().map(Trial::key)), options.agent_dir()?.join("evals"));
    let folder = match &args.out {
        Some(out) => options.resolve(out),
        None => Results::usual_folder(&all_runs, &suite, &own, args.fresh),
    };
    let mut results = Results::open(&folder, &suite.name, plan)?;
    trials.retain(|trial| !results.has_verdict(&trial.key()));
    if trials.len() < own.len() {
        output::report(&format!(
            "{} of {} trials are done in {}",
            own.len() - trials.len(),
            own.len(),
            folder.display()
        ));
    }
    let hidden = [all_runs, folder];
    if let Some(code) = run_all(trials, &own, &mut results, &scratch, &hidden).await? {
        output::report("The suite was interrupted. The same command goes on with it.");
        return Ok(code.into());
    }
    let code = report::show(&results, args.json)?;
    let lacking = own.iter().filter(|key| !results.has_verdict(key)).count();
    ensure!(lacking == 0, "{lacking} trial(s) have no verdict. The same command tries those again.");
    Ok(code)
}

/// Returns an exit code if a signal came first.
async fn run_all(
    trials: Vec<Trial>,
    own: &[Key],
    results: &mut Results,
    scratch: &Arc<Scratch>,
    hidden: &[PathBuf],
) -> Result<Option<u8>> {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len}  {msg}  {elapsed}")?;
    let bar = ProgressBar::new(own.len() as u64).with_style(style).with_position((own.len() - trials.len()) as u64);
    bar.enable_steady_tick(Duration::from_millis(500));
    let (stop, mut waiting, mut running) = (signals::listen()?, trials.into_iter(), JoinSet::new());
    let mut free: Vec<_> = (0..scratch.slots).collect();
    loop {
        while let Some((slot, trial)) = free.last().copied().and_then(|slot| Some((slot, waiting.next()?))) {
            let (scratch, hidden, folder) = (scratch.clone(), hidden.to_vec(), results.folder.clone());
            running.spawn(async move { (slot, trial.run(&scratch, slot, hidden, &folder).await) });
            free.pop();
        }
        let (slot, outcome) = tokio::select! {
            biased;
            () = signals::stopped(&stop) => break,
            next = running.join_next() => match next {
                Some(done) => done?,
                None => break,
            },
        };
        free.push(slot);
        // A log has no bar, and still should show that something happens.
        if bar.is_hidden() || !outcome.verdict.is_final() {
            let line = format!("[{}/{}] {outcome}", bar.position() + 1, own.len());
            bar.suspend(|| output::report(&line));
        }
        results.add(outcome)?;
        let count = |verdict| results.outcomes().filter(|outcome| outcome.verdict == verdict).count();
        bar.set_message(format!("{} passed, {} failed", count(Verdict::Pass), count(Verdict::Fail)));
        bar.inc(1);
    }
    running.shutdown().await;
    bar.finish_and_clear();
    Ok(*stop.borrow())
}
