//! `/review [BASE]`: a subagent that has not seen the conversation reviews the diff.

use pinion_sdk::commands::Commands;
use pinion_sdk::model::{self, Assignment, Ending};
use pinion_sdk::process::{self, Command};
use pinion_sdk::tool::{Failure, Finished, Result};
use pinion_sdk::{session, ui};

const INSTRUCTIONS: &str = "You review a change that someone else made. Read the code around it. \
    Report only real problems that the change brings in: wrong results, lost data, security holes, broken callers, missing \
    tests. List them worst first, each as `PATH:LINE: SEVERITY: the problem, and how to fix it`, with the line number in \
    the new file and a severity of high, medium or low. If you find none, say so.";
/// Of a larger diff, the reviewer gets the start and the list of files. It has no shell, so that it can change nothing.
const MAX_DIFF_BYTES: usize = 200_000;
const GIT_TIMEOUT_MS: u64 = 60_000;

fn git(args: &[&str]) -> Result<String> {
    let args = args.iter().map(|arg| (*arg).into()).collect();
    let command =
        Command { program: "git".into(), args, env: Vec::new(), cwd: None, pipe_stdin: false, merge_stderr: false };
    match Finished::wait(process::spawn(&command)?, Some(GIT_TIMEOUT_MS)) {
        Finished { code: Some(0), stdout, .. } => Ok(stdout.trim_end().into()),
        Finished { stderr, .. } => {
            Err(Failure(format!("git failed: {}", stderr.lines().next().unwrap_or("no common commit"))))
        }
    }
}

fn task(base: &str) -> Result<String> {
    let start = match base {
        "" => git(&["rev-parse", "--verify", "HEAD"])?,
        base => git(&["merge-base", "--end-of-options", base, "HEAD"])?,
    };
    let diff_as = |form| git(&["diff", "--no-ext-diff", "--no-color", "--relative", form, &start, "--"]);
    let (diff, new_files) = (diff_as("--unified=15")?, git(&["ls-files", "--others", "--exclude-standard"])?);
    if diff.is_empty() && new_files.is_empty() {
        return Err(Failure::new("There are no changes to review. To review a branch, run /review BASE."));
    }
    let shown = match diff.len() > MAX_DIFF_BYTES {
        true => {
            let (start, files) = (&diff[..diff.floor_char_boundary(MAX_DIFF_BYTES)], diff_as("--stat=200")?);
            format!("{start}\n[The diff is cut here. Read the rest of these files, and say that you did so.]\n{files}")
        }
        false => diff,
    };
    let new_files: String = new_files.lines().take(500).map(|path| format!("\nNew file, to read: {path}")).collect();
    Ok(format!("Review this change since commit {start}.{new_files}\n\n{shown}"))
}

struct Review;

impl Commands for Review {
    fn run(_: &str, base: &str) -> Result<()> {
        let (task, instructions) = (task(base.trim())?, INSTRUCTIONS.into());
        let assignment = Assignment {
            name: "review".into(),
            task,
            instructions,
            model: None,
            tools: None,
            folder: None,
            extra: None,
        };
        let child = model::start_child(&assignment)?;
        let findings = loop {
            let report = child.next();
            match report.ending {
                None => {}
                Some(Ending::Answered) => break report.text,
                Some(Ending::Stopped(reason) | Ending::Failed(reason)) => {
                    return Err(Failure(format!("The review did not finish. {reason}\n{}", report.text)));
                }
            }
        };
        // The model gets the findings too, so that the next prompt can be "fix the first two".
        let content = format!("A review of the changes found:\n\n{findings}");
        session::post_note("review", &content)?;
        session::set_result(&findings)?;
        if ui::is_interactive() {
            ui::notify(findings);
        }
        Ok(())
    }
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), commands: Review }
