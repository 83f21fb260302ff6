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
        match name {
            "before_stop" => return check(&command),
            "session_start" => show_status(),
            // A run that a plugin starts has no `before_agent_start`.
            "agent_start" => test_files::remember(),
            // A run that ends at a limit or is stopped has had no report yet.
            "agent_settled" => {
                scratch::remove(TRIES);
                let (changed, deleted) = test_files::take_changes();
                Some(list(&changed, &deleted)).filter(|it| !it.is_empty()).iter().for_each(|it| ui::warn(it.trim()));
            }
            _ => {
                test_files::remember();
                let goal =
                    format!("The task is done when this command passes. It is run each time you stop.\n{command}");
                return Ok(Verdict::Change(json!({"append": goal})));
            }
        }
        Ok(Verdict::Pass)
    }
}

fn list(changed: &[String], deleted: &[String]) -> String {
    let listed = [("changed", changed), ("deleted", deleted)].into_iter().filter(|(_, paths)| !paths.is_empty());
    listed.map(|(what, paths)| format!("\nTest files {what}: {}", paths.join(", "))).collect()
}

fn check(command: &str) -> Result<Verdict<Value>> {
    // The command may have been set in mid-run.
    test_files::remember();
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
    let files = list(&changed, &deleted);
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
                ui::notify(format!("Runs now continue until `{command}` passes."));
            }
        }
        show_status();
        Ok(())
    }
}

pinion_sdk::plugin! { manifest: include_str!("../plugin.json"), hooks: Until, commands: Until }
