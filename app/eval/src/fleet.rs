//! Hands jobs to `pinion-fleet`, which runs them on Temporal's workers.
//!
//! A job is a command line of pinion, in a file of a folder that the workers share. So Temporal sees only numbers.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use pinion_console::signals::{self, Stop};
use serde_json::json;
use tokio::process::{Child, Command};

const PROGRAM: &str = "pinion-fleet";
const FOLDER: &str = ".fleet";
const POLL_INTERVAL: Duration = Duration::from_millis(300);

/// Where a run is to go, in place of this machine.
pub struct Fleet {
    /// Temporal's address.
    pub address: String,
    /// The start of each job's command line, with the subcommand and the user's flags.
    pub arguments: Vec<String>,
    /// The folder that those need to be run in, if they name files.
    pub cwd: Option<PathBuf>,
    /// Whether to cancel the run, and start none.
    pub cancels: bool,
}

/// The folder of the jobs whose results go to `out`.
pub(crate) struct Jobs<'a> {
    fleet: &'a Fleet,
    pub folder: PathBuf,
}

impl<'a> Jobs<'a> {
    pub fn new(fleet: &'a Fleet, out: &Path) -> Result<Self> {
        let folder = fs::create_dir_all(out.join(FOLDER)).and_then(|()| out.join(FOLDER).canonicalize());
        Ok(Self { fleet, folder: folder.with_context(|| format!("Cannot save results in {}", out.display()))? })
    }

    pub fn file(&self, number: usize, ending: &str) -> PathBuf {
        self.folder.join(format!("{number}.{ending}"))
    }

    /// Saves a job that works on `input`, and puts its results in its own folder.
    pub fn write(&self, number: usize, input: &Path, more: &[&str]) -> Result<()> {
        let [input, out] = [input.into(), self.file(number, "out")].map(|path| path.to_string_lossy().into_owned());
        let own = [&["--job", &input, "--out", &out, "--jobs", "1"], more].concat();
        let args: Vec<_> = self.fleet.arguments.iter().map(String::as_str).chain(own).collect();
        let job = json!({"args": args, "cwd": self.fleet.cwd.as_ref().unwrap_or(&self.folder)});
        fs::write(self.file(number, "json"), job.to_string()).context("Cannot save a job")
    }

    fn spawn(&self, verb: &str, flags: impl IntoIterator<Item = String>) -> Result<Child> {
        let beside = std::env::current_exe().map(|own| own.with_file_name(PROGRAM)).ok().filter(|path| path.is_file());
        let mut command = Command::new(beside.unwrap_or(PROGRAM.into()));
        command.args([verb, "--temporal", &self.fleet.address]).arg(&self.folder).args(flags);
        let child = command.stdin(Stdio::null()).kill_on_drop(true).spawn();
        child.with_context(|| format!("Cannot run {PROGRAM}. Put it beside pinion, or on the PATH"))
    }

    /// Ends the run and its commands.
    pub async fn cancel(&self) -> Result<ExitCode> {
        Ok(if self.spawn("cancel", [])?.wait().await?.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    /// Starts the run or joins it, and calls `gather` until it ends. Returns an exit code if a signal came first.
    pub async fn submit(
        &self,
        (count, at_once, budget): (usize, usize, Option<f64>),
        stop: &Stop,
        mut gather: impl FnMut() -> Result<()>,
    ) -> Result<Option<u8>> {
        let (sizes, budget) = ([format!("--count={count}"), format!("--jobs={at_once}")], budget.map(|it| it.max(0.0)));
        let mut child = self.spawn("submit", sizes.into_iter().chain(budget.map(|left| format!("--budget={left}"))))?;
        loop {
            tokio::select! {
                biased;
                () = signals::stopped(stop) => return Ok(*stop.borrow()),
                status = child.wait() => {
                    ensure!(status?.success(), "The run on Temporal has not ended well. The same command comes back to it.");
                    return Ok(None);
                }
                () = tokio::time::sleep(POLL_INTERVAL) => gather()?,
            }
        }
    }
}

/// Tells the user who has left a run how to go on.
pub(crate) const LEFT: &str = "The run goes on. The same command comes back to it, or ends it with --cancel.";
