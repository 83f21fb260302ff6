//! Runs the commands of one event in the sandbox, and reads what they answer.

use std::collections::BTreeMap;

use pinion_sdk::process::{self, Command};
use pinion_sdk::tool::{Failure, Finished, Result, shell};
use pinion_sdk::{fs, session, state, ui};
use regex_lite::Regex;
use serde::Deserialize;
use serde_json::Value;

const EVENTS: [&str; 8] = [
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "UserPromptSubmit",
    "Stop",
    "SessionStart",
    "SessionEnd",
    "PreCompact",
];
const DEFAULT_TIMEOUT_SECONDS: f64 = 60.0;
const BLOCKING_EXIT: i32 = 2;
/// The shell's codes for a command that it cannot run.
const NOT_RUN: [i32; 2] = [126, 127];
/// An interpreter that cannot read its script exits as any failure does, and says one of these.
const NOT_READ: [&str; 4] = ["no such file", "cannot find", "not found", "permission denied"];
const MAX_SAID_BYTES: usize = 10_000;

#[derive(Deserialize)]
struct Group {
    matcher: Option<String>,
    hooks: Vec<Hook>,
}

#[derive(Deserialize)]
struct Hook {
    /// A hook of another type has none.
    command: Option<String>,
    timeout: Option<f64>,
}

/// What the hooks of one event have said.
#[derive(Default)]
pub struct Outcome {
    pub block: Option<String>,
    /// The reason for asking the user.
    pub ask: Option<String>,
    /// The reason why the run was stopped.
    pub halt: Option<String>,
    pub input: Option<Value>,
    /// Texts for the model.
    pub context: Vec<String>,
}

/// A `hooks` that is no object is another program's setting.
fn configured() -> Result<BTreeMap<String, Vec<Group>>> {
    let is_object = state::setting::<Value>("hooks")?.is_some_and(|hooks| hooks.is_object());
    Ok(if is_object { state::setting("hooks")?.unwrap_or_default() } else { BTreeMap::new() })
}

pub fn warn_of_unsupported() -> Result<()> {
    for (event, groups) in configured()? {
        if !EVENTS.contains(&&*event) {
            ui::warn(format!("The hooks for {event} do not run. Supported events: {}.", EVENTS.join(", ")));
        } else if groups.iter().flat_map(|group| &group.hooks).any(|hook| hook.command.is_none()) {
            ui::warn(format!("A hook for {event} does not run. Only the type \"command\" is supported."));
        }
    }
    Ok(())
}

/// A matcher of plain names has to equal one. Any other is a regular expression.
fn matches(matcher: &str, names: &[&str]) -> Result<bool> {
    if ["", "*"].contains(&matcher) || names.is_empty() {
        return Ok(true);
    }
    if matcher.chars().all(|c| c.is_ascii_alphanumeric() || "_-|".contains(c)) {
        return Ok(matcher.split('|').any(|wanted| names.contains(&wanted)));
    }
    let pattern =
        Regex::new(matcher).map_err(|cause| Failure(format!("Invalid matcher {matcher:?} in hooks: {cause}.")))?;
    Ok(names.iter().any(|name| pattern.is_match(name)))
}

/// Runs the hooks of `event` whose matcher fits one of `names`, in order, until one blocks.
pub fn run(event: &str, names: &[&str], mut data: Value) -> Result<Outcome> {
    let (mut outcome, mut hooks) = (Outcome::default(), Vec::new());
    for group in configured()?.remove(event).unwrap_or_default() {
        if matches(group.matcher.as_deref().unwrap_or_default(), names)? {
            hooks.extend(group.hooks.into_iter().filter_map(|hook| Some((hook.command?, hook.timeout))));
        }
    }
    for (command, timeout) in hooks {
        let info = session::describe()?;
        let about: Value = serde_json::from_str(&info.extra.unwrap_or_default()).unwrap_or_default();
        (data["hook_event_name"], data["session_id"]) = (event.into(), info.id.into());
        (data["cwd"], data["transcript_path"]) = (fs::workspace().into(), about["file"].clone());
        let finished = execute(&command, &data, timeout.unwrap_or(DEFAULT_TIMEOUT_SECONDS))?;
        outcome.add(event, &command, finished)?;
        if outcome.block.is_some() || outcome.halt.is_some() {
            break;
        }
        outcome.input.iter().for_each(|input| data["tool_input"] = input.clone());
    }
    Ok(outcome)
}

