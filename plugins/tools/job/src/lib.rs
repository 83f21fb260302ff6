//! The `job` tool.

use pinion_sdk::jobs;
use pinion_sdk::tool::limits::{Excerpt, size, with_note};
use pinion_sdk::tool::plain_text::PlainText;
use pinion_sdk::tool::{Call, Failure, Output, Result, Tool, shell};

/// Long enough to see a command fail at once, and often a server's first line.
const START_WAIT_MS: u64 = 500;

#[derive(serde::Deserialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    Start,
    Output,
    Stop,
    List,
}

#[derive(serde::Deserialize)]
struct Job {
    action: Action,
    name: Option<String>,
    command: Option<String>,
}

impl Tool for Job {
    fn run(self, _: &Call) -> Result<Output> {
        let name = || self.name.as_deref().ok_or_else(|| Failure::new("This action needs the job's name."));
        match self.action {
            Action::List => Ok(list()),
            Action::Output => Ok(report(&jobs::read(name()?, 0)?, None)),
            Action::Stop => Ok(report(&jobs::stop(name()?)?, Some("The job was stopped."))),
            Action::Start => {
                let (name, script) = (name()?, self.command.as_deref().filter(|script| !script.trim().is_empty()));
                let script = script.ok_or_else(|| Failure::new("A command is required to start a job."))?;
                shell::start(script, |command| jobs::start(name, script, command))?;
                let output = jobs::read(name, START_WAIT_MS)?;
                Ok(if output.exit_code.is_some_and(|code| code != 0) {
                    report(&output, None).failed()
                } else {
                    report(&output, None)
                })
            }
        }
    }
}

fn state(exit_code: Option<i32>) -> String {
    exit_code.map_or("is running".into(), |code| format!("exited with code {code}"))
}

fn list() -> Output {
    let lines: Vec<_> =
        jobs::all().iter().map(|job| format!("{} {}: {}", job.name, state(job.exit_code), job.label)).collect();
    Output::text(if lines.is_empty() { "There are no jobs.".into() } else { lines.join("\n") })
}

fn report(output: &jobs::Output, ending: Option<&str>) -> Output {
    let all = PlainText::of(&output.data);
    let all = String::from_utf8_lossy(&all);
    let shown = Excerpt::tail(&all).text;
    let mut text = if shown.is_empty() { "(no new output)".into() } else { shown.to_owned() };
    if let left_out @ 1.. = output.dropped + (all.len() - shown.len()) as u64 {
        text = with_note(
            &text,
            &format!("{} of earlier output omitted. To keep all of it, redirect it to a file.", size(left_out)),
        );
    }
    text = with_note(&text, &ending.map_or_else(|| format!("The job {}.", state(output.exit_code)), Into::into));
    let has_failed = ending.is_none() && output.exit_code.is_some_and(|code| code != 0);
    let refusal = has_failed.then(|| shell::likely_refusal(shown)).flatten();
    Output::text(refusal.map_or(text.clone(), |refusal| with_note(&text, &refusal)))
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), tool: Job }
