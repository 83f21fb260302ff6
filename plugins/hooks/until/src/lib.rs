//! `--until COMMAND`: when the model stops, the command runs. If it fails, the model goes on.

mod test_files;

use pinion_sdk::commands::Commands;
use pinion_sdk::hooks::{Hooks, Verdict};
use pinion_sdk::tool::{Failure, Finished, Result, shell};
use pinion_sdk::{process, scratch, session, state, ui};
use serde_json::{Value, json};

const FLAG: &str = "until";
const TRIES: &str = "tries";
const DEFAULT_MAX_TRIES: u32 = 10;
const DEFAULT_TIMEOUT_SECONDS: u64 = 1800;
const SHOWN_BYTES: usize = 8000;

struct Until;

fn command() -> Option<String> {
    state::flag(FLAG).filter(|command| !command.trim().is_empty())
}

fn show_status() {
    ui::set_status(FLAG, command());
}

impl Hooks for Until {
    fn event(name: &str, _: Value) -> Result<Verdict<Value>> {
        let Some(command) = command() else { return Ok(Verdict::Pass) };
        if name == "before_stop" {
            return check(&command);
        }
        scratch::remove(TRIES);
        test_files::remember();
        if name == "session_start" {
            show_status();
            return Ok(Verdict::Pass);
        }
        let goal = format!("The task is done when this command passes. It is run each time you stop.\n{command}");
        Ok(Verdict::Change(json!({"append": goal})))
    }
}

fn check(command: &str) -> Result<Verdict<Value>> {
    let most = state::setting("plugins.until.maxTries")?.unwrap_or(DEFAULT_MAX_TRIES);
    let seconds = state::setting("plugins.until.timeoutSeconds")?.unwrap_or(DEFAULT_TIMEOUT_SECONDS);
    let (tries, child) = (scratch::count(TRIES)?, shell::start(command, process::spawn)?);
    ui::notify(format!("Running `{command}`…"));
    let Finished { code, stdout, .. } = Finished::wait(child, Some(seconds.saturating_mul(1000)));
    let ending = code.map_or(format!("timed out after {seconds} s"), |code| format!("exited with code {code}"));
    let output = stdout[stdout.ceil_char_boundary(stdout.len().saturating_sub(SHOWN_BYTES))..].trim_end();
    if code != Some(0) && tries < most {
        let message = format!(
            "[`{command}` {ending} (try {tries} of {most}). Fix the cause, and do not weaken the tests. Its output ends:]\n{output}"
        );
        return Ok(Verdict::Change(json!({"message": message})));
    }
    scratch::remove(TRIES);
    let (changed, deleted) = test_files::take_changes();
    let report = json!({"passed": code == Some(0), "tries": tries, "changedTests": changed, "deletedTests": deleted});
    session::append("report", &report)?;
    let listed = [("changed", changed), ("deleted", deleted)].into_iter().filter(|(_, paths)| !paths.is_empty());
    let files: String = listed.map(|(what, paths)| format!("\nTest files {what}: {}", paths.join(", "))).collect();
    if code == Some(0) {
        ui::notify(format!("`{command}` passed on try {tries}.{files}"));
        return Ok(Verdict::Pass);
    }
    let last_line = output.lines().next_back().map(|line| format!("\nLast output: {line}")).unwrap_or_default();
    Ok(Verdict::Change(
        json!({"fail": format!("`{command}` still {ending} on try {tries} of {most}.{last_line}{files}")}),
    ))
}

impl Commands for Until {
    fn run(_: &str, arguments: &str) -> Result<()> {
        match (arguments.trim(), command()) {
            ("", None) => return Err(Failure::new("Usage: /until COMMAND, for example /until cargo test")),
            ("", Some(command)) => ui::notify(format!("Runs continue until `{command}` passes. /until off ends that.")),
            ("off", _) => state::set_flag(FLAG, None)?,
            (command, _) => {
                state::set_flag(FLAG, Some(command))?;
                test_files::remember();
                ui::notify(format!("Runs now continue until `{command}` passes."));
            }
        }
        show_status();
        Ok(())
    }
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), hooks: Until, commands: Until }
