//! The command line.

use std::num::NonZero;
use std::path::PathBuf;

use clap::{Args, Parser};

/// Spreads a batch of pinion's over many machines with Temporal
#[derive(Parser)]
#[command(name = "pinion-fleet", version)]
pub enum Command {
    /// Run jobs until stopped
    Worker(WorkerArgs),
    /// Start a run, or join it, and wait for its end. `pinion batch --temporal` calls this
    Submit(SubmitArgs),
    /// Cancel a run, and wait until its jobs have stopped
    Cancel(CancelArgs),
}

#[derive(Args)]
pub struct Server {
    /// Temporal's address, such as 127.0.0.1:7233
    #[arg(long = "temporal", value_name = "ADDRESS")]
    pub address: String,
    /// Temporal's namespace [default: default]
    #[arg(long, value_name = "NAME", env = "TEMPORAL_NAMESPACE")]
    pub namespace: Option<String>,
    /// The task queue that workers and submitters meet on
    #[arg(long, value_name = "NAME", env = "PINION_FLEET_QUEUE", default_value = "pinion")]
    pub queue: String,
}

#[derive(Args)]
pub struct WorkerArgs {
    #[command(flatten)]
    pub server: Server,
    /// The shared folder. Runs outside it are refused
    #[arg(long, value_name = "ROOT")]
    pub shared: PathBuf,
    /// How many jobs this worker runs at once
    #[arg(long, value_name = "N", default_value = "4")]
    pub jobs: NonZero<usize>,
    /// The pinion to run [default: the one beside this program, or else on the PATH]
    #[arg(long, value_name = "PATH")]
    pub pinion: Option<PathBuf>,
}

#[derive(Args)]
pub struct SubmitArgs {
    #[command(flatten)]
    pub server: Server,
    /// The folder that holds the jobs, as 0.json, 1.json and so on
    pub run: PathBuf,
    /// How many jobs there are
    #[arg(long)]
    pub count: u32,
    /// How many jobs run at once, on all workers together
    #[arg(long, value_name = "N")]
    pub jobs: NonZero<usize>,
    /// Start no job once this much is spent
    #[arg(long, value_name = "DOLLARS", value_parser = dollars)]
    pub budget: Option<f64>,
}

#[derive(Args)]
pub struct CancelArgs {
    #[command(flatten)]
    pub server: Server,
    /// The folder that was submitted
    pub run: PathBuf,
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    let amount = text.parse().ok().filter(|amount: &f64| amount.is_finite() && *amount >= 0.0);
    amount.ok_or("give an amount of dollars, such as 2.50")
}
