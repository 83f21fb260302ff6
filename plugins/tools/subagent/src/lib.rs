//! The `subagent` tool.

mod display;

use pinion_sdk::hooks::{Hooks, Verdict};
use pinion_sdk::model::{self, AgentProfile, Assignment, Child, Ending, Report};
use pinion_sdk::tool::limits::{Excerpt, MAX_LINES, with_note};
use pinion_sdk::tool::{Call, Failure, Output, Result, Tool};
use pinion_subagent_worktree::Worktree;
use serde_json::{Value, json};

const ROLE: &str = "Another agent has handed you a task. It reads only your last message, so put all that it needs \
    there: findings, the files you changed, and what failed. Nobody can answer a question.";
const IN_WORKTREE: &str = "You work in a checkout of your own. Change nothing outside it, and take the task's paths as \
    relative to it. What you leave there is committed for you.";

#[derive(serde::Deserialize)]
struct Subagent {
    task: String,
    agent: Option<String>,
    worktree: Option<bool>,
    name: Option<String>,
    background: Option<bool>,
}

impl Tool for Subagent {
    fn run(mut self, call: &Call) -> Result<Output> {
        let profile = self.agent.as_deref().map(str::trim).filter(|name| !name.is_empty()).map(profile).transpose()?;
        let worktree = (self.worktree == Some(true)).then(Worktree::add).transpose()?;
        let title = display::shortened(&self.task);
        self.name.take_if(|name| name.trim().is_empty());
        let is_in_background = self.background == Some(true);
        if is_in_background {
            self.name.get_or_insert_with(|| format!("agent-{:04x}", pinion_sdk::random::next_u64() as u16));
        }
        let (name, child) =
            (self.name.clone(), model::start_child(&self.assignment(&title, profile, worktree.as_ref())));
        if is_in_background && child.is_ok() {
            let name = name.unwrap_or_default();
            return Ok(Output::text(format!("The subagent {name} has started. You get its answer when it ends.")));
        }
        let report = child.map(|child| follow(call, &child, worktree.as_ref()));
        // One with a name can be given more work there.
        let changes = worktree.map(|worktree| worktree.finish(&title, name.is_none() || report.is_err()));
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
        let remark = worktree.map(|it| {
            format!(
                "It has worked in {}. Any changes are on the branch {}, and not in the workspace.",
                it.folder, it.branch
            )
        });
        let membership = json!({"name": self.name, "background": self.background == Some(true), "remark": remark.unwrap_or_default(), "note": worktree});
        Assignment {
            name: format!("{name}: {title}"),
            task: self.task,
            instructions: parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n"),
            model,
            tools,
            folder: worktree.map(|worktree| worktree.folder.clone()),
            extra: Some(membership.to_string()),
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

fn follow(call: &Call, child: &Child, worktree: Option<&Worktree>) -> Report {
    loop {
        let report = child.next();
        if report.ending.is_some() {
            return report;
        }
        call.progress(display::progress(&report, worktree.map(|worktree| worktree.folder.as_str())));
    }
}

/// No call waits for a subagent in the background, so its changes are saved here.
impl Hooks for Subagent {
    fn event(_: &str, ended: Value) -> Result<Verdict<Value>> {
        let worktree = Worktree::of(ended["note"].as_str());
        worktree.map(|it| it.save(ended["title"].as_str().unwrap_or_default())).transpose().map(|_| Verdict::Pass)
    }
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), tool: Subagent, hooks: Subagent }
