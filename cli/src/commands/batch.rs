//! `pinion batch`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use pinion_eval::Batch;

use crate::flags::{AgentFlags, CommonFlags, FleetFlags};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A file with one JSON object on each line: id, repo, prompt, and optionally ref, until, model, maxTurns, maxCost, timeout
    tasks: PathBuf,

    /// Folder for results. Tasks already completed there are skipped
    #[arg(long, value_name = "DIR")]
    out: PathBuf,

    /// Number of parallel tasks
    #[arg(short, long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u16).range(1..=1000))]
    jobs: u16,

    /// Try each task this many times, and keep the cheapest attempt that passes
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=100))]
    attempts: u32,

    /// Stop once all tasks together have cost this many US dollars. --max-cost is for each attempt
    #[arg(long, value_name = "DOLLARS", value_parser = crate::flags::dollars)]
    budget: Option<f64>,

    /// Stop an attempt after this long. It is also limited to 200 turns, or --max-turns
    #[arg(long, value_name = "SECONDS", default_value_t = 3600, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,

    #[command(flatten)]
    fleet: FleetFlags,

    #[command(flatten)]
    agent: AgentFlags,
}

pub async fn run(common: CommonFlags, args: Args) -> Result<ExitCode> {
    const MAX_JOBS_HERE: u16 = 256;
    let Args { tasks, out, jobs, attempts, budget, timeout, fleet: flags, agent } = args;
    let options = common.agent_options(&agent)?;
    let fleet = flags.fleet("batch", &options, [&tasks, &out])?;
    anyhow::ensure!(
        fleet.is_some() || jobs <= MAX_JOBS_HERE,
        "One machine runs at most {MAX_JOBS_HERE} tasks at once. Lower --jobs."
    );
    let (file, out, is_supervised) =
        (options.resolve(flags.job.unwrap_or(tasks)), options.resolve(out), flags.supervised);
    Batch { file, out, jobs: jobs.into(), attempts, timeout, budget, fleet, is_supervised }.run(options).await
}