fn execute(script: &str, data: &Value, seconds: f64) -> Result<Finished> {
    let env = vec![("CLAUDE_PROJECT_DIR".to_owned(), fs::workspace())];
    let spawn = |command: &Command| {
        process::spawn(&Command { env: env.clone(), pipe_stdin: true, merge_stderr: false, ..command.clone() })
    };
    // The shell takes the input at once, so a hook that does not read it cannot outlast its timeout.
    let script =
        format!("pinion_input=$(cat); {{ printf '%s\\n' \"$pinion_input\" 2>/dev/null; true; }} | (\n{script}\n)");
    let child = shell::start(&script, spawn)?;
    _ = child.write(format!("{data}\n").as_bytes());
    child.close_stdin();
    Ok(Finished::wait(child, Some((seconds * 1000.0) as u64)))
}

fn said(text: &str) -> String {
    text[..text.floor_char_boundary(MAX_SAID_BYTES)].trim().into()
}

impl Outcome {
    fn add(&mut self, event: &str, command: &str, Finished { code, stdout, stderr }: Finished) -> Result<()> {
        let problem = || {
            let ending = code.map_or("timed out".into(), |code| format!("exited with code {code}"));
            format!("The {event} hook `{command}` {ending}. {}", said(&stderr))
        };
        let is_missing = NOT_READ.iter().any(|phrase| stderr.to_lowercase().contains(phrase));
        match code {
            Some(0) => return self.read(event, &stdout),
            Some(BLOCKING_EXIT) => {
                self.block = Some(Some(said(&stderr)).filter(|it| !it.is_empty()).unwrap_or_else(problem))
            }
            // A guard that the sandbox hides must not count as a yes.
            _ if event == "PreToolUse" && (is_missing || code.is_none_or(|code| NOT_RUN.contains(&code))) => {
                let remedy =
                    "Hooks run in the sandbox, so a script outside the project has to be in sandbox.allowRead.";
                self.block = Some(format!("{} {remedy}", problem()));
            }
            _ => ui::warn(problem()),
        }
        Ok(())
    }

    fn read(&mut self, event: &str, stdout: &str) -> Result<()> {
        let Some(answer) = serde_json::from_str::<Value>(stdout).ok().filter(Value::is_object) else {
            let is_for_model = ["UserPromptSubmit", "SessionStart"].contains(&event) && !stdout.trim().is_empty();
            self.context.extend(is_for_model.then(|| said(stdout)));
            return Ok(());
        };
        let (own, text) = (&answer["hookSpecificOutput"], |value: &Value| value.as_str().map(said));
        let reason = text(&own["permissionDecisionReason"])
            .or(text(&answer["reason"]))
            .unwrap_or_else(|| "A hook objected.".into());
        match own["permissionDecision"].as_str().or(answer["decision"].as_str()) {
            Some("deny" | "block") => self.block = Some(reason),
            Some("ask") => self.ask = Some(reason),
            _ => {}
        }
        self.input = own.get("updatedInput").filter(|input| input.is_object()).cloned().or(self.input.take());
        self.context.extend(text(&own["additionalContext"]));
        text(&answer["systemMessage"]).into_iter().for_each(ui::notify);
        if answer["continue"] == false {
            ui::warn(
                &**self.halt.insert(text(&answer["stopReason"]).unwrap_or_else(|| "A hook stopped the run.".into())),
            );
            if event.contains("ToolUse") {
                session::abort()?;
            }
        }
        Ok(())
    }
}
