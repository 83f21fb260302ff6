//! Runs the formatter and the checker that the settings name for a file, after `edit` or `write` has changed it.
//!
//! A failing hook would block the call or withhold its result, so trouble is only told to the user.

mod command;
mod findings;
mod rules;

use std::collections::HashMap;

use pinion_sdk::hooks::{Call, Hooks, Verdict};
use pinion_sdk::tool::{Output, Result, paths};
use pinion_sdk::{fs, scratch};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use command::{Runner, warn};
use rules::Rule;

/// What is kept about a file from its calls to their results.
///
/// The calls of one reply are all announced before any runs. Only the last is followed by the commands, because a
/// formatter that ran in between would change the text that the later edits look for.
#[derive(Default, Serialize, Deserialize)]
struct Pending {
    last_call: String,
    is_changed: bool,
    /// What each checker printed before the change.
    baselines: HashMap<String, String>,
}

struct Checks;

impl Hooks for Checks {
    fn tool_call(call: Call) -> Result<Verdict<Value>> {
        let Some((path, rules)) = rules_for(&call).unwrap_or_else(|failure| warn(&failure.0)) else {
            return Ok(Verdict::Pass);
        };
        // A change that has not been checked yet keeps its baseline.
        let unchecked = scratch::get::<Pending>(&path).filter(|pending| pending.is_changed);
        let pending =
            unchecked.unwrap_or_else(|| Pending { baselines: baselines(&path, &rules), ..Pending::default() });
        _ = scratch::set(&path, &Pending { last_call: call.id, ..pending });
        Ok(Verdict::Pass)
    }

    fn tool_result(call: Call, output: Output) -> Result<Verdict<Output>> {
        let notes = notes(&call, &output).unwrap_or_default();
        if notes.is_empty() {
            return Ok(Verdict::Pass);
        }
        let text = format!("{}\n\n{}", output.to_text(), notes.join("\n\n"));
        Ok(Verdict::Change(output.with_text(text)))
    }
}

fn rules_for(call: &Call) -> Result<Option<(String, Vec<Rule>)>> {
    let path = call.arguments["path"].as_str().and_then(|path| paths::in_workspace(paths::meant(path)));
    let Some(path) = path else { return Ok(None) };
    let rules = rules::matching(&path)?;
    Ok((!rules.is_empty()).then_some((path, rules)))
}

fn baselines(path: &str, rules: &[Rule]) -> HashMap<String, String> {
    let runner = Runner::new(path);
    let baseline = |rule: &Rule| {
        let command = rule.check.clone()?;
        let output = runner.run(&command, rule.timeout)?.output;
        Some((command, output))
    };
    rules.iter().filter_map(baseline).collect()
}

fn notes(call: &Call, output: &Output) -> Option<Vec<String>> {
    let (path, rules) = rules_for(call).ok()??;
    let mut pending = scratch::get::<Pending>(&path)?;
    pending.is_changed |= !output.is_error();
    if pending.last_call != call.id {
        _ = scratch::set(&path, &pending);
        return None;
    }
    scratch::remove(&path);
    if !pending.is_changed {
        return None;
    }
    let runner = Runner::new(&path);
    let mut notes = format(&runner, &path, &rules);
    notes.extend(rules.iter().filter_map(|rule| {
        let command = rule.check.as_ref()?;
        let (before, after) = (pending.baselines.get(command)?, runner.run(command, rule.timeout)?);
        let new = findings::new(before, &after.output, after.succeeded);
        (!new.is_empty()).then(|| format!("New findings from `{}`:\n{}", runner.shown(command), findings::capped(&new)))
    }));
    Some(notes)
}

fn format(runner: &Runner, path: &str, rules: &[Rule]) -> Vec<String> {
    // Unlike `read`, `real_path` never asks the user about a path that is refused.
    let content = || fs::real_path(path).and_then(|path| fs::read(&path)).ok();
    let run = |rule: &Rule| {
        let (command, before) = (rule.format.as_ref()?, content()?);
        let (finished, command) = (runner.run(command, rule.timeout), runner.shown(command));
        if content()? != before {
            return Some(format!("`{command}` reformatted the file. Read it again before you change it."));
        }
        let output = finished.filter(|finished| !finished.succeeded)?.output;
        Some(format!("`{command}` failed:\n{}", findings::capped(&Vec::from_iter(output.lines()))))
    };
    rules.iter().filter_map(run).collect()
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), hooks: Checks }
