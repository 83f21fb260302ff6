//! The `subagent` tool.

mod display;
mod worktree;

use pinion_sdk::model::{self, AgentProfile, Assignment, Ending, Report};
use pinion_sdk::tool::limits::{Excerpt, MAX_LINES, with_note};
use pinion_sdk::tool::{Call, Failure, Output, Result, Tool};

use worktree::Worktree;

const ROLE: &str = "Another agent has handed you a task. It reads only your last message, so put all that it needs \
    there: findings, the files you changed, and what failed. Nobody can answer a question.";
const IN_WORKTREE: &str = "You work in a checkout of your own. Change nothing outside it, and take the task's paths as \
    relative to it. What you leave there is committed for you.";

#[derive(serde::Deserialize)]
struct Subagent {
    task: String,
    agent: Option<String>,
    worktree: Option<bool>,
}

impl Tool for Subagent {
    fn run(self, call: &Call) -> Result<Output> {
        let profile = self.agent.as_deref().map(str::trim).filter(|name| !name.is_empty()).map(profile).transpose()?;
        let worktree = (self.worktree == Some(true)).then(Worktree::add).transpose()?;
        let title = display::shortened(&self.task);
        let report = follow(call, self.assignment(&title, profile, worktree.as_ref()), worktree.as_ref());
        let changes = worktree.map(|worktree| worktree.finish(&title));
        let report = report?;

        let answer = Excerpt::head(report.text.trim(), MAX_LINES);
        let mut text =
            if answer.text.is_empty() { "(The subagent returned no output.)".into() } else { answer.text.to_owned() };
        let problem = match &report.ending {
            Some(Ending::Stopped(reason)) => Some(format!("The subagent did not finish. {reason}")),
            Some(Ending::Failed(reason)) => Some(format!("The subagent failed. {reason}")),
            _ => None,
        };
        let cut = answer.cut_by.map(|_| "This answer was truncated. Ask for a shorter one, or for a file.".into());
        for note in cut.iter().chain(&problem).chain(&changes) {
            text = with_note(&text, note);
        }
        let output = display::result(text, &report);
        Ok(if problem.is_some() { output.failed() } else { output })
    }
}

impl Subagent {
    fn assignment(self, title: &str, profile: Option<AgentProfile>, worktree: Option<&Worktree>) -> Assignment {
        let (name, own, model, tools) = match profile {
            Some(profile) => (profile.name, profile.instructions, profile.model, profile.tools),
            None => ("subagent".into(), String::new(), None, None),
        };
        let parts = [ROLE, worktree.map_or("", |_| IN_WORKTREE), &own];
        Assignment {
            name: format!("{name}: {title}"),
            task: self.task,
            instructions: parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n"),
            model,
            tools,
            folder: worktree.map(|worktree| worktree.folder.clone()),
            extra: None,
        }
    }
}

fn profile(name: &str) -> Result<AgentProfile> {
    let all = model::agents()?;
    all.iter().find(|agent| agent.name.eq_ignore_ascii_case(name)).cloned().ok_or_else(|| {
        let known: Vec<_> = all.iter().map(|agent| agent.name.as_str()).collect();
        let or_known = if known.is_empty() { String::new() } else { format!(", or use one of {}", known.join(", ")) };
        Failure(format!("There is no agent named {name:?}. Omit agent{or_known}."))
    })
}

fn follow(call: &Call, assignment: Assignment, worktree: Option<&Worktree>) -> Result<Report> {
    let child = model::start_child(&assignment)?;
    loop {
        let report = child.next();
        if report.ending.is_some() {
            return Ok(report);
        }
        call.progress(display::progress(&report, worktree.map(|worktree| worktree.folder.as_str())));
    }
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), tool: Subagent }
