//! `pinion eval`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{Args as _, FromArgMatches};
use pinion::Options;
use pinion_eval::{Runner, Suite, Timeouts};

use crate::flags::{AgentFlags, CommonFlags, FleetFlags};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A folder of cases, or one case. A case has prompt.md, check.sh and files/
    #[arg(required_unless_present = "merge")]
    suite: Option<PathBuf>,

    /// A variant and its flags, overriding variants.json. Can be repeated
    #[arg(long, value_name = "NAME=FLAGS")]
    variant: Vec<String>,

    /// Run only these cases
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    case: Vec<String>,

    /// Number of trials per variant and case
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=1000))]
    repeats: u32,

    /// Number of parallel trials
    #[arg(short, long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u16).range(1..=256))]
    jobs: u16,

    /// Stop the agent after this long and run the check. It is also limited to 50 turns, or --max-turns
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    timeout: u32,

    /// Fail a check that takes longer than this
    #[arg(long, value_name = "SECONDS", default_value_t = 120)]
    check_timeout: u32,

    /// Run only shard I of N, starting at 1
    #[arg(long, value_name = "I/N", value_parser = shard, default_value = "1/1", hide_default_value = true)]
    shard: (usize, usize),

    /// Folder for results. Trials already completed there are skipped [default: in the agent directory]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// Start over instead of resuming an interrupted run of this suite
    #[arg(long, conflicts_with = "out")]
    fresh: bool,

    /// Merge these result folders into --out without running anything
    #[arg(long, value_name = "DIR", num_args = 1.., requires = "out", conflicts_with = "suite")]
    merge: Vec<PathBuf>,

    /// Verify that each check fails on files/ and passes with solution/ applied, without calling a model
    #[arg(long, conflicts_with = "merge")]
    verify: bool,

    /// Print the report as one JSON object
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    fleet: FleetFlags,

    #[command(flatten)]
    agent: AgentFlags,
}

fn shard(text: &str) -> Result<(usize, usize), &'static str> {
    let numbers = text.split_once('/').and_then(|(part, all)| part.trim().parse().ok().zip(all.trim().parse().ok()));
    let valid = numbers.filter(|(part, all)| (1..=*all).contains(part));
    valid.ok_or("expected I/N with I from 1 to N, such as 2/4")
}

pub async fn run(common: CommonFlags, args: Args) -> Result<ExitCode> {
    let Some(folder) = &args.suite else {
        return pinion_eval::merge(&args.merge, args.out.as_deref().context("--merge requires --out.")?, args.json);
    };
    let (suite, options) =
        (Suite::read(args.fleet.job.as_ref().unwrap_or(folder), &args.case)?, common.agent_options(&args.agent)?);
    let [run, check] = [args.timeout, args.check_timeout].map(|seconds| Duration::from_secs(seconds.into()));
    let out = args.out.as_deref().unwrap_or(folder);
    let fleet = args.fleet.fleet("eval", &options, [folder, out])?;
    let mut runner = Runner::new(suite, options, args.jobs.into(), Timeouts { run, check })?;
    runner.is_supervised = args.fleet.supervised;
    if args.verify {
        return runner.verify().await;
    }
    if let Some(fleet) = fleet {
        anyhow::ensure!(args.shard == (1, 1), "A fleet runs the whole suite. Remove --shard.");
        return runner.run_on(&fleet, (&args.variant, args.repeats), out, args.json).await;
    }
    let trials = runner.plan(&args.variant, args.repeats, apply_flags)?;
    runner.run(trials, args.shard, args.out.as_deref(), args.fresh, args.json).await
}

fn apply_flags(flags: &[String], options: Options, folder: &Path) -> Result<Options> {
    let command = clap::Command::new("a variant").no_binary_name(true).disable_help_flag(true).args_override_self(true);
    let matches = AgentFlags::augment_args(command).try_get_matches_from(flags).map_err(|error| {
        anyhow::anyhow!("{}", error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: "))
    })?;
    Ok(AgentFlags::from_arg_matches(&matches)?.apply(options, folder)?)
}
